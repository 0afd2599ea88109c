package inner

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// FilterBytes is the results in one step of a FilterLoop.
const FilterBytes = simd.FilterBytes

// A FilterLoop sums runs of adjacent elements, each times its weight, and writes the sums to out or adds them there.
// The runs begin so many bytes into in as the ints at starts say. No count is zero.
type FilterLoop func(out, in, weights, starts unsafe.Pointer, terms, steps int, add bool)

var goFilters = [dtype.Count]FilterLoop{dtype.Float32: filter[float32], dtype.Float64: filter[float64]}

func filter[T dtype.Float](out, in, weights, starts unsafe.Pointer, terms, steps int, add bool) {
	factors := unsafe.Slice((*T)(weights), terms)
	for at := 0; at < steps*FilterBytes; at += int(unsafe.Sizeof([8]T{})) {
		var s0, s1, s2, s3, s4, s5, s6, s7 T
		for i, start := range unsafe.Slice((*int)(starts), terms) {
			w, x := factors[i], (*[8]T)(unsafe.Add(in, start+at))
			s0, s1, s2, s3 = s0+w*x[0], s1+w*x[1], s2+w*x[2], s3+w*x[3]
			s4, s5, s6, s7 = s4+w*x[4], s5+w*x[5], s6+w*x[6], s7+w*x[7]
		}
		settleSums[T](unsafe.Add(out, at), []T{s0, s1, s2, s3, s4, s5, s6, s7}, add)
	}
}
