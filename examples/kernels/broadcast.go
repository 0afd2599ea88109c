package main

import "github.com/layouttensor/layouttensor/simt"

//layouttensor:kernel
func addMatrices(t *simt.Thread, out, a, b simt.Tensor2[float32]) {
	row, col := t.Global().Y, t.Global().X
	if row < out.Dim(0) && col < out.Dim(1) {
		out.Set(row, col, a.At(row, col)+b.At(row, col))
	}
}

// runBroadcastAdd adds a row, a column or a matrix to another. The kernel need not know
// which: a broadcast view has a stride of 0, so its coordinates share elements.
func runBroadcastAdd(out, a, b floats) error {
	shape := out.Shape()
	return launchAddMatrices(simt.Cover(out), out, a.BroadcastTo(shape...), b.BroadcastTo(shape...))
}
