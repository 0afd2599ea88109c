// Package format5 has a generated file with the instructions that format 5 adds. Neither that file nor
// kernels.go may ever change, since users have committed the like.
package format5

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/tile"
)

const images, channels, height, width = 2, 32, 7, 6

func pixel(n, c, y, x int) int {
	if uint(y) >= height || uint(x) >= width {
		return 0
	}
	i := ((n*channels+c)*height+y)*width + x
	return i*i%13 - 6
}

// tabulate lists a function's values in row-major order.
func tabulate[T tensor.Number](shape [4]int, f func(a, b, c, d int) int) (elements []T) {
	for i := range shape[0] * shape[1] * shape[2] * shape[3] {
		elements = append(elements, tensor.As[T](f(i/shape[3]/shape[2]/shape[1], i/shape[3]/shape[2]%shape[1], i/shape[3]%shape[2], i%shape[3])))
	}
	return elements
}

func channelsLast[T tensor.Number](dev *device.Device) *tensor.Tensor[T] {
	shape := [4]int{images, height, width, channels}
	return tensor.FromSlice(dev, tabulate[T](shape, func(n, y, x, c int) int { return pixel(n, c, y, x) }), shape[:]...).Permute(0, 3, 1, 2)
}

func checkSums[T tile.Number](t *testing.T, dev *device.Device) {
	shape := [4]int{images, channels, 3, 6}
	w := tile.Window{Size: [2]int{2, 3}, Stride: [2]int{3, 0}, Padding: [2]int{1, 2}, Dilation: [2]int{0, 2}}
	want := tabulate[T](shape, func(n, c, y, x int) int {
		sum := pixel(n, c, 2*y+2, x-1)
		for i := range 6 {
			sum += pixel(n, c, 3*y-1+i/3, x-2+i%3*2)
		}
		return sum
	})
	out := tensor.Zeros[T](dev, shape[:]...)
	require.NoError(t, launchWindowSums(tile.Grid(2, 2), out, channelsLast[T](dev), w, 1))
	require.Equal(t, want, devicetest.Elements(t, out))

	w.Size[0] = 10
	err := launchWindowSums(tile.Grid(1).Wait(), out, channelsLast[T](dev), w, 1)
	require.ErrorContains(t, err, "does not fit")
	require.ErrorContains(t, err, "kernels.go:12")
}

func TestWindows(t *testing.T) {
	devicetest.Tiles(t, func(t *testing.T, dev *device.Device) {
		checkSums[int8](t, dev)
		checkSums[float32](t, dev)

		shape := [4]int{images, 3, height, width}
		weight := tabulate[tensor.Float16]([4]int{1, 1, 3, channels}, func(_, _, filter, c int) int { return c%5 - filter })
		want := tabulate[float32](shape, func(n, filter, y, x int) (sum int) {
			for c := range channels {
				sum += (c%5 - filter) * pixel(n, c, y, x)
			}
			return sum
		})
		out := tensor.Zeros[float32](dev, shape[:]...)
		require.NoError(t, launchMix(tile.Grid(6), out, channelsLast[tensor.Float16](dev), tensor.FromSlice(dev, weight, 3, channels)))
		require.Equal(t, want, devicetest.Elements(t, out))
	})
}
