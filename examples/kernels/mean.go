package main

import (
	"github.com/layouttensor/layouttensor/simt"
	"github.com/layouttensor/layouttensor/tensor"
)

// sumBlocks writes one number for each block: the sum of its share of a, over a divisor.
//
//layouttensor:kernel
func sumBlocks(t *simt.Thread, sums, a simt.Tensor1[float32], divisor float32) {
	mine := a.Distribute(t.GlobalDim().X, t.Global().X) // the grid-stride loop, as a view
	var sum float32
	for i := range mine.Dim(0) {
		sum += mine.At(i)
	}
	if sum = reduceBlock(t, plus{}, sum); t.Local().X == 0 {
		sums.Set(t.Block().X, sum/divisor)
	}
}

// runMean sets out[0]. A second launch, of one block, sums the sums of the first. The
// order is fixed, so unlike addDot it gives the same bits every time.
func runMean(out, a floats) error {
	sums := tensor.Zeros[float32](a.Device(), stridingBlocks(a.Dim(0)))
	if err := launchSumBlocks(stridingLaunch(a), sums, a, 1); err != nil {
		return err
	}
	return launchSumBlocks(simt.Grid(1).Block(blockThreads), out, sums, float32(a.Dim(0)))
}
