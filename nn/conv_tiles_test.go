package nn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/nn"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// deepCases have enough channels for tensor cores.
var deepCases = []convCase{
	{x: [4]int{3, 64, 8, 8}, weight: [4]int{128, 64, 3, 3}, o: nn.ConvOptions{Padding: both(1)}, xForm: channelsLast},
	{x: [4]int{5, 72, 7, 7}, weight: [4]int{130, 72, 3, 3}, o: nn.ConvOptions{Padding: both(1)}, wForm: channelsLast},
	{x: [4]int{2, 100, 15, 13}, weight: [4]int{72, 100, 3, 2}, o: nn.ConvOptions{Stride: both(2), Dilation: [2]int{1, 3}, Padding: [2]int{1, 2}}, xForm: channelsLast, wForm: flipped},
	{x: [4]int{2, 128, 6, 6}, weight: [4]int{128, 64, 2, 2}, o: nn.ConvOptions{Groups: 2}, xForm: channelsLast},
	{x: [4]int{2, 96, 6, 9}, weight: [4]int{96, 16, 3, 3}, o: nn.ConvOptions{Groups: 6, Padding: both(2)}, xForm: flipped},
	{x: [4]int{2, 75, 9, 6}, weight: [4]int{60, 25, 1, 3}, o: nn.ConvOptions{Groups: 3}, xForm: channelsLast, wForm: oneBatch},
	{x: [4]int{2, 32, 30, 31}, weight: [4]int{48, 32, 2, 2}, o: nn.ConvOptions{Stride: [2]int{9, 10}}, xForm: channelsLast},
	{x: [4]int{70, 80, 1, 1}, weight: [4]int{64, 80, 1, 1}},
	{x: [4]int{2, 3, 37, 40}, weight: [4]int{64, 3, 7, 7}, o: nn.ConvOptions{Stride: both(2), Padding: both(3)}},
	{x: [4]int{2, 24, 12, 22}, weight: [4]int{17, 24, 1, 1}, wForm: shifted},
	{x: [4]int{2, 16, 1, 264}, weight: [4]int{16, 16, 1, 1}, xForm: lazy, wForm: lazy},
	{x: [4]int{9, 64, 5, 9}, weight: [4]int{64, 64, 3, 1}, o: nn.ConvOptions{Stride: [2]int{6, 2}, Padding: [2]int{1, 0}}},
	{x: [4]int{9, 64, 5, 4}, weight: [4]int{64, 64, 1, 3}, o: nn.ConvOptions{Stride: [2]int{7, 2}}, xForm: channelsLast},
}

// randomDeepCases have any forms and options.
func randomDeepCases(count int) (cases []convCase) {
	r := rand.New(rand.NewPCG(3, 4))
	for range count {
		groups, depth := max(r.IntN(6)-2, 1), []int{3, 16, 24, 32, 64, 67}[r.IntN(6)]
		c := convCase{
			x: [4]int{1 + r.IntN(2), groups * depth}, weight: [4]int{groups * []int{16, 32, 50, 64, 128, 256}[r.IntN(7-groups)], depth},
			o: nn.ConvOptions{Groups: groups}, xForm: min(form(r.IntN(2*int(forms))), channelsLast), wForm: form(r.IntN(int(forms) + 1)),
		}
		for i := range 2 {
			c.o.Stride[i], c.o.Padding[i], c.o.Dilation[i], c.weight[2+i] = r.IntN(3), r.IntN(3), r.IntN(3), 1+r.IntN(3)
			c.x[2+i] = 5 + r.IntN(12)
		}
		cases = append(cases, c)
	}
	return cases
}

// lacksKernels reports whether the device is the interpreter, which runs only tile kernels, and Conv2D has none for T.
func lacksKernels[T tensor.Float](dev *device.Device) bool {
	return dtype.Of[T]() == dtype.Float32 && dev != device.CPU() && !isGPU(dev)
}

// forDevice gives a GPU so many images that tensor cores pay.
func (c convCase) forDevice(dev *device.Device) convCase {
	if isGPU(dev) {
		windows := max(c.x[2]*c.x[3]/max(c.o.Stride[0], 1)/max(c.o.Stride[1], 1), 1)
		c.x[0] += min(1<<30/(windows*c.weight[0]*c.weight[1]*c.weight[2]*c.weight[3]), 1<<22/(c.x[1]*c.x[2]*c.x[3]))
	}
	return c
}

// expectEnds checks the first images and the last.
func expectEnds[T tensor.Float](t *testing.T, x, weight *tensor.Tensor[T], o nn.ConvOptions, rounding float64) {
	out, n := nn.Conv2D(x, weight, o), x.Dim(0)
	for _, ends := range [][2]int{{0, min(n, 8)}, {max(n-8, min(n, 8)), n}} {
		expectConvGives(t, out.Narrow(0, ends[0], ends[1]), x.Narrow(0, ends[0], ends[1]), weight, o, rounding)
	}
}

func testDeepConv[T tensor.Float](t *testing.T, dev *device.Device, rounding float64) {
	cases := deepCases
	switch {
	case lacksKernels[T](dev), !*long && !isGPU(dev):
		return
	case *long && isGPU(dev):
		cases = append(randomDeepCases(40), cases...)
	case *long:
		cases = someOf(t, append(randomDeepCases(20), cases...), 6)
	}
	for _, c := range cases {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			x, weight := convOperands[T](t, dev, c.forDevice(dev))
			expectEnds(t, x, weight, c.o, rounding)
		})
	}
}

func TestConv2DOfManyChannels(t *testing.T) {
	everywhere(t, testDeepConv[tensor.BFloat16], testDeepConv[tensor.Float16], testDeepConv[float32], testDeepConv[float64])
}

func TestConv2DOnTheInterpreter(t *testing.T) {
	t.Parallel()
	for _, capability := range []int{80, 90} {
		runConvCases[tensor.Float16](t, devicetest.Interpreted(capability), 0x1p-11, []convCase{
			{x: [4]int{2, 24, 5, 6}, weight: [4]int{6, 12, 2, 3}, o: nn.ConvOptions{Stride: [2]int{2, 1}, Padding: [2]int{0, 1}, Groups: 2}},
		})
	}
}

func testSpoiltPixels[T tensor.Float](t *testing.T, dev *device.Device, rounding float64) {
	if lacksKernels[T](dev) {
		return
	}
	cases := []convCase{convCases[1], convCases[3]}
	if deep := []convCase{deepCases[2], deepCases[4], deepCases[5], deepCases[8]}; isGPU(dev) {
		cases = append(cases, deep...)
	} else if *long {
		cases = append(cases, someOf(t, deep, 2)...)
	}
	for _, c := range cases {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			x, weight := convOperands[T](t, dev, c.forDevice(dev))
			x.Set(tensor.Const[T](math.NaN()), 0, c.x[1]-1, 0, c.x[3]-1)
			x.Set(tensor.Const[T](math.Inf(1)), 1, c.weight[1]%c.x[1], c.x[2]-1, 0)
			x.Set(tensor.Const[T](math.Inf(-1)), 1, 0, 3, 3)
			expectEnds(t, x, weight, c.o, rounding)
		})
	}
}

func TestAPixelReachesOnlyItsWindows(t *testing.T) {
	everywhere(t, testSpoiltPixels[tensor.BFloat16], testSpoiltPixels[tensor.Float16], testSpoiltPixels[float32], testSpoiltPixels[float64])
}

// A fusedLayer is the work that follows a convolution. It may use a tensor of the result's shape, and one with an element for each channel.
type fusedLayer[T tensor.Float] func(y, other, bias *tensor.Tensor[T]) *tensor.Tensor[T]

func testFusedConv[T tensor.Float](t *testing.T, dev *device.Device) {
	type images = *tensor.Tensor[T]
	cases := convCases[1:2]
	if isGPU(dev) {
		cases = []convCase{deepCases[0], deepCases[1], deepCases[3], deepCases[5], deepCases[9]}
	}
	for name, after := range map[string]fusedLayer[T]{
		"bias":     func(y, _, bias images) images { return ops.Abs(ops.Add(y, bias)) },
		"residual": func(y, other, bias images) images { return ops.Maximum(ops.Add(ops.Mul(y, bias), other), bias) },
		"by image": func(y, other, _ images) images { return ops.Sub(y, other.Narrow(1, 0, 1).Narrow(3, 0, 1)) },
		"in place": func(y, other, _ images) images {
			assert.NoError(t, ops.Assign(other, ops.Add(other, y)))
			return other
		},
	} {
		for i, c := range cases {
			x, weight := convOperands[T](t, dev, c.forDevice(dev))
			layer := func(x, weight, other, bias images) images { return after(nn.Conv2D(x, weight, c.o), other, bias) }
			shape := [4]int(nn.Conv2D(x, weight, c.o).Shape())
			run := func(layer func(x, weight, other, bias images) images) (result []float64, joined bool) {
				r := rand.New(rand.NewPCG(5, 6))
				other, bias := drawnImages[T](t, dev, r, []form{dense, channelsLast}[i%2], shape), drawn[T](t, dev, r, dense, 1, shape[1], 1, 1)
				require.NoError(t, dev.Sync())
				defer dev.Trace(func(l device.Launch) {
					joined = joined || strings.HasPrefix(l.Kernel, "conv_tiles") && strings.Contains(l.Op, "(Conv2D ")
				})()
				return wide(t, layer(x, weight, other, bias)), joined
			}
			want, _ := run(layer)
			got, joined := run(ops.Fuse(layer))
			require.True(t, slices.Equal(want, got), "%s after %v", name, c)
			assert.True(t, joined || i > 2 || !isGPU(dev) || devicetest.Capability(t, dev) < 80, "%s runs in a kernel of its own", name)
		}
	}
}

func TestConv2DUnderFuse(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) { testFusedConv[tensor.Float16](t, dev) })
}

// The first images and their results have over 2^32 elements, and the second over 2^31 pixels, which takes two launches.
func TestHugeConv2DOfManyChannels(t *testing.T) {
	devicetest.Huge(t)
	dev := devicetest.GPU(t)
	const depth, side = 32, 1024
	weight := tensor.Full(dev, tensor.Const[tensor.Float16](1.0/depth), depth, depth, 3, 3)
	for _, c := range []struct{ images, stride int }{{133, 1}, {2100, 8}} {
		var least, most []float64
		for i := range c.images {
			least, most = append(least, float64(i%199*4)), append(most, float64(i%199*9))
		}
		numbers := ops.Cast[tensor.Float16](ops.DivScalar(tensor.FromSlice(dev, least, c.images, 1, 1, 1), 4))
		x := numbers.BroadcastTo(c.images, depth, side, side)
		if c.stride == 1 {
			x = x.Clone()
			defer x.Release()
		}
		out := nn.Conv2D(x, weight, nn.ConvOptions{Padding: both(1), Stride: both(c.stride)})
		assert.Equal(t, least, wide(t, ops.Min(out, 1, 2, 3)))
		assert.Equal(t, most, wide(t, ops.Max(out, 1, 2, 3)))
		out.Release()
	}
}
