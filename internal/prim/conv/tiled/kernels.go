package tiled

import (
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/tile"
)

// Sizes are the filters, the pixels and the channels of a tile.
type Sizes struct{ Filters, Pixels, Channels int }

// convolve is an implicit product: each pixel of the window adds its matrix of weights times that
// pixel of many windows. The weight is (kH, kW, filters, channels). Z counts groups, which must be whole tiles if there are several.
//
//layouttensor:tile T=tensor.BFloat16|tensor.Float16 S=float32 s=Sizes{128,256,64}|Sizes{256,128,64}|Sizes{128,192,64}|Sizes{128,128,64}|Sizes{64,256,64}|Sizes{64,128,64}|Sizes{64,64,64}
//layouttensor:tile T=tensor.BFloat16|tensor.Float16 S=float32 s=Sizes{128,256,32}|Sizes{64,256,32}|Sizes{32,128,32}|Sizes{16,128,16}
//layouttensor:tile T=float64 S=float64 s=Sizes{128,128,16}|Sizes{64,64,16}|Sizes{32,32,16}
func convolve[T, S tensor.Float](blk *tile.Block, out tile.Tensor4[S], x, weight tile.Tensor4[T], window tile.Window, s Sizes) {
	_, down, _ := blk.Grid()
	filters, depth := blk.Z*down+blk.Y, weight.Tiles(3, s.Channels)
	windows := x.Windows(window)
	sum := tile.Zeros[S](s.Filters, s.Pixels)
	for i := range weight.Size(0) {
		for j := range weight.Size(1) {
			weights := weight.Index(i).Index(j)
			for k := range depth {
				pixels := windows.Load(s.Channels, s.Pixels, blk.Z*depth+k, blk.X, i, j)
				sum = tile.Dot(weights.Load(s.Filters, s.Channels, filters, k), pixels, sum)
			}
		}
	}
	out.StorePixels(filters, blk.X, sum)
}
