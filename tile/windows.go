package tile

import (
	"github.com/layouttensor/layouttensor/internal/gokernel/tilecode"
	"github.com/layouttensor/layouttensor/tensor"
)

// All of this file but loadWindows and storePixels is compiled for a GPU from this source.

// Window is a rectangle that slides over images. Each pair is for the height and then the width, and a
// zero means 1, except in Padding. So the zero Window holds one pixel, and visits each.
type Window struct {
	// Size counts its pixels, and Dilation is the distance between them. Stride is the distance between
	// windows, and Padding the zeros on each side of an image.
	Size, Stride, Padding, Dilation [2]int
}

// Windows is every place of a [Window] on some images. They are numbered along each row of places, then
// down, and then on through the next image.
type Windows[T tensor.Element] struct {
	images Tensor4[T]
	window Window
}

// Windows takes the tensor as images of the shape (N, C, H, W). The window must fit a padded image, and
// N times its pixels must be under 2^31.
func (a Tensor4[T]) Windows(w Window) Windows[T] {
	checkPixels(a.Size(0), paddedSide(a.Size(2), w, 0), paddedSide(a.Size(3), w, 1))
	return Windows[T]{a, w}
}

// Load returns the pixel (y, x) of some windows. The tile has a row for each channel from i×rows on, and a
// column for each window from j×columns on. It has zeros for the padding, and past the last channel or window.
// A pixel outside the window is a fault.
func (w Windows[T]) Load(rows, columns, i, j, y, x int) Tile[T] {
	if uint(y) >= uint(max(w.window.Size[0], 1)) {
		panic("y is outside the window")
	}
	if uint(x) >= uint(max(w.window.Size[1], 1)) {
		panic("x is outside the window")
	}
	return loadWindows(w.images, rows, columns, i, j, y, x, w.window)
}

// StorePixels writes a tile where [Windows.Load] would read one with the zero [Window]: a row for each
// channel, and a column for each pixel. It drops what lies past the last of either. N×H×W must be under 2^31.
func (a Tensor4[T]) StorePixels(i, j int, t Tile[T]) {
	checkPixels(a.Size(0), a.Size(2), a.Size(3))
	storePixels(a, i, j, t)
}

func paddedSide(size int, w Window, axis int) int {
	if (size|w.Size[axis]|w.Stride[axis]|w.Padding[axis]|w.Dilation[axis])>>31 != 0 {
		panic("the sides of an image and the fields of a Window must be from 0 to 2^31-1")
	}
	padded := size + 2*w.Padding[axis]
	if max(w.Size[axis]-1, 0)*max(w.Dilation[axis], 1) >= padded {
		panic("the window does not fit the padded image")
	}
	return padded
}

// checkPixels lets a GPU number them in 32 bits. No product overflows unless a term before it is too large.
func checkPixels(images, height, width int) {
	if (images|height|width|(height*width)|(height*width*images))>>31 != 0 {
		panic("the images have 2^31 pixels or more: launch a part of them at a time")
	}
}

func loadWindows[T tensor.Element](a Tensor4[T], rows, columns, i, j, y, x int, w Window) Tile[T] {
	t := newTile[T](rows, columns)
	a.view().LoadWindows(t.untyped().Elements, rows, columns, i, j, [2]int{y, x}, tilecode.Window[int](w))
	return t
}

func storePixels[T tensor.Element](a Tensor4[T], i, j int, t Tile[T]) {
	a.view().StorePixels(t.untyped().Elements, t.rows, t.columns, i, j)
}
