package nn

import (
	"github.com/layouttensor/layouttensor/internal/prim/window"
	"github.com/layouttensor/layouttensor/tensor"
)

// A Filter says which pixels make each result of [Resize].
type Filter int

const (
	// Bilinear interpolates, and along an axis that shrinks it averages, so that every pixel counts and fine
	// patterns do not alias. It is Pillow's BILINEAR, and PyTorch's "bilinear" with antialias=True.
	Bilinear = Filter(window.Bilinear)
	// BilinearAliased interpolates between the four nearest pixels at any scale. It is PyTorch's "bilinear"
	// without antialias, for networks that were trained with that.
	BilinearAliased = Filter(window.BilinearAliased)
	// Nearest copies the pixel under each result's centre, which suits masks and labels. It is Pillow's
	// NEAREST, and PyTorch's "nearest-exact".
	Nearest = Filter(window.Nearest)
)

// ResizeOptions are those of [Resize].
type ResizeOptions struct {
	// Size is the new height and width. Both must be given.
	Size [2]int
	// Filter is Bilinear if it is zero.
	Filter Filter
}

// Resize scales images from (…, H, W) to (…, o.Size[0], o.Size[1]). Their outer edges stay in place, as with PyTorch's
// align_corners=False, and positions are exact at any size. Images whose channels come last are given as
// x.MoveAxis(-1, -3), and read in place.
//
// Nearest takes any element type. The others take floats, and integers of 8 or 16 bits, which are rounded once, to
// the nearest. A pixel that is NaN or infinite reaches only the results that give it weight, and resizing to the same size copies.
func Resize[T tensor.Element](x *tensor.Tensor[T], o ResizeOptions) *tensor.Tensor[T] {
	return typed[T](window.Resize(untyped(x), o.Size, window.Filter(o.Filter)))
}
