package matmul_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// These tests go through package ops, at sizes that reach the tensor cores. LAYOUTTENSOR_CAPABILITY chooses the path.

type (
	bf16 = tensor.BFloat16
	f16  = tensor.Float16
)

func withoutCuBLAS(t *testing.T) *device.Device {
	t.Setenv("LAYOUTTENSOR_CUBLAS", "off")
	return devicetest.GPU(t)
}

// inParallel names the GPU, as the scripts expect of a subtest that uses one.
func inParallel(t *testing.T, name string, body func(t *testing.T)) {
	t.Run("gpu "+name, func(t *testing.T) {
		t.Parallel()
		body(t)
	})
}

func filled[T tensor.Number](dev *device.Device, x float64, shape ...int) *tensor.Tensor[T] {
	return ops.Cast[T](tensor.Full(dev, x, shape...))
}

func values[T tensor.Number](t *testing.T, a *tensor.Tensor[T]) []float64 {
	return devicetest.Elements(t, ops.Cast[float64](a.To(device.CPU())))
}

func assertAll[T tensor.Number](t *testing.T, want float64, a *tensor.Tensor[T]) {
	t.Helper()
	got := values(t, a)
	if i := slices.IndexFunc(got, func(x float64) bool { return x != want && !(math.IsNaN(x) && math.IsNaN(want)) }); i >= 0 {
		t.Errorf("element %d of %v is %v, want %v", i, a.Shape(), got[i], want)
	}
}

// matricesIn views a line of memory as a batch of matrices, from its element shift on.
func matricesIn[T tensor.Number](line *tensor.Tensor[T], shift, batch, rows, columns int, transposed bool) *tensor.Tensor[T] {
	line = line.Narrow(0, shift, shift+batch*rows*columns)
	if transposed {
		return line.Reshape(batch, columns, rows).MoveAxis(1, 2)
	}
	return line.Reshape(batch, rows, columns)
}

// A shape is a batch of products. Bits 0 and 1 of form transpose a factor each.
type shape struct{ batch, m, k, n, form, shift int }

// compareWithCPU uses whole numbers, whose sums are exact in any order.
func compareWithCPU[U, T tensor.Number](t *testing.T, dev *device.Device, shapes ...shape) {
	for _, s := range shapes {
		inParallel(t, fmt.Sprintf("%T to %T %v", *new(T), *new(U), s), func(t *testing.T) {
			memory := ops.Cast[T](ops.Floor(ops.AddScalar(ops.MulScalar(tensor.Rand[float32](device.CPU(), 1, s.batch*s.k*(s.m+s.n)+s.shift), 15), -7)))
			product := func(line *tensor.Tensor[T]) []float64 {
				a, b := matricesIn(line, s.shift, s.batch, s.m, s.k, s.form&1 != 0), matricesIn(line, s.shift+s.batch*s.m*s.k, s.batch, s.k, s.n, s.form&2 != 0)
				return values(t, ops.MatMulAs[U](a, b))
			}
			got := product(memory.To(dev))
			for i, want := range product(memory) {
				if got[i] != want {
					t.Fatalf("result (%d,%d,%d) is %v, want %v", i/s.n/s.m, i/s.n%s.m, i%s.n, got[i], want)
				}
			}
		})
	}
}

func TestProductsOnTensorCoresAreThoseOfTheCPU(t *testing.T) {
	dev := withoutCuBLAS(t)
	shapes := []shape{
		{1, 2048, 200, 2048, 0, 0}, {1, 2048, 200, 2048, 3, 0}, {1, 1000, 264, 520, 1, 0}, {1, 1023, 513, 1025, 2, 1},
		{1, 16, 4096, 2048, 0, 0}, {1, 2047, 1031, 9, 0, 3}, {1, 72, 70000, 40, 2, 0}, {300, 32, 32, 32, 0, 0}, {70, 127, 67, 125, 1, 0},
	}
	compareWithCPU[bf16, bf16](t, dev, shapes...)
	if testing.Short() {
		shapes = shapes[3:5]
	}
	compareWithCPU[float32, f16](t, dev, shapes...)
	compareWithCPU[float64, float64](t, dev, shapes...)
	compareWithCPU[int32, int8](t, dev, shapes...)
}

func TestHalvesAtOddSizesAndAddresses(t *testing.T) {
	dev := withoutCuBLAS(t)
	for _, s := range [][2]int{{3, 5}, {131, 133}} {
		for form := range 8 {
			inParallel(t, fmt.Sprint(s, form), func(t *testing.T) {
				ones := filled[f16](dev, 1, 13*s[1]+1)
				assertAll(t, 13, ops.MatMul(matricesIn(ones, form/4, 1, s[0], 13, form&1 != 0), matricesIn(ones, form/4, 1, 13, s[1], form&2 != 0)))
			})
		}
	}
}

// The two halves of this sum, each rounded to bfloat16, would add up to 0.
func TestThePartsOfASplitSumAreNotRounded(t *testing.T) {
	dev := withoutCuBLAS(t)
	row := ops.Cast[bf16](tensor.FromSlice(dev, slices.Concat([]float32{4}, slices.Repeat([]float32{1}, 4095), slices.Repeat([]float32{-1}, 4096)), 1, 8192))
	for _, s := range [][2]int{{16, 4096}, {16, 64}, {1, 4096}, {128, 128}} {
		assertAll(t, 3, ops.MatMul(row.BroadcastTo(s[0], 8192).Clone(), filled[bf16](dev, 1, 8192, s[1])))
	}
}

func checkSpecialValues[U, T tensor.Float](t *testing.T, dev *device.Device, subnormal float64) {
	inParallel(t, fmt.Sprintf("%T", *new(T)), func(t *testing.T) {
		// The terms end inside a tile, and inside a vector. What lies around them must not count.
		const side, terms = 136, 1027
		product := func(x, y float64) *tensor.Tensor[U] {
			factor := func(value float64) *tensor.Tensor[T] {
				view := filled[T](dev, math.NaN(), side, terms+5).Narrow(1, 0, terms)
				require.NoError(t, ops.Assign(view, filled[T](dev, value)))
				return view
			}
			return ops.MatMulAs[U](factor(x), factor(y).T())
		}
		assertAll(t, math.Inf(-1), product(math.Inf(1), -1))
		assertAll(t, math.NaN(), product(0, math.Inf(1)))
		assertAll(t, math.NaN(), product(math.NaN(), 0))
		assertAll(t, terms*subnormal, product(subnormal, 1))
	})
}

func TestTensorCoresKeepInfNaNAndSubnormals(t *testing.T) {
	dev := withoutCuBLAS(t)
	checkSpecialValues[float32, f16](t, dev, 0x1p-24)
	checkSpecialValues[float32, bf16](t, dev, 0x1p-133)
	checkSpecialValues[float64, float64](t, dev, 0x1p-1074)
}

func TestALongSumOfHalvesDoesNotDrift(t *testing.T) {
	const side, terms, x = 32, 1 << 22, 1 + 0x1p-7
	a := filled[bf16](withoutCuBLAS(t), x, side, terms)
	for _, sum := range values(t, ops.MatMulAs[float32](a, a.T())) {
		require.InEpsilon(t, x*x*terms, sum, 1e-3)
	}
}

func TestProductsOnTensorCoresRepeatTheirBitsWhereverTheyLie(t *testing.T) {
	dev := withoutCuBLAS(t)
	const side, terms = 136, 8200
	a, shifted := ops.Cast[bf16](tensor.Randn[float32](dev, 1, side, terms)), matricesIn(tensor.Zeros[bf16](dev, side*terms+1), 1, 1, side, terms, false).Select(0, 0)
	require.NoError(t, ops.Assign(shifted, a))
	first := values(t, ops.MatMulAs[float32](a, a.T()))
	for range 10 {
		for _, factor := range []*tensor.Tensor[bf16]{a, shifted} {
			assert.True(t, slices.Equal(first, values(t, ops.MatMulAs[float32](factor, factor.T()))))
		}
	}
}

// A replayed graph holds the addresses of a product's packed factors and partial sums.
func TestAReplayedProductKeepsToItsOwnScratch(t *testing.T) {
	dev := withoutCuBLAS(t)
	twice := ops.Fuse(func(a, b *tensor.Tensor[bf16]) *tensor.Tensor[float32] {
		return ops.Add(ops.MatMulAs[float32](a, b), ops.MatMulAs[float32](b.T(), a.T()))
	})
	for _, terms := range []int{4099, 4099, 4099, 4099, 16387, 4099, 4099} {
		a, b := filled[bf16](dev, 1, 72, terms), filled[bf16](dev, 1, terms, 72)
		nines := filled[bf16](dev, 9, 72, terms+61)
		assertAll(t, float64(2*terms), twice(a, b))
		assertAll(t, 9, nines)
		a.Release()
		b.Release()
	}
}

func TestHugeProductsOnTensorCores(t *testing.T) {
	devicetest.Huge(t)
	dev := withoutCuBLAS(t)
	const side, few = 1<<16 + 8, 9
	ones := tensor.Ones[bf16](dev, side, few)
	last := func(a *tensor.Tensor[bf16]) *tensor.Tensor[bf16] { return a.Select(0, a.Dim(0)-1) }
	require.NoError(t, ops.Assign(last(ones), filled[bf16](dev, 2)))
	square := ops.MatMul(ones, ones.T())
	assertAll(t, 2*few, last(square).Narrow(0, 0, side-1))
	assertAll(t, few, square.Select(0, side/2).Narrow(0, 0, side-1))
	for _, factor := range []*tensor.Tensor[bf16]{square, square.T()} {
		sums := ops.MatMulAs[float32](factor, ones)
		assertAll(t, few*(side+3), sums.Narrow(0, 0, side-1))
		assertAll(t, 2*few*(side+3), sums.Select(0, side-1))
	}
	square.Release()

	// These lines are longer than the copy engine takes.
	const terms = 1<<30 + 64
	lines := tensor.Zeros[bf16](dev, few, terms)
	defer lines.Release()
	for _, term := range []int{0, terms / 2, terms - 1} {
		require.NoError(t, ops.Assign(lines.Select(1, term), filled[bf16](dev, 1)))
	}
	assertAll(t, 3, ops.MatMul(lines, lines.T()))
}

// Its kernel loads the matrix before it waits for those ahead, unless they may write that.
func TestAThinProductSeesTheLatestMatrix(t *testing.T) {
	dev := withoutCuBLAS(t)
	const k, n, steps = 2048, 1024, 40
	x, w := tensor.Ones[float32](dev, 1, k), tensor.Zeros[float32](dev, k, n)
	grow := ops.Fuse(func(w floats) error { return ops.Assign(w, ops.AddScalar(ops.Abs(w), 1)) })
	times := ops.Fuse(func(x, w floats) floats { return ops.MatMul(ops.Abs(x), w) })
	for name, step := range map[string]func(i int) floats{
		"written by the last call": func(int) floats { require.NoError(t, grow(w)); return times(x, w) },
		"written in the call": func(int) floats {
			return ops.Fuse(func(x, w floats) floats { require.NoError(t, grow(w)); return times(x, w) })(x, w)
		},
		"made in the call": func(i int) floats {
			return ops.Fuse(func(x, w floats) floats { return times(x, ops.AddScalar(ops.Abs(w), float32(i+1))) })(x, w)
		},
	} {
		require.NoError(t, ops.Assign(w, tensor.Scalar[float32](0)))
		var results []floats
		for i := range steps {
			results = append(results, step(i))
		}
		for i, y := range results {
			t.Run(fmt.Sprint(name, i), func(t *testing.T) { assertAll(t, float64(k*(i+1)), y) })
		}
	}
}
