package format5

import (
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/tile"
)

// windowSums has a window with fields from the parameter, constant ones and a computed one.
//
//layouttensor:tile T=int8|float32
func windowSums[T tile.Number](blk *tile.Block, out, x tile.Tensor4[T], w tile.Window, more int) {
	given, own := x.Windows(w), x.Windows(tile.Window{Size: [2]int{3, 5}, Stride: [2]int{2, 1}, Padding: [2]int{0, more + 1}})
	sums := own.Load(16, 32, blk.Y, blk.X, 2, 1)
	for i := range w.Size[0] * w.Size[1] {
		sums = tile.Add(sums, given.Load(16, 32, blk.Y, blk.X, i/w.Size[1], i%w.Size[1]))
	}
	out.StorePixels(blk.Y, blk.X, sums)
}

//layouttensor:tile
func mix(blk *tile.Block, out tile.Tensor4[float32], x tile.Tensor4[tensor.Float16], weight tile.Tensor2[tensor.Float16]) {
	pixels := x.Windows(tile.Window{}).Load(32, 16, 0, blk.X, 0, 0)
	out.StorePixels(0, blk.X, tile.Dot(weight.Load(64, 32, 0, 0), pixels, tile.Zeros[float32](64, 16)))
}
