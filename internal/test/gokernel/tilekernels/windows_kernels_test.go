package tilekernels

import (
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/tile"
)

// unfold loads in a loop, and so through a ring. out is (pixels of a window, channels, windows).
//
//layouttensor:tile T=tensor.Float16 rows=64 columns=48
//layouttensor:tile T=int8|float64 rows=16 columns=32
//layouttensor:tile T=float32 rows=1|16 columns=1|16
func unfold[T tensor.Element](blk *tile.Block, out tile.Tensor3[T], x tile.Tensor4[T], w tile.Window, shift [2]int, rows, columns int) {
	windows, width := x.Windows(w), max(w.Size[1], 1)
	for tap := range out.Size(0) {
		out.Index(tap).Store(blk.Y, blk.X, windows.Load(rows, columns, blk.Y+shift[0], blk.X+shift[1], tap/width, tap%width))
	}
}

// copyPixels loads and stores with the zero window.
//
//layouttensor:tile T=tensor.Float16 rows=256|16 columns=128
//layouttensor:tile T=int8|float64 rows=32 columns=48
//layouttensor:tile T=float32 rows=1|16 columns=1|16
func copyPixels[T tensor.Element](blk *tile.Block, out, x tile.Tensor4[T], rows, columns int) {
	out.StorePixels(blk.Y, blk.X, x.Windows(tile.Window{}).Load(rows, columns, blk.Y, blk.X, 0, 0))
}

// boxSums has a window that a launch cannot know, and stores both as pixels and as a matrix. It then doubles the pixels in place.
//
//layouttensor:tile
func boxSums(blk *tile.Block, out, twice tile.Tensor4[float32], matrix tile.Tensor2[float32], x tile.Tensor4[float32], radius int) {
	side := 2*radius + 1
	windows := x.Windows(tile.Window{Size: [2]int{side, side}, Padding: [2]int{radius, radius}})
	sum := tile.Zeros[float32](16, 64)
	for tap := range side * side {
		sum = tile.Add(sum, windows.Load(16, 64, blk.Y, blk.X, tap/side, tap%side))
	}
	matrix.Store(blk.Y, blk.X, sum)
	out.StorePixels(blk.Y, blk.X, sum)
	twice.StorePixels(blk.Y, blk.X, sum)
	twice.StorePixels(blk.Y, blk.X, tile.Add(sum, twice.Windows(tile.Window{}).Load(16, 64, blk.Y, blk.X, 0, 0)))
}

// mixChannels multiplies the windows from either side.
//
//layouttensor:tile T=tensor.BFloat16 S=float32
//layouttensor:tile T=int8 S=int32
func mixChannels[T, S tensor.Number](blk *tile.Block, mixed tile.Tensor4[S], pooled tile.Tensor2[S], x tile.Tensor4[T], a, b tile.Tensor2[T]) {
	windows := x.Windows(tile.Window{Stride: [2]int{2, 1}})
	mixed.StorePixels(0, blk.X, tile.Dot(a.Load(64, 64, 0, 0), windows.Load(64, 32, 0, blk.X, 0, 0), tile.Zeros[S](64, 32)))
	pooled.Store(0, blk.X, tile.Dot(windows.Load(64, 32, 0, blk.X, 0, 0), b.Load(32, 16, 0, 0), tile.Zeros[S](64, 16)))
}
