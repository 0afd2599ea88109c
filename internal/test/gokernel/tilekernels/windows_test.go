package tilekernels

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/tile"
)

// permuted has the axes of an array in another order.
func (a array) permuted(order ...int) array {
	p := array{make([]int, len(order)), make([]float64, len(a.values))}
	for i, axis := range order {
		p.shape[i] = a.shape[axis]
	}
	for i, v := range a.values {
		from, to := ints.CoordinateOf(i, a.shape), 0
		for _, axis := range order {
			to = to*a.shape[axis] + from[axis]
		}
		p.values[to] = v
	}
	return p
}

// images places (N, C, H, W) with the channels last, so that the form applies to the width and the channels.
func images[T tensor.Element](b bench, f form, x *array) *tensor.Tensor[T] {
	last := x.permuted(0, 2, 3, 1)
	t := input[T](b, f, last).Permute(0, 3, 1, 2)
	*x = last.permuted(0, 3, 1, 2)
	return t
}

// windowsOf returns (channels, windows) for one pixel of each window.
func windowsOf(x array, w tile.Window, tap [2]int) array {
	var along [2][]int
	for i := range along {
		dilation := max(w.Dilation[i], 1)
		for corner := -w.Padding[i]; corner+max(w.Size[i]-1, 0)*dilation < x.shape[2+i]+w.Padding[i]; corner += max(w.Stride[i], 1) {
			along[i] = append(along[i], corner+tap[i]*dilation)
		}
	}
	height, width := len(along[0]), len(along[1])
	return matrix(x.shape[1], x.shape[0]*height*width, func(c, j int) float64 {
		return x.index(j/width/height).index(c).at(along[0][j/width%height], along[1][j%width])
	})
}

func checkUnfold[T tensor.Element](rows, columns int, f form, shape []int, w tile.Window, shift [2]int) (string, func(bench)) {
	return fmt.Sprintf("%v %dx%d %v %v %v %v", dtype.Of[T](), rows, columns, f, shape, w, shift), func(b bench) {
		x, width := random(1, shape...), max(w.Size[1], 1)
		in := images[T](b, f, &x)
		want := stack(max(w.Size[0], 1)*width, func(tap int) array {
			all := windowsOf(x, w, [2]int{tap / width, tap % width})
			return matrix(all.shape[0]+1, all.shape[1]+columns+2, func(i, j int) float64 {
				if max(ints.Abs(shift[0]), ints.Abs(shift[1])) > 1 {
					return 0
				}
				return all.at(i+shift[0]*rows, j+shift[1]*columns)
			})
		})
		out := output[T](b, byRows, want.shape...)
		b.ok(launchUnfold(tile.Cover(out.Select(0, 0), rows, columns), out.Tensor, in, w, shift, rows, columns))
		out.equals(want)
	}
}

func TestWindows(t *testing.T) {
	type pair = [2]int
	uneven := tile.Window{Size: pair{2, 3}, Stride: pair{3, 2}, Padding: pair{1, 4}, Dilation: pair{2, 1}}
	onDevices(t, func(b bench) {
		b.basic(checkUnfold[f16](64, 48, byRows, []int{2, 35, 7, 5}, uneven, pair{}))
		for f := byColumns; f <= repeatedColumn; f++ {
			b.wide(checkUnfold[f16](64, 48, f, []int{2, 72, 7, 6}, uneven, pair{}))
		}
		// These lie on each side of the copy engine's limits.
		for _, w := range []tile.Window{
			{}, {Stride: pair{8, 8}}, {Stride: pair{1, 9}}, {Stride: pair{math.MaxInt32, 1}}, {Padding: pair{0, 127}, Stride: pair{1, 7}}, {Padding: pair{128, 0}, Stride: pair{8, 1}},
			{Size: pair{1, 2}, Dilation: pair{1, 128}}, {Size: pair{1, 2}, Dilation: pair{1, 129}}, {Size: pair{2, 2}, Padding: pair{2, 0}, Dilation: pair{6, 1}},
			{Size: pair{1, 2}, Padding: pair{0, 128}, Dilation: pair{1, 255}}, {Size: pair{1, 2}, Padding: pair{0, 128}, Dilation: pair{1, 256}},
		} {
			b.wide(checkUnfold[int8](16, 32, byRows, []int{2, 5, 3, 131}, w, pair{}))
		}
		for _, shape := range [][]int{{40, 17, 1, 1}, {1, 1, 9, 1}, {1, 16, 1, 9}, {0, 3, 2, 2}, {2, 3, 0, 2}, {2, 0, 2, 2}} {
			b.wide(checkUnfold[float64](16, 32, byRows, shape, tile.Window{Size: pair{2, 1}, Padding: pair{1, 0}}, pair{}))
		}
		for _, shift := range []pair{{-1, 1}, {1, -1}, {0, 1 << 27}, {1 << 28, 0}, {0, math.MaxInt - 99}, {0, math.MinInt + 1}} {
			b.wide(checkUnfold[float64](16, 32, byRows, []int{2, 20, 5, 4}, uneven, shift))
		}
		for _, s := range []pair{{1, 1}, {1, 16}, {16, 1}, {16, 16}} {
			b.wide(checkUnfold[float32](s[0], s[1], dense, []int{2, 3, 3, 2}, uneven, pair{}))
		}
	})
}

func checkCopyOfPixels[T tensor.Element](rows, columns int, to, from form, shape ...int) (string, func(bench)) {
	return fmt.Sprintf("%v %dx%d %v=%v %v", dtype.Of[T](), rows, columns, to, from, shape), func(b bench) {
		x := random(2, shape...)
		grid := tile.Grid(shape[0]*shape[2]*shape[3]/columns+2, shape[1]/rows+1)
		in, out := input[T](b, from, x), output[T](b, to, shape...)
		b.ok(launchCopyPixels(grid, out.Tensor, in, rows, columns))
		out.equals(x)

		last := output[T](b, to, shape[0], shape[2], shape[3], shape[1])
		b.ok(launchCopyPixels(grid, last.Permute(0, 3, 1, 2), in, rows, columns))
		last.equals(x.permuted(0, 2, 3, 1))
	}
}

func TestStoresOfPixels(t *testing.T) {
	onDevices(t, func(b bench) {
		b.basic(checkCopyOfPixels[f16](16, 128, dense, dense, 3, 18, 6, 4))
		for _, size := range [][2]int{{7, 7}, {3, 6}, {14, 14}, {5, 16}, {8, 1}, {1, 1}} {
			b.wide(checkCopyOfPixels[f16](256, 128, dense, byRows, 3, 135, size[0], size[1]))
			b.wide(checkCopyOfPixels[int8](32, 48, dense, dense, 3, 35, size[0], size[1]))
			b.wide(checkCopyOfPixels[float64](32, 48, dense, byColumns, 2, 35, size[0], size[1]))
		}
		for f := range repeatedRow {
			b.wide(checkCopyOfPixels[f16](16, 128, f, repeatedColumn-f, 2, 17, 5, 24))
			b.wide(checkCopyOfPixels[float32](16, 16, f, f, 5, 1, 3, 2))
		}
		for _, s := range [][2]int{{1, 1}, {1, 16}, {16, 1}} {
			b.wide(checkCopyOfPixels[float32](s[0], s[1], dense, dense, 2, 3, 3, 2))
		}
		b.wide(checkCopyOfPixels[float32](16, 16, dense, dense, 0, 3, 2, 2))
	})
}

// asImages is the reverse of windowsOf with the zero window.
func (a array) asImages(n, h, w int) array {
	return array{[]int{a.shape[0], n, h, w}, a.values}.permuted(1, 0, 2, 3)
}

func TestWindowsThatAKernelComputes(t *testing.T) {
	onDevices(t, func(b bench) {
		b.wide("box", func(b bench) {
			x := random(3, 2, 20, 6, 8)
			in, want := images[float32](b, byRows, &x), matrix(20, 96, func(_, _ int) float64 { return 0 })
			for tap := range 9 {
				part := windowsOf(x, tile.Window{Size: [2]int{3, 3}, Padding: [2]int{1, 1}}, [2]int{tap / 3, tap % 3})
				want = want.with(func(v float64, i, j int) float64 { return v + part.at(i, j) })
			}
			out, twice, flat := output[float32](b, dense, x.shape...), output[float32](b, dense, x.shape...), output[float32](b, byRows, 20, 96)
			b.ok(launchBoxSums(tile.Grid(2, 2), out.Tensor, twice.Tensor, flat.Tensor, in, 1))
			flat.equals(want)
			out.equals(want.asImages(2, 6, 8))
			twice.equals(want.with(func(v float64, _, _ int) float64 { return 2 * v }).asImages(2, 6, 8))
		})
	})
}

func checkMix[T, S tensor.Number](f form) (string, func(bench)) {
	return fmt.Sprint(dtype.Of[T](), " ", f), func(b bench) {
		x, left, right := random(4, 2, 50, 5, 7), random(5, 60, 50), random(6, 32, 16)
		in := images[T](b, f, &x)
		all := windowsOf(x, tile.Window{Stride: [2]int{2, 1}}, [2]int{})
		mixed, pooled := output[S](b, dense, 2, 60, 3, 7), output[S](b, byRows, 50, 32)
		b.ok(launchMixChannels(tile.Grid(2), mixed.Tensor, pooled.Tensor, in, input[T](b, byRows, left), input[T](b, byRows, right)))
		mixed.equals(product(left, all).asImages(2, 3, 7))
		pooled.equals(matrix(50, 32, func(i, j int) float64 {
			return sum(32, func(k int) float64 { return all.at(i, j/16*32+k) * right.at(k, j%16) })
		}))
	}
}

func TestWindowsAsFactors(t *testing.T) {
	onDevices(t, func(b bench) {
		for _, f := range []form{byRows, byColumns, upsideDown} {
			b.wide(checkMix[bf16, float32](f))
			b.wide(checkMix[int8, int32](f))
		}
	})
}

func TestBadWindowsAreFaults(t *testing.T) {
	onDevices(t, func(b bench) {
		b.wide("faults", func(b bench) {
			one, out := tensor.Zeros[float32](b.dev, 1), tensor.Zeros[float32](b.dev, 2, 16, 16)
			for message, c := range map[string]struct {
				images int
				w      tile.Window
			}{
				"from 0 to 2^31-1":        {1, tile.Window{Stride: [2]int{0, -1}}},
				"does not fit":            {1, tile.Window{Size: [2]int{3, 1}, Dilation: [2]int{2, 0}}},
				"2^31 pixels or more":     {1 << 27, tile.Window{Size: [2]int{2, 1}}},
				"y is outside the window": {1, tile.Window{}},
			} {
				err := launchUnfold(tile.Grid(1).Wait(), out, one.BroadcastTo(c.images, 1, 4, 4), c.w, [2]int{}, 16, 16)
				require.ErrorIs(b, err, tensor.ErrPanic, message)
				require.ErrorContains(b, err, message)
				require.ErrorContains(b, err, "windows_kernels_test.go")
			}
		})
	})
}
