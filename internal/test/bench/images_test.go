package bench

import (
	_ "embed"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/nn"
	"github.com/layouttensor/layouttensor/tensor"
)

// imagesJSON has the cases of BenchmarkImages. scripts/images.py reads it too.
//
//go:embed testdata/images.json
var imagesJSON []byte

// cpuPart is the part of each batch of images that the CPU takes.
const cpuPart = 16

// An imageCase is an op on images of a shape (N, C, H, W).
type imageCase struct {
	Name, Op, Type string
	Shape          [4]int
	// Last is set if the channels come last in memory.
	Last                              bool
	Window, Padding                   [2]int
	Filters, Stride, Dilation, Groups int
	// Size is that of a resized image.
	Size [2]int
}

func imagesOf[T tensor.Number](in *inputs, c imageCase, draw func(*inputs, ...int) *tensor.Tensor[T]) *tensor.Tensor[T] {
	s := c.Shape
	if OnCPU() {
		s[0] = max(s[0]/cpuPart, 1)
	}
	if c.Last {
		return draw(in, s[0], s[2], s[3], s[1]).Permute(0, 3, 1, 2)
	}
	return draw(in, s[:]...)
}

func imageWork[T tensor.Float](c imageCase) workload {
	return func(in *inputs) (func() Result, int) {
		x, stride := imagesOf(in, c, signed[T]), [2]int{c.Stride, c.Stride}
		pool := nn.PoolOptions{Size: c.Window, Stride: stride, Padding: c.Padding}
		var work func() *tensor.Tensor[T]
		switch c.Op {
		case "conv":
			weight := signed[T](in, c.Filters, c.Shape[1]/max(c.Groups, 1), c.Window[0], c.Window[1])
			o := nn.ConvOptions{Stride: stride, Padding: c.Padding, Dilation: [2]int{c.Dilation, c.Dilation}, Groups: c.Groups}
			work = func() *tensor.Tensor[T] { return nn.Conv2D(x, weight, o) }
		case "max":
			work = func() *tensor.Tensor[T] { return nn.MaxPool2D(x, pool) }
		case "mean":
			work = func() *tensor.Tensor[T] { return nn.AvgPool2D(x, pool) }
		case "resize":
			work = func() *tensor.Tensor[T] { return nn.Resize(x, nn.ResizeOptions{Size: c.Size}) }
		default:
			panic("no such op: " + c.Op)
		}
		return func() Result { return work() }, BytesOf(x) + BytesOf(temporary(&in.made, work()))
	}
}

// photoWork resizes bytes.
func photoWork(c imageCase) workload {
	return func(in *inputs) (func() Result, int) {
		x, o := imagesOf(in, c, random[uint8]), nn.ResizeOptions{Size: c.Size}
		return func() Result { return nn.Resize(x, o) }, BytesOf(x) + BytesOf(temporary(&in.made, nn.Resize(x, o)))
	}
}

// BenchmarkImages times convolutions, pools and Resize.
func BenchmarkImages(b *testing.B) {
	var cases []imageCase
	require.NoError(b, json.Unmarshal(imagesJSON, &cases))
	types := map[string]func(imageCase) workload{"float16": imageWork[tensor.Float16], "float32": imageWork[f32], "uint8": photoWork}
	var workloads []Case
	for _, c := range cases {
		workloads = append(workloads, Case{c.Name, types[c.Type](c)})
	}
	Run(b, workloads, 0, 0)
}
