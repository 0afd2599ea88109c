package conv

import (
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/prim"
	"github.com/layouttensor/layouttensor/internal/prim/matmul"
	"github.com/layouttensor/layouttensor/kernels"
)

const (
	// A product's tiles do not reach from one image into the next, so it wants minProductPixels in each.
	minProductPixels = 256
	// With fewer channels or filters than minProductSide, they are mostly zeros.
	minProductSide = 16
)

// suitsProduct reports whether a GPU should do a convolution as a matrix product. That is for filters of one
// pixel, and reads images whose pixels are adjacent without a copy. It is false for bad input.
func suitsProduct(x, weight *core.Tensor, o Options) bool {
	o, err := o.filled()
	if err != nil || o != (Options{Stride: [2]int{1, 1}, Dilation: o.Dilation, Groups: 1}) || core.Check(name, x, weight) != nil {
		return false
	}
	if _, onCPU := x.Device().Info().Queue.(*cpu.Queue); onCPU {
		return false
	}
	image, filters := x.Shape(), weight.Shape()
	if _, err := resultLayout(image, filters, o); err != nil || filters[height] > 1 || filters[width] > 1 || x.Size() == 0 {
		return false
	}
	_, down, _ := prim.LeafOf(x.View().Layout, height)
	_, along, _ := prim.LeafOf(x.View().Layout, width)
	pixels := image[height] * image[width]
	return along == 1 && (down == image[width] || image[height] == 1) && min(filters[batch], filters[channels]) >= minProductSide &&
		pixels >= minProductPixels && pixels*x.Kind().Size()%kernels.VectorBytes == 0
}

func asProduct(in []*core.Tensor) (*core.Tensor, error) {
	x, weight, shape := in[0], in[1], in[0].Shape()
	product := matmul.MatMul(weight.Reshape(weight.Shape()[:2]), x.Reshape([]int{shape[batch], shape[channels], -1}))
	shape[channels] = weight.Dim(batch)
	return product.Reshape(shape), nil
}
