package inner

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

func TestProductLoopsKeepEveryExponent(t *testing.T) {
	t.Run("float32", func(t *testing.T) { testProductLoops[float32](t, []int{3, 70, 120}) })
	t.Run("float64", func(t *testing.T) { testProductLoops[float64](t, []int{3, 70, 300, 1020}) })
}

// The factors have few digits, so that their product is exact in any order unless a step leaves the range.
func testProductLoops[E dtype.Float](t *testing.T, reaches []int) {
	const lines = 5
	r, size := rand.New(rand.NewPCG(5, 6)), int(unsafe.Sizeof(E(0)))
	for range 2000 {
		length, reach := 1+r.IntN(4*groupSize), reaches[r.IntN(len(reaches))]
		rows, columns, want := make([]E, lines*length), make([]E, lines*length), make([]ScaledProduct, lines)
		for line := range want {
			want[line].Fraction = 1
			for i := range length {
				digits, exponent := []float64{1, -1, 1.5}[r.IntN(3)], r.IntN(2*reach)-reach
				if r.IntN(50) == 0 {
					digits = []float64{0, math.Inf(1), math.Inf(-1), math.NaN()}[r.IntN(4)]
				}
				x := E(math.Ldexp(digits, exponent))
				rows[line*length+i], columns[i*lines+line] = x, x
				want[line] = ScaledProduct{want[line].Fraction * digits, want[line].Exponent + int64(exponent)}
			}
		}
		along, across := slices.Repeat([]ScaledProduct{{1, 0}}, lines), slices.Repeat([]ScaledProduct{{1, 0}}, lines)
		productsAlong[E](unsafe.Pointer(&along[0]), unsafe.Pointer(&rows[0]), length, lines, length*size, 0, nil)
		productsAcross[E](unsafe.Pointer(&across[0]), unsafe.Pointer(&columns[0]), lines, length, lines*size, 0, nil)
		for i, p := range slices.Concat(along, across) {
			exact := want[i%lines]
			got := math.Ldexp(p.Fraction, int(p.Exponent-exact.Exponent))
			if math.Float64bits(got) != math.Float64bits(exact.Fraction) && (!math.IsNaN(got) || !math.IsNaN(exact.Fraction)) {
				t.Fatalf("result %d is %v instead of %v, for %v", i, p, exact, rows[i%lines*length:][:length])
			}
		}
	}
}
