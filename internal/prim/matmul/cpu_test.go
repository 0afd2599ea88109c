package matmul_test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

func eachTable(t *testing.T, test func(t *testing.T, dev *device.Device)) {
	for _, table := range inner.Tables() {
		t.Run(table.Name, func(t *testing.T) { test(t, (*device.Device)(cpu.New(table.Name, table))) })
	}
}

// narrowShapes are batch, M, K and N that reach each of the CPU's methods, with several chunks, blocks and parts.
var narrowShapes = [][4]int{
	{1, 1, 1101, 301}, {1, 2, 4200, 21}, {2, 11, 530, 150}, {1, 20, 301, 530}, {1, 103, 1030, 70}, {1, 40, 64, 1100},
	{1, 1100, 70, 3}, {2, 1, 9, 1}, {300, 3, 5, 2}, {5, 40, 19, 23}, {1, 14, 17000, 9}, {1, 1, 270000, 1},
}

// factorsOf draws whole numbers below a size, and lays them out in the shape's form.
func factorsOf[T tensor.Number](dev *device.Device, s shape, size float32) (a, b *tensor.Tensor[T]) {
	line := ops.Cast[T](ops.Floor(ops.MulScalar(ops.AddScalar(tensor.Rand[float32](dev, 1, s.batch*s.k*(s.m+s.n)+s.shift), -0.5), 2*size)))
	return matricesIn(line, s.shift, s.batch, s.m, s.k, s.form&1 != 0), matricesIn(line, s.shift+s.batch*s.m*s.k, s.batch, s.k, s.n, s.form&2 != 0)
}

func eachNarrowShape(test func(s shape)) {
	for _, size := range narrowShapes {
		for form := range 4 {
			test(shape{size[0], size[1], size[2], size[3], form, form % 2})
		}
	}
}

func requireExact[T tensor.Number](t *testing.T, s shape, exact *tensor.Tensor[float64], got *tensor.Tensor[T]) {
	t.Helper()
	require.True(t, slices.Equal(values(t, ops.Cast[T](exact)), values(t, got)), "%T of %v", *new(T), s)
}

func TestNarrowProductsOnTheCPUAreExact(t *testing.T) {
	eachTable(t, func(t *testing.T, dev *device.Device) {
		t.Parallel()
		eachNarrowShape(func(s shape) {
			exact := ops.MatMul(factorsOf[float64](dev, s, 128))
			requireExact(t, s, exact, ops.MatMulAs[int32](factorsOf[int8](dev, s, 128)))

			exact = ops.MatMul(factorsOf[float64](dev, s, 4))
			a, b := factorsOf[bf16](dev, s, 4)
			requireExact(t, s, exact, ops.MatMul(a, b))
			x, y := factorsOf[int8](dev, s, 4)
			if s.form == 0 || s.form == 3 {
				requireExact(t, s, exact, ops.MatMulAs[float32](a, ops.Cast[bf16](ops.Lazy(y))))
				requireExact(t, s, exact, ops.MatMul(factorsOf[f16](dev, s, 4)))
			} else {
				requireExact(t, s, exact, ops.MatMul(ops.Cast[bf16](ops.Lazy(x)), b))
				requireExact(t, s, exact, ops.MatMul(ops.Cast[float32](a), ops.Cast[float32](ops.Lazy(y))))
			}
		})
	})
}

// Tiny numbers send some blocks to other instructions, and which those are depends on the cores.
func TestHalvesGiveTheSameBitsOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, s := range append(narrowShapes[:7:7], [4]int{1, 300, 600, 700}) {
		a, b := tensor.Randn[bf16](device.CPU(), 1, s[1], s[2]), tensor.Randn[bf16](device.CPU(), 2, s[2], s[3])
		b.Set(tensor.Const[bf16](1e-39), s[2]/2, s[3]/2)
		for _, b := range []*tensor.Tensor[bf16]{b, b.Reshape(s[3], s[2]).T()} {
			runtime.GOMAXPROCS(1)
			alone := values(t, ops.MatMulAs[float32](a, b))
			for _, cores := range []int{3, 32} {
				runtime.GOMAXPROCS(cores)
				require.True(t, slices.Equal(alone, values(t, ops.MatMulAs[float32](a, b))), "%v on %d cores", s, cores)
			}
		}
	}
}

func TestProductsOfHalvesKeepSubnormalsAndNaN(t *testing.T) {
	eachTable(t, func(t *testing.T, dev *device.Device) {
		const m, k, n = 50, 67, 83
		for form := range 4 {
			for _, c := range [][3]float64{{0x1p-130, 0x1p100, 0x1p-30}, {0x1p100, 0x1p-130, 0x1p-30}, {0x1p-70, 0x1p-70, 0x1p-140}, {0x1p-130, math.Inf(1), math.Inf(1)}, {0, math.Inf(1), math.NaN()}} {
				a, b := matricesIn(filled[bf16](dev, 0, m*k), 0, 1, m, k, form&1 != 0), matricesIn(filled[bf16](dev, 0, k*n), 0, 1, k, n, form&2 != 0)
				a.Set(tensor.Const[bf16](c[0]), 0, m-1, k-1)
				b.Set(tensor.Const[bf16](c[1]), 0, k-1, n-1)
				assertAll(t, c[2], ops.MatMulAs[float32](a, b).Narrow(1, m-1, m).Narrow(2, n-1, n))
			}
		}
	})
}

// These odd products would lose bits in a long sum of float32.
func TestTheLargestInt8OnTheCPUAreExactAndWrap(t *testing.T) {
	const k = 133_201
	eachTable(t, func(t *testing.T, dev *device.Device) {
		left, right := filled[int8](dev, 127, 13*k), filled[int8](dev, -127, 13*k)
		for _, size := range [][3]int{{1, 13, 0}, {1, 13, 2}, {13, 9, 0}} {
			product := ops.MatMulAs[int32](matricesIn(left, 0, 1, size[0], k, false), matricesIn(right, 0, 1, k, size[1], size[2] != 0))
			assertAll(t, -127*127*k+1<<32, product)
		}
	})
}

func TestProductsOnTheCPUCopyNoFactorAndCountTheirScratch(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const side = 1024
	dev := (*device.Device)(cpu.New("own", inner.Tables()[0]))
	halves, bytes := tensor.Ones[bf16](dev, 2*side, side), tensor.Ones[int8](dev, side, 2*side)
	quantized := ops.Fuse(func(x *tensor.Tensor[bf16], w *tensor.Tensor[int8]) *tensor.Tensor[bf16] {
		return ops.MatMul(x, ops.Cast[bf16](w))
	})
	for _, rows := range []int{1, 8, 64} {
		x := halves.Narrow(0, 0, rows)
		for i, product := range []func() *tensor.Tensor[bf16]{
			func() *tensor.Tensor[bf16] { return ops.MatMul(x, halves.T()) },
			func() *tensor.Tensor[bf16] { return ops.MatMul(x, halves.Reshape(side, 2*side)) },
			func() *tensor.Tensor[bf16] { return quantized(x, bytes) },
		} {
			t.Run(fmt.Sprint(rows, i), func(t *testing.T) {
				before, got := dev.Memory(), product()
				assert.Less(t, dev.Memory().Peak-before.InUse, 1<<20)
				require.True(t, slices.Equal(slices.Repeat([]bf16{tensor.Const[bf16](side)}, rows*2*side), devicetest.Elements(t, got)))
				got.Release()
			})
		}
	}
	require.NoError(t, dev.FreeUnused())
	require.NoError(t, dev.SetMemoryLimit(dev.Memory().InUse+64*2*side*2+4096))
	require.ErrorIs(t, ops.MatMul(halves.Narrow(0, 0, 64), halves.T()).Err(), device.ErrOutOfMemory)
}
