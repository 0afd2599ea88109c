package main

import "github.com/layouttensor/layouttensor/simt"

// addVectors is right under a launch of any size. Each thread steps on by the width of
// the whole grid, so neighbouring threads stay on neighbouring elements.
//
//layouttensor:kernel
func addVectors(t *simt.Thread, out, a, b simt.Tensor1[float32]) {
	for i := t.Global().X; i < out.Dim(0); i += t.GlobalDim().X {
		out.Set(i, a.At(i)+b.At(i))
	}
}

// stridingBlocks returns the size of a grid that strides over n elements. About a
// thousand blocks fill the largest GPUs.
func stridingBlocks(n int) int { return min(n/blockThreads+1, 1024) }

func stridingLaunch(a floats) simt.Launch {
	return simt.Grid(stridingBlocks(a.Dim(0))).Block(blockThreads)
}
