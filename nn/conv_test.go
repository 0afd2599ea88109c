package nn_test

import (
	_ "embed"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/nn"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

func both(n int) [2]int { return [2]int{n, n} }

var convCases = []convCase{
	{x: [4]int{1, 1, 1, 1}, weight: [4]int{1, 1, 1, 1}},
	{x: [4]int{2, 3, 9, 21}, weight: [4]int{5, 3, 3, 3}, o: nn.ConvOptions{Padding: both(1)}, xForm: channelsLast},
	{x: [4]int{2, 3, 19, 40}, weight: [4]int{3, 1, 7, 7}, o: nn.ConvOptions{Padding: both(3), Groups: 3}, xForm: shifted, wForm: oneBatch},
	{x: [4]int{3, 4, 12, 11}, weight: [4]int{6, 2, 2, 4}, o: nn.ConvOptions{Stride: [2]int{3, 2}, Padding: [2]int{0, 5}, Groups: 2}, xForm: nested, wForm: flipped},
	{x: [4]int{1, 2, 11, 17}, weight: [4]int{2, 2, 5, 3}, o: nn.ConvOptions{Dilation: [2]int{1, 4}, Padding: [2]int{2, 4}}, xForm: flipped, wForm: lazy},
	{x: [4]int{2, 33, 7, 6}, weight: [4]int{35, 33, 3, 2}, o: nn.ConvOptions{Stride: [2]int{1, 2}, Dilation: [2]int{2, 1}, Padding: both(1)}, xForm: byColumn, wForm: cached},
	{x: [4]int{2, 32, 5, 5}, weight: [4]int{40, 32, 1, 1}, xForm: oneBatch, wForm: channelsLast},
	{x: [4]int{1, 2, 3, 3}, weight: [4]int{1, 2, 5, 5}, o: nn.ConvOptions{Stride: both(math.MaxInt32), Padding: both(1)}, xForm: lazy},
	{x: [4]int{0, 2, 3, 3}, weight: [4]int{1, 2, 2, 2}},
	{x: [4]int{1, 0, 3, 3}, weight: [4]int{2, 0, 2, 2}},
	{x: [4]int{1, 2, 3, 3}, weight: [4]int{0, 2, 2, 2}},
	{x: [4]int{1, 2, 0, 3}, weight: [4]int{1, 2, 2, 2}, o: nn.ConvOptions{Padding: both(1)}},
}

func testConv[T tensor.Float](t *testing.T, dev *device.Device, rounding float64) {
	runConvCases[T](t, dev, rounding, convCases)
}

func TestConv2D(t *testing.T) {
	eachType(t, testConv[tensor.BFloat16], testConv[tensor.Float16], testConv[float32], testConv[float64])
}

//go:embed testdata/conv.txt
var pytorchConvs string

func testPyTorchConvs[T tensor.Float](t *testing.T, dev *device.Device, _ float64) {
	type array struct {
		Shape []int
		Data  []float64
	}
	from := func(a array) *tensor.Tensor[T] { return ops.Cast[T](tensor.FromSlice(dev, a.Data, a.Shape...)) }
	for line := range strings.Lines(pytorchConvs) {
		var c struct {
			Options         nn.ConvOptions
			X, Weight, Want array
		}
		require.NoError(t, json.Unmarshal([]byte(line), &c))
		out := nn.Conv2D(from(c.X), from(c.Weight), c.Options)
		require.Equal(t, c.Want, array{out.Shape(), wide(t, out)}, "%+v", c.Options)
	}
}

func TestConv2DAgreesWithPyTorch(t *testing.T) {
	eachType(t, testPyTorchConvs[tensor.BFloat16], testPyTorchConvs[tensor.Float16], testPyTorchConvs[float32], testPyTorchConvs[float64])
}

// https://github.com/huggingface/candle/pull/3736 and https://github.com/tinygrad/tinygrad/pull/17805
func TestConv2DKeepsOffsetsAndAxesApart(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		weight := tensor.Arange[float32](dev, 8).Reshape(2, 4, 1, 1).Narrow(1, 2, 4)
		assert.Equal(t, []float64{32, 76}, wide(t, nn.Conv2D(tensor.FromSlice(dev, []float32{1, 10}, 1, 2, 1, 1), weight, nn.ConvOptions{})))

		same := nn.ConvOptions{Dilation: [2]int{1, 4}, Padding: [2]int{2, 4}}
		counts := nn.Conv2D(tensor.Ones[float32](dev, 1, 1, 11, 17), tensor.Ones[float32](dev, 1, 1, 5, 3), same)
		require.Equal(t, []int{1, 1, 11, 17}, counts.Shape())
		assert.Equal(t, []float32{6, 10, 9, 15}, []float32{counts.At(0, 0, 0, 3), counts.At(0, 0, 2, 3), counts.At(0, 0, 0, 4), counts.At(0, 0, 2, 4)})
	})
}

func TestConv2DRefusesBadInput(t *testing.T) {
	zeros := func(shape ...int) singles { return tensor.Zeros[float32](device.CPU(), 1).BroadcastTo(shape...) }
	x, weight, none := zeros(1, 4, 5, 5), zeros(6, 4, 3, 3), nn.ConvOptions{}
	for message, got := range map[string]singles{
		"x needs the axes":                      nn.Conv2D(zeros(4, 5, 5), weight, none),
		"weight needs the axes":                 nn.Conv2D(x, zeros(3, 3), none),
		"3 groups do not divide the 4 channels": nn.Conv2D(x, weight, nn.ConvOptions{Groups: 3}),
		"4 groups do not divide the 6 filters":  nn.Conv2D(x, weight, nn.ConvOptions{Groups: 4}),
		"have 4 channels, and x has 2 for each": nn.Conv2D(x, weight, nn.ConvOptions{Groups: 2}),
		"the filters have no width":             nn.Conv2D(x, zeros(6, 4, 3, 0), none),
		"height of 6, with a dilation of 1":     nn.Conv2D(x, zeros(6, 4, 6, 3), none),
		"width of 3, with a dilation of 3":      nn.Conv2D(x, weight, nn.ConvOptions{Dilation: [2]int{2, 3}}),
		"with a dilation of 1073741824":         nn.Conv2D(x, zeros(1, 4, 1<<34+1, 1), nn.ConvOptions{Dilation: both(1 << 30)}),
		"the padded width overflows":            nn.Conv2D(zeros(1, 1, 1, math.MaxInt-1), zeros(1, 1, 1, 1), nn.ConvOptions{Padding: both(1)}),
		"Conv2D":                                nn.Conv2D(x, weight, nn.ConvOptions{Padding: both(math.MaxInt32)}),
	} {
		require.ErrorIs(t, got.Err(), tensor.ErrShape, message)
		require.ErrorContains(t, got.Err(), message)
	}
	for message, o := range map[string]nn.ConvOptions{
		"Stride has -1": {Stride: [2]int{1, -1}}, "Padding has -2": {Padding: both(-2)}, "Dilation has 2147483648": {Dilation: both(1 << 31)}, "Groups has -1": {Groups: -1},
	} {
		err := nn.Conv2D(x, weight, o).Err()
		require.ErrorIs(t, err, tensor.ErrValue, message)
		require.ErrorContains(t, err, message)
	}
	require.ErrorIs(t, nn.Conv2D(x, nil, none).Err(), tensor.ErrNil)
}

// The bytes of a copy of these filters wrap around to nearly 0.
func TestConv2DRefusesFiltersThatNoMemoryHolds(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		doubles := tensor.Ones[float64](dev, 1).BroadcastTo(1, 1<<61, 1, 1)
		halves := tensor.Ones[tensor.Float16](dev, 1).BroadcastTo(1, 1<<64/6+1, 1, 1)
		require.ErrorContains(t, nn.Conv2D(doubles, doubles, nn.ConvOptions{}).Err(), "Conv2D")
		require.ErrorContains(t, nn.Conv2D(halves, halves, nn.ConvOptions{}).Err(), "Conv2D")
	})
}

// All these results have one shape, so nothing but the options tells the calls apart.
func TestFusedConv2DFollowsItsOptions(t *testing.T) {
	type images = *tensor.Tensor[tensor.Float16]
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		x, weight := convOperands[tensor.Float16](t, dev, deepCases[0].forDevice(dev))
		spread := func(n int) nn.ConvOptions { return nn.ConvOptions{Padding: both(n), Dilation: both(n)} }
		var first int
		layer := func(x, weight images) images {
			return ops.Sub(ops.Abs(nn.Conv2D(x, weight, spread(first))), nn.Conv2D(x, weight, spread(1)))
		}
		fused := ops.Fuse(layer)
		for _, first = range []int{2, 2, 2, 3, 1, 2} {
			require.True(t, slices.Equal(wide(t, layer(x, weight)), wide(t, fused(x, weight))), first)
		}
	})
}
