package tensorio

import "github.com/layouttensor/layouttensor/layout"

// isRowMajor reports whether the elements are adjacent in row-major order.
func isRowMajor(l layout.Layout) bool { return isPacked(l, l.Rank()-1, -1) }

// isColMajorOnly reports whether NumPy would save l in Fortran order. It prefers C
// order where both fit, as for a vector or an empty array.
func isColMajorOnly(l layout.Layout) bool { return l.Size() > 0 && isPacked(l, 0, 1) && !isRowMajor(l) }

// isPacked reports whether the offsets count up from 0 when the modes are taken
// from the fastest, in steps. The stride of a leaf of size 1 does not matter.
func isPacked(l layout.Layout, fastest, step int) bool {
	next := 1
	for i := range l.Rank() {
		mode := l.Mode(fastest + i*step)
		for leaf := range mode.NumLeaves() {
			size, stride := mode.Leaf(leaf)
			if size != 1 && stride != next {
				return false
			}
			next *= size
		}
	}
	return true
}
