package nn_test

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/nn"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// directCases cut each loop of the direct kernels and of the CPU into several chunks, the last of them short.
var directCases = []convCase{
	{x: [4]int{2, 1, 131, 301}, weight: [4]int{1, 1, 3, 2}, o: nn.ConvOptions{Padding: [2]int{1, 1}}},
	{x: [4]int{1, 1, 30, 41}, weight: [4]int{1, 1, 19, 23}, o: nn.ConvOptions{Padding: [2]int{2, 0}}, xForm: shifted},
	{x: [4]int{1, 1, 2, 700}, weight: [4]int{2, 1, 2, 601}, xForm: flipped},
	{x: [4]int{1, 1, 3, 340}, weight: [4]int{1, 1, 1, 301}},
	{x: [4]int{2, 37, 15, 19}, weight: [4]int{37, 1, 3, 3}, o: nn.ConvOptions{Padding: [2]int{1, 1}, Groups: 37}, xForm: channelsLast},
	{x: [4]int{1, 150, 7, 7}, weight: [4]int{300, 1, 5, 3}, o: nn.ConvOptions{Stride: [2]int{2, 2}, Padding: [2]int{2, 1}, Groups: 150}},
	{x: [4]int{2, 3, 23, 29}, weight: [4]int{20, 3, 7, 7}, o: nn.ConvOptions{Stride: [2]int{2, 2}, Padding: [2]int{3, 3}}, xForm: channelsLast},
	{x: [4]int{1, 2, 150, 60}, weight: [4]int{2, 2, 8, 3}, o: nn.ConvOptions{Stride: [2]int{6, 4}, Dilation: [2]int{4, 10}, Padding: [2]int{9, 3}}},
	{x: [4]int{1, 1, 9, 3000}, weight: [4]int{1, 1, 2, 3}, o: nn.ConvOptions{Stride: [2]int{1, 37}, Dilation: [2]int{5, 1000}}},
	// These steps take 64-bit indices.
	{x: [4]int{2, 2, 3, 4}, weight: [4]int{9, 2, 5, 2}, o: nn.ConvOptions{Stride: [2]int{1 << 30, 1}, Dilation: [2]int{1 << 29, 1}, Padding: [2]int{1<<31 - 1, 0}}},
	{x: [4]int{2, 2, 20, 5}, weight: [4]int{2, 1, 3, 3}, o: nn.ConvOptions{Stride: [2]int{1, 1 << 29}, Dilation: [2]int{1, 2}, Padding: [2]int{1, 1 << 30}, Groups: 2}},
	{x: [4]int{75, 5, 2, 3}, weight: [4]int{9, 5, 2, 2}, wForm: channelsLast},
	{x: [4]int{1, 134, 4, 5}, weight: [4]int{278, 67, 2, 3}, o: nn.ConvOptions{Groups: 2}},
}

func randomConvCases(count int) (cases []convCase) {
	r := rand.New(rand.NewPCG(1, 2))
	// Small numbers are the likeliest.
	upTo := func(most int) int { return int(math.Pow(float64(most+1), r.Float64())) }
	for len(cases) < count {
		groups, depth := upTo(upTo(40)), upTo(upTo(80))
		c := convCase{
			x: [4]int{upTo(5), groups * depth}, weight: [4]int{groups * upTo(upTo(150)), depth},
			o: nn.ConvOptions{Groups: groups}, xForm: form(r.IntN(int(forms) + 1)), wForm: form(r.IntN(int(forms) + 1)),
		}
		results := c.x[0] * c.weight[0]
		for i := range 2 {
			length, taps := upTo(300), upTo(upTo(40)+2)
			c.o.Stride[i], c.o.Dilation[i], c.o.Padding[i] = upTo(upTo(9)), upTo(upTo(9)), upTo(8)-1
			c.x[2+i], c.weight[2+i] = max((length-1)*c.o.Stride[i]+(taps-1)*c.o.Dilation[i]+upTo(3)-2*c.o.Padding[i], 1), taps
			results *= length
		}
		if results*depth*c.weight[2]*c.weight[3] < 1<<21 && c.x[0]*c.x[1]*c.x[2]*c.x[3] < 1<<18 {
			cases = append(cases, c)
		}
	}
	return cases
}

func testDirectConv[T tensor.Float](t *testing.T, dev *device.Device, rounding float64) {
	count := 10
	if *long {
		count = 300
	} else if isGPU(dev) && !testing.Short() {
		count = 100
	}
	runConvCases[T](t, dev, rounding, slices.Concat(directCases, randomConvCases(count)))
}

func TestDirectConv2D(t *testing.T) {
	eachType(t, testDirectConv[tensor.BFloat16], testDirectConv[tensor.Float16], testDirectConv[float32], testDirectConv[float64])
}

// testManyImages gives each case enough results for a GPU's largest strips. Sums of small whole numbers are exact in any
// order, so they must be the CPU's, and so must the places that one NaN reaches.
func testManyImages[T tensor.Float](t *testing.T, dev *device.Device, _ float64) {
	whole := func(shape ...int) *tensor.Tensor[T] {
		return ops.Cast[T](ops.Floor(ops.MulScalar(tensor.Rand[float32](dev, 1, shape...), 3)))
	}
	cases := directCases
	if !testing.Short() {
		cases = slices.Concat(cases, randomConvCases(30))
	}
	for i, c := range cases {
		weight := whole(c.weight[:]...)
		images := 1<<19/nn.Conv2D(whole(1, c.x[1], c.x[2], c.x[3]), weight, c.o).Layout().Size() + 1
		if images*c.x[1]*c.x[2]*c.x[3] > 1<<23 {
			continue
		}
		x := whole(images, c.x[1], c.x[2], c.x[3])
		if c.xForm == channelsLast || i >= len(directCases) && i%2 == 0 {
			x = whole(images, c.x[2], c.x[3], c.x[1]).Permute(0, 3, 1, 2)
		}
		pixel := x.Narrow(1, 0, 1).Narrow(2, c.x[2]/2, c.x[2]/2+1).Narrow(3, c.x[3]/2, c.x[3]/2+1)
		require.NoError(t, ops.Assign(pixel, tensor.Full(dev, tensor.Const[T](math.NaN()), 1)))
		want, got := wide(t, nn.Conv2D(x.To(device.CPU()), weight.To(device.CPU()), c.o)), wide(t, nn.Conv2D(x, weight, c.o))
		require.Zero(t, slices.Compare(want, got), "%v", c)
	}
}

func TestDirectConv2DOfManyImages(t *testing.T) {
	eachTypeOn(t, devicetest.GPU(t), testManyImages[tensor.BFloat16], testManyImages[tensor.Float16], testManyImages[float32], testManyImages[float64])
}

func TestDirectConv2DKeepsInfinitiesInTheirWindows(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		for _, c := range directCases {
			x, weight := convOperands[float32](t, dev, c)
			pixels := devicetest.Elements(t, x)
			pixels[0], pixels[len(pixels)/3], pixels[len(pixels)-1] = float32(math.Inf(1)), float32(math.NaN()), float32(math.Inf(-1))
			expectConv(t, tensor.FromSlice(dev, pixels, c.x[:]...), weight, c.o, 0x1p-24)
		}
	})
}

func TestDirectConv2DRepeatsOnAnyCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	c := convCase{x: [4]int{1, 40, 20, 20}, weight: [4]int{100, 40, 3, 3}}
	x, weight := convOperands[float32](t, device.CPU(), c)
	want := devicetest.Elements(t, nn.Conv2D(x, weight, c.o))
	for _, cores := range []int{2, 7} {
		runtime.GOMAXPROCS(cores)
		assert.Equal(t, want, devicetest.Elements(t, nn.Conv2D(x, weight, c.o)))
	}
}

func TestDirectConv2DNeedsLittleScratch(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		const side, filters = 512, 4
		x, weight := tensor.Ones[float32](dev, 1, 1, side, side), tensor.Ones[float32](dev, filters, 1, 7, 7)
		require.NoError(t, dev.FreeUnused())
		before := dev.Memory()
		require.NoError(t, dev.SetMemoryLimit(before.InUse+before.Cached+3*filters*side*side*4))
		defer func() { require.NoError(t, dev.SetMemoryLimit(before.Limit)) }()
		assert.Equal(t, []float64{49}, wide(t, ops.Min(nn.Conv2D(x, weight, nn.ConvOptions{}))))
	})
}

// Each image has more than 2^32 pixels, as a square and as one row, and only its last two are not zero.
func TestHugeDirectConv2D(t *testing.T) {
	devicetest.Huge(t)
	const side = 1<<16 + 2
	dev := device.Default()
	pixels := tensor.Zeros[tensor.Float16](dev, side*side)
	defer pixels.Release()
	require.NoError(t, ops.Assign(pixels.Narrow(0, side*side-2, side*side), tensor.Ones[tensor.Float16](dev, 2)))
	weight := ops.Cast[tensor.Float16](tensor.FromSlice(dev, []float32{1, 2, 4}, 1, 1, 1, 3))
	for _, rows := range []int{side, 1} {
		out := nn.Conv2D(pixels.Reshape(1, 1, rows, -1), weight, nn.ConvOptions{Padding: [2]int{0, 1}})
		assert.Equal(t, []float64{0, 4, 6, 3}, wide(t, out.Reshape(-1).Narrow(0, side*side-4, side*side)))
		assert.Equal(t, []float64{13}, wide(t, ops.Sum(out)))
		out.Release()
	}
}
