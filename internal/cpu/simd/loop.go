package simd

import "unsafe"

// A Loop is an elementwise loop over adjacent elements. The results may take the place of an
// input of their size. A long loop of one input prefetches 4 KB past y and z, or x if they are nil.
type Loop struct {
	// Run takes a positive multiple of Step elements, and returns how many it has done. That is
	// all of them, except that the loops of floats stop before a step with a large angle or quotient
	// in it, or with a LogAddExp that is very near 0. Run is nil where vectors do not help.
	Run func(out, x, y, z unsafe.Pointer, n int) int
	// Step is a power of two, and that many elements take up at most StepBytes.
	Step int
}

// StepBytes is the most that a step reads from an input or writes.
const StepBytes = 256

// Headroom scales Softmax's weights, since arithmetic that gives subnormal numbers is slow.
const (
	Headroom     = 1 << HeadroomBits
	HeadroomBits = 64
)
