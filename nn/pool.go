package nn

import (
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/internal/prim/window"
	"github.com/layouttensor/layouttensor/tensor"
)

// PoolOptions are those of [MaxPool2D] and [AvgPool2D], with PyTorch's meanings. Each pair is for the height
// and then the width, and no number is negative or above 2^31-1. With the zero value the window is the whole
// image, which is global pooling.
type PoolOptions struct {
	// Size is the pixels of a window. At least one of them must be in the image.
	Size [2]int
	// Stride is the distance between windows, and 0 means Size. Padding is how far they reach past each side of
	// the image, up to half of a window. Dilation is the distance between a window's pixels, and 0 means 1.
	Stride, Padding, Dilation [2]int
	// Ceil keeps a last window that sticks out of the padding, if it starts before the image ends.
	Ceil bool
	// ExcludePadding averages only the pixels of the image. Otherwise the padding counts as zeros. A maximum
	// never counts it.
	ExcludePadding bool
}

// MaxPool2D returns the greatest pixel of each window, or NaN if the window has one.
//
// x is (…, H, W) and the result is (…, H', W'), where H' is (H + 2×padding - dilation×(size-1) - 1)/stride + 1.
// Images whose channels come last are given as x.MoveAxis(-1, -3), and read in place.
func MaxPool2D[T tensor.Element](x *tensor.Tensor[T], o PoolOptions) *tensor.Tensor[T] {
	return typed[T](window.Pool("MaxPool2D", op.Max, untyped(x), window.PoolOptions(o)))
}

// AvgPool2D returns the mean of each window, with the shapes of [MaxPool2D]. The mean of finite pixels is finite.
func AvgPool2D[T tensor.Float](x *tensor.Tensor[T], o PoolOptions) *tensor.Tensor[T] {
	return typed[T](window.Pool("AvgPool2D", op.Mean, untyped(x), window.PoolOptions(o)))
}
