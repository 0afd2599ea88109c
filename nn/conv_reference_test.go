package nn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/nn"
	"github.com/layouttensor/layouttensor/tensor"
)

// naiveConv is the definition. It also gives the sums of the terms' sizes.
func naiveConv[T tensor.Float](t *testing.T, x, weight *tensor.Tensor[T], o nn.ConvOptions) (shape []int, results, sizes []float64) {
	pixels, weights := wide(t, x), wide(t, weight)
	channels, height, width := x.Dim(1), x.Dim(2), x.Dim(3)
	filters, depth, tall, broad := weight.Dim(0), weight.Dim(1), weight.Dim(2), weight.Dim(3)
	shape = []int{x.Dim(0), filters, 0, 0}
	for i := range 2 {
		o.Stride[i], o.Dilation[i] = max(o.Stride[i], 1), max(o.Dilation[i], 1)
		shape[2+i] = (x.Dim(2+i)+2*o.Padding[i]-o.Dilation[i]*(weight.Dim(2+i)-1)-1)/o.Stride[i] + 1
	}
	for plane := range shape[0] * filters {
		filter := plane % filters
		first := plane/filters*channels + filter/(filters/max(o.Groups, 1))*depth
		for at := range shape[2] * shape[3] {
			var sum, size float64
			for i := range tall {
				for j := range broad {
					row, column := at/shape[3]*o.Stride[0]-o.Padding[0]+i*o.Dilation[0], at%shape[3]*o.Stride[1]-o.Padding[1]+j*o.Dilation[1]
					inside := row >= 0 && row < height && column >= 0 && column < width
					for c := range depth {
						var pixel float64
						if inside {
							pixel = pixels[((first+c)*height+row)*width+column]
						}
						term := pixel * weights[((filter*depth+c)*tall+i)*broad+j]
						sum, size = sum+term, size+math.Abs(term)
					}
				}
			}
			results, sizes = append(results, sum), append(sizes, size)
		}
	}
	return shape, results, sizes
}

// expectConv allows one rounding of the result, and some of the sum in float32 or wider.
func expectConv[T tensor.Float](t *testing.T, x, weight *tensor.Tensor[T], o nn.ConvOptions, rounding float64) {
	t.Helper()
	expectConvGives(t, nn.Conv2D(x, weight, o), x, weight, o, rounding)
}

func expectConvGives[T tensor.Float](t *testing.T, out, x, weight *tensor.Tensor[T], o nn.ConvOptions, rounding float64) {
	t.Helper()
	got := wide(t, out)
	shape, want, sizes := naiveConv(t, x, weight, o)
	require.Equal(t, shape, out.Shape())
	for i, y := range want {
		near := math.Abs(y-got[i]) <= rounding*(math.Abs(y)+0x1p-14)+32*min(rounding, 0x1p-24)*sizes[i] && !math.IsInf(y, 0)
		if !near && y != got[i] && !(math.IsNaN(y) && math.IsNaN(got[i])) {
			plane := i / shape[3] / shape[2]
			t.Fatalf("(%d,%d,%d,%d) of %v is %v, and should be %v", plane/shape[1], plane%shape[1], i/shape[3]%shape[2], i%shape[3], shape, got[i], y)
		}
	}
}

// channelsLast is a form for images and filters, beside those of attention's operands.
const channelsLast = forms

// A convCase has the shapes of x and of the weight.
type convCase struct {
	x, weight    [4]int
	o            nn.ConvOptions
	xForm, wForm form
}

func drawnImages[T tensor.Float](t *testing.T, dev *device.Device, r *rand.Rand, f form, s [4]int) *tensor.Tensor[T] {
	switch f {
	case channelsLast:
		return drawn[T](t, dev, r, dense, s[0], s[2], s[3], s[1]).Permute(0, 3, 1, 2)
	case oneBatch:
		return drawn[T](t, dev, r, f, s[0], s[1], s[2], s[3]).BroadcastTo(s[:]...)
	}
	return drawn[T](t, dev, r, f, s[0], s[1], s[2], s[3])
}

func convOperands[T tensor.Float](t *testing.T, dev *device.Device, c convCase) (x, weight *tensor.Tensor[T]) {
	r := rand.New(rand.NewPCG(uint64(c.x[2]), uint64(c.weight[0])))
	return drawnImages[T](t, dev, r, c.xForm, c.x), drawnImages[T](t, dev, r, c.wForm, c.weight)
}

func runConvCases[T tensor.Float](t *testing.T, dev *device.Device, rounding float64, cases []convCase) {
	for _, c := range cases {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			x, weight := convOperands[T](t, dev, c)
			expectConv(t, x, weight, c.o, rounding)
		})
	}
}
