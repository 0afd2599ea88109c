package conv

import (
	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/cuda"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/prim"
	"github.com/layouttensor/layouttensor/internal/prim/matmul"
	"github.com/layouttensor/layouttensor/internal/prim/pad"
	"github.com/layouttensor/layouttensor/kernels"
)

// A rewrite does a convolution with other ops.
type rewrite func(x, weight *core.Tensor, o Options) *core.Tensor

const (
	// A product's tiles do not reach from one image into the next, so it wants minProductPixels in each.
	minProductPixels = 256
	// A tile of fewer than minDepth channels or filters is mostly zeros.
	minDepth = 16
	// maxGrowth is how many times larger the padding of its channels may make an image.
	maxGrowth = 3
)

// rewriteFor returns a way that is quicker on a GPU, or nil. The operands are usable, and the options filled.
func rewriteFor(x, weight *core.Tensor, o Options) rewrite {
	if _, onCPU := x.Device().Info().Queue.(*cpu.Queue); onCPU || o.Groups > 1 || !prim.HasStrides(x.View().Layout) {
		return nil
	}
	image, filters := x.Shape(), weight.Shape()
	if _, err := resultLayout(image, filters, o); err != nil || x.Size() == 0 || filters[batch] < minDepth {
		return nil
	}
	kind, depth, pixels := x.Kind(), image[channels], image[height]*image[width]
	_, down, _ := prim.LeafOf(x.View().Layout, height)
	_, along, _ := prim.LeafOf(x.View().Layout, width)
	pointwise := filters[height]*filters[width] == 1 && o.Stride == [2]int{1, 1} && o.Padding == [2]int{}
	adjacent := along == 1 && (down == image[width] || image[height] == 1)
	adjacentTaps := filters[width] > 1 && o.Dilation[1] == 1 && o.Padding[1] < filters[width]
	switch {
	case pointwise && adjacent && depth >= minDepth && pixels >= minProductPixels && pixels*kind.Size()%kernels.VectorBytes == 0:
		return asProduct
	case kind != kind.Partial() && depth < minDepth && adjacentTaps && paddedDepth(x, o) <= maxGrowth*depth && hasTensorCores(x.Device()):
		return byRows
	}
	return nil
}

// hasTensorCores is for any device but the CPU.
func hasTensorCores(dev *backend.Device) bool {
	gpu, isGPU := dev.Info().Queue.(cuda.Planner)
	if !isGPU {
		return true // the interpreter
	}
	q, err := gpu.Own()
	return err == nil && q.Target().Capability >= launch.Ampere
}

// asProduct is for filters of one pixel. It reads images whose pixels are adjacent without a copy.
func asProduct(x, weight *core.Tensor, _ Options) *core.Tensor {
	shape := x.Shape()
	product := matmul.MatMul(weight.Reshape(weight.Shape()[:2]), x.Reshape([]int{shape[batch], shape[channels], -1}))
	shape[channels] = weight.Dim(batch)
	return product.Reshape(shape)
}

// paddedDepth returns the fewest channels with which each window starts a vector.
func paddedDepth(x *core.Tensor, o Options) int {
	lanes := kernels.VectorBytes / x.Kind().Size()
	return ints.RoundUp(x.Dim(channels), max(lanes/(o.Stride[1]&-o.Stride[1]), 1))
}

// byRows fills the tiles of tensor cores where there are few channels. With those last, a row of a window is
// adjacent in memory, and so can stand for the channels of one pixel. Such pixels overlap, and are only a view.
func byRows(x, weight *core.Tensor, o Options) *core.Tensor {
	depth, lanes := paddedDepth(x, o), kernels.VectorBytes/x.Kind().Size()
	rows := func(t *core.Tensor, padding int) *core.Tensor {
		pixels := t.Dim(width) + 2*padding
		spare := ints.RoundUp(pixels, lanes) - pixels // so that each row starts a vector too
		widths := []int{0, 0, 0, 0, padding, padding + spare, 0, depth - t.Dim(channels)}
		padded := pad.Pad(name, loop.Fill, widths, t.MoveAxis(channels, width), core.Number(t.Kind(), 0))
		return padded.Reshape([]int{t.Dim(batch), t.Dim(height), -1}).Narrow(name, 2, 0, pixels*depth)
	}
	x = rows(x, o.Padding[1]).Windows(2, weight.Dim(width)*depth, o.Stride[1]*depth)
	o.Stride[1], o.Padding[1] = 1, 0
	return record(x.MoveAxis(width, channels), rows(weight, 0).Unsqueeze(2).MoveAxis(width, channels), o)
}
