package nn

import (
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/prim/conv"
	"github.com/layouttensor/layouttensor/tensor"
)

// ConvOptions are those of [Conv2D]. Each pair is for the height and then the width. A zero means 1,
// except in Padding, and no option is negative or above 2^31-1.
type ConvOptions struct {
	// Stride is the distance between windows, Padding the zeros on each side of the image, and
	// Dilation the distance between the pixels of a window.
	Stride, Padding, Dilation [2]int
	// Groups splits the channels of the image and of the result into runs, and joins only like runs.
	// With one for each channel, each is filtered alone.
	Groups int
}

// Conv2D slides filters over images, as PyTorch's conv2d does: without flipping them.
//
// x is (N, C, H, W) and weight is (out, C/groups, kH, kW). The result is (N, out, H', W'), where H' is
// (H + 2×padding - dilation×(kH-1) - 1)/stride + 1. To keep the size, pad by dilation×(kH-1)/2. Images whose
// channels come last are given as x.Permute(0, 3, 1, 2). The windows are never copied out of the image.
//
// A pixel that is NaN or infinite reaches only the results whose windows hold it. The padding is multiplied
// like any pixel, so an infinite weight gives NaN there.
func Conv2D[T tensor.Float](x, weight *tensor.Tensor[T], o ConvOptions) *tensor.Tensor[T] {
	return (*tensor.Tensor[T])(core.As[T](conv.Conv2D(untyped(x), untyped(weight), conv.Options(o))))
}
