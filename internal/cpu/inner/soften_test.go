package inner

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

func TestSoftenMatchesItsTwin(t *testing.T) {
	eachTable(t, func(t *testing.T, table *Table) {
		checkSoften[float32](t, table, 1e-6)
		checkSoften[float64](t, table, 1e-14)
	})
}

func checkSoften[F dtype.Float](t *testing.T, table *Table, tolerance float64) {
	const rows, pitch = 5, 64
	r, size, scale := rand.New(rand.NewPCG(1, 2)), dtype.Of[F]().Size(), F(0.7)
	// The scores, the sums and the states follow each other.
	memory := make([]F, rows*(2*pitch+3))
	for i := range memory {
		memory[i] = F(8 * r.Float64())
	}
	memory[3], memory[pitch+2], memory[2*pitch+5], memory[2*rows*pitch+9] = F(math.Inf(-1)), F(math.NaN()), F(math.Inf(1)), -math.MaxFloat32
	for bytes := PanelBytes; bytes <= pitch*size; bytes += PanelBytes {
		run := func(loop simd.SoftenLoop) []F {
			m := slices.Clone(memory)
			loop(unsafe.Pointer(&m[0]), unsafe.Pointer(&m[rows*pitch]), unsafe.Pointer(&m[2*rows*pitch]), unsafe.Pointer(&scale), pitch*size, pitch*size, rows, bytes)
			return m
		}
		got := run(table.Soften[dtype.Of[F]()])
		for i, want := range run(soften[F]) {
			near := got[i] == want || math.IsNaN(float64(want)) && math.IsNaN(float64(got[i])) || math.Abs(float64(got[i]/want)-1) < tolerance
			require.True(t, near, "element %d with %d bytes of scores is %v, want %v", i, bytes, got[i], want)
		}
	}
}
