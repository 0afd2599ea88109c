package nn_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/layout"
	"github.com/layouttensor/layouttensor/nn"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// A windowOp is a call of MaxPool2D, AvgPool2D or Resize: "max", "mean" or "resize".
type windowOp struct {
	Op     string
	Pool   nn.PoolOptions
	Resize nn.ResizeOptions
}

func (o windowOp) isExact() bool { return o.Op == "max" || o.Resize.Filter == nn.Nearest }

type tap struct {
	pixel  int
	weight float64
}

// taps gives those of each result along an axis, by the definitions.
func (o windowOp) taps(axis, size int) (windows [][]tap) {
	if o.Op == "resize" {
		for i := range o.Resize.Size[axis] {
			windows = append(windows, resizeTaps(o.Resize.Filter, i, size, o.Resize.Size[axis]))
		}
		return windows
	}
	p := o.Pool
	count, gap, padding := cmp.Or(p.Size[axis], size), cmp.Or(p.Dilation[axis], 1), p.Padding[axis]
	stride := cmp.Or(p.Stride[axis], count)
	for start := -padding; start < size; start += stride {
		if over := start + (count-1)*gap + 1 - size - padding; over > 0 && (!p.Ceil || over >= stride) {
			break
		}
		var taps []tap
		counted := 0.0
		for k := range count {
			pixel := start + k*gap
			if pixel >= 0 && pixel < size {
				taps = append(taps, tap{pixel, 1})
			} else if p.ExcludePadding || pixel >= size+padding {
				continue
			}
			counted++
		}
		windows = append(windows, divided(taps, counted))
	}
	return windows
}

func resizeTaps(filter nn.Filter, i, size, length int) (taps []tap) {
	if filter == nn.Nearest {
		return []tap{{(2*i + 1) * size / (2 * length), 1}}
	}
	scale, radius, total := float64(size)/float64(length), 1.0, 0.0
	if filter == nn.Bilinear {
		radius = max(scale, 1)
	}
	centre := (float64(i)+0.5)*scale - 0.5
	for pixel := max(int(centre-radius), 0); pixel < min(int(centre+radius)+2, size); pixel++ {
		if weight := radius - math.Abs(float64(pixel)-centre); weight > 1e-9 {
			taps, total = append(taps, tap{pixel, weight}), total+weight
		}
	}
	return divided(taps, total)
}

func divided(taps []tap, total float64) []tap {
	for i := range taps {
		taps[i].weight /= total
	}
	return taps
}

// naive returns the op's results for row-major images.
func (o windowOp) naive(x []float64, height, width int) (y []float64, size []int) {
	down, across := o.taps(0, height), o.taps(1, width)
	for ; len(x) > 0; x = x[height*width:] {
		for _, rows := range down {
			for _, columns := range across {
				greatest, result := math.Inf(-1), 0.0
				for _, row := range rows {
					for _, column := range columns {
						pixel := x[row.pixel*width+column.pixel]
						greatest, result = max(greatest, pixel), result+pixel*row.weight*column.weight
					}
				}
				if o.Op == "max" {
					result = greatest
				}
				y = append(y, result)
			}
		}
	}
	return y, []int{len(down), len(across)}
}

// The ways in which images of (N, C, H, W) lie in memory.
const (
	planar = iota
	interleaved
	// cropped and croppedInterleaved are unaligned parts of larger images, and lack a channel.
	cropped
	croppedInterleaved
	mirrored
	mirroredInterleaved
	everyOther
	rotated
	tangled
	deferred
	oneRow
	arrangements
)

func arranged[T tensor.Number](t *testing.T, x *tensor.Tensor[T], how int) *tensor.Tensor[T] {
	dev, n, c, h, w := x.Device(), x.Dim(0), x.Dim(1), x.Dim(2), x.Dim(3)
	// What lies around the images would show in any result.
	around := func(shape ...int) *tensor.Tensor[T] {
		return ops.Cast[T](tensor.Full(dev, math.Inf(1), shape...))
	}
	var place *tensor.Tensor[T]
	switch how {
	case interleaved:
		place = around(n, h, w, c).MoveAxis(-1, -3)
	case cropped:
		place = around(n, c+1, h+2, w+4).Narrow(1, 0, c).Narrow(2, 1, h+1).Narrow(3, 1, w+1)
	case croppedInterleaved:
		place = around(n, h, w+2, c+1).MoveAxis(-1, -3).Narrow(1, 0, c).Narrow(3, 1, w+1)
	case mirrored:
		place = around(n, c, h, w).Flip(0).Flip(2).Flip(3)
	case mirroredInterleaved:
		place = around(n, h, w, c).MoveAxis(-1, -3).Flip(1).Flip(3)
	case everyOther:
		place = around(n, c, h, w, 2).Select(4, 1)
	case rotated:
		place = around(c, n, w, h).Permute(1, 0, 3, 2)
	case tangled:
		if h%2 != 0 {
			return x
		}
		place = tensor.New[T](dev, layout.Must(layout.Parse(fmt.Sprintf("(%d,%d,(2,%d),%d):(%d,%d,(%d,%d),1)", n, c, h/2, w, c*h*w, h*w, h/2*w, w))))
	case deferred:
		return ops.Maximum(ops.Lazy(x), x.Flip(3))
	case oneRow:
		return x.Narrow(0, 0, 1).Narrow(2, 0, 1).BroadcastTo(n, c, h, w)
	default:
		return x
	}
	require.NoError(t, ops.Assign(place, x))
	return place
}

// A windowCase is an op on images of some shape and arrangement.
type windowCase struct {
	windowOp
	shape       [4]int
	arrangement int
	fused       bool
}

// A windowRunner runs cases for one element type. It returns the input as that type holds it, and the result.
type windowRunner struct {
	kind dtype.Kind
	run  func(t *testing.T, c windowCase, x *tensor.Tensor[float64]) (in, out *tensor.Tensor[float64])
}

func runnerOf[T tensor.Number](mean func(*tensor.Tensor[T], nn.PoolOptions) *tensor.Tensor[T]) windowRunner {
	return windowRunner{dtype.Of[T](), func(t *testing.T, c windowCase, values *tensor.Tensor[float64]) (in, out *tensor.Tensor[float64]) {
		call := func(x *tensor.Tensor[T]) *tensor.Tensor[T] {
			switch c.Op {
			case "max":
				return nn.MaxPool2D(x, c.Pool)
			case "mean":
				return mean(x, c.Pool)
			}
			return nn.Resize(x, c.Resize)
		}
		if c.fused {
			call = ops.Fuse(call)
		}
		x := arranged(t, ops.Cast[T](values), c.arrangement)
		y := call(x)
		require.NoError(t, y.Err(), "%+v", c)
		require.True(t, y.Layout().Equal(layout.RowMajor(y.Shape()...)), "%v of %+v", y.Layout(), c)
		return ops.Cast[float64](x), ops.Cast[float64](y)
	}}
}

// windowRunners starts with the floats.
var windowRunners = []windowRunner{
	runnerOf(nn.AvgPool2D[float32]), runnerOf(nn.AvgPool2D[float64]), runnerOf(nn.AvgPool2D[tensor.Float16]), runnerOf(nn.AvgPool2D[tensor.BFloat16]),
	runnerOf[uint8](nil), runnerOf[int8](nil), runnerOf[uint16](nil), runnerOf[int16](nil), runnerOf[int32](nil), runnerOf[uint64](nil), runnerOf[int64](nil),
}

func (w windowRunner) takes(o windowOp) bool {
	return w.kind.IsFloat() || o.isExact() || o.Op == "resize" && w.kind.Size() <= 2
}

// expect compares a case with the definition, on pixels that fill the range of an integer. Those of a float are within ±1,
// but for a few that are not finite if the case is small.
func (w windowRunner) expect(t *testing.T, dev *device.Device, r *rand.Rand, c windowCase) {
	low, high := -1.0, 1.0
	if !w.kind.IsFloat() {
		low, high = w.kind.Limits()
	}
	values := make([]float64, c.shape[0]*c.shape[1]*c.shape[2]*c.shape[3])
	for i := range values {
		values[i] = low + (high-low)*r.Float64()
	}
	if w.kind.IsFloat() && c.shape[0]*c.shape[1] > 2 {
		values[r.IntN(len(values))], values[r.IntN(len(values))] = math.NaN(), math.Inf(-r.IntN(2))
	}
	in, out := w.run(t, c, tensor.FromSlice(dev, values, c.shape[:]...))
	want, size := c.naive(devicetest.Elements(t, in), c.shape[2], c.shape[3])
	require.Equal(t, append(c.shape[:2:2], size...), out.Shape(), "%+v", c)

	rounding, slack := math.Ldexp(1, -w.kind.Precision()), 1e-6
	switch {
	case c.isExact():
		rounding, slack = 0, 0
	case w.kind == dtype.Float64:
		slack = 1e-11
	case !w.kind.IsFloat():
		rounding, slack = 0, 0.5+high*slack
	}
	for i, got := range devicetest.Elements(t, out) {
		near := !math.IsInf(want[i], 0) && math.Abs(got-want[i]) <= rounding*math.Abs(want[i])+slack
		if !near && cmp.Compare(got, want[i]) != 0 {
			t.Errorf("%v, %+v: element %d of %v is %v, and not %v", w.kind, c, i, out.Shape(), got, want[i])
			return
		}
	}
}
