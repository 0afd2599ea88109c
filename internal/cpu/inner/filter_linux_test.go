package inner

import (
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

func TestFilterLoopsMatchANaiveSumAndStayInBounds(t *testing.T) {
	eachTable(t, func(t *testing.T, table *Table) {
		checkFilterLoop[float32](t, table)
		checkFilterLoop[float64](t, table)
	})
}

// checkFilterLoop uses small whole numbers, whose sums are exact.
func checkFilterLoop[T dtype.Float](t *testing.T, table *Table) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	kind, random := dtype.Of[T](), rand.New(rand.NewPCG(1, 2))
	last := func(count int) []T {
		memory := dtype.Elements[T](fencedBytes(t, 8<<10))
		memory = memory[len(memory)-count:]
		for i := range memory {
			memory[i] = T(random.IntN(17) - 8)
		}
		return memory
	}
	for shape := range 18 {
		steps, terms, add := 1+shape%3, 1+shape/3%3*4, shape >= 9
		length := steps * FilterBytes / kind.Size()
		out, in, weights, starts := last(length), last(length+terms-1), last(terms), random.Perm(terms)
		want := slices.Clone(out)
		if !add {
			clear(want)
		}
		for term, start := range starts {
			for i := range want {
				want[i] += weights[term] * in[start+i]
			}
			starts[term] *= kind.Size()
		}
		table.Filters[kind](unsafe.Pointer(&out[0]), unsafe.Pointer(&in[0]), unsafe.Pointer(&weights[0]), unsafe.Pointer(&starts[0]), terms, steps, add)
		require.Equal(t, want, out, "%d steps of %d terms of %v", steps, terms, kind)
	}
}
