package matmul_test

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/cuda"
	"github.com/layouttensor/layouttensor/internal/cuda/driver"
	"github.com/layouttensor/layouttensor/internal/prim/matmul"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/kernels"
	"github.com/layouttensor/layouttensor/nn"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

type (
	halves = *tensor.Tensor[bf16]
	floats = *tensor.Tensor[float32]
	int8s  = *tensor.Tensor[int8]
	// A value is a tensor of any type.
	value interface{ Err() error }
)

// A denseLayer has the tensors around a product of x, which has m rows and k terms, and n columns of weights.
// The factors are whole numbers, so that sums are exact in any order, though not in bfloat16.
type denseLayer struct {
	m, k, n           int
	scale             float32
	x, w, u, residual halves
	// packed and wide are weights of other kinds, and packedT has n rows.
	packed, packedT int8s
	wide            floats
	bias            halves
	scales          floats
	keep            *tensor.Tensor[bool]
}

func whole[T tensor.Element](dev *device.Device, seed uint64, shape ...int) *tensor.Tensor[T] {
	return ops.Cast[T](ops.Floor(ops.SubScalar(ops.MulScalar(tensor.Rand[float32](dev, seed, shape...), 19), 9)))
}

func newDenseLayer(dev *device.Device, m, k, n int) *denseLayer {
	return &denseLayer{
		m: m, k: k, n: n, x: whole[bf16](dev, 1, m, k), w: whole[bf16](dev, 2, k, n), u: whole[bf16](dev, 3, k, n),
		packed: whole[int8](dev, 4, k, n), packedT: whole[int8](dev, 5, n, k), wide: ops.MulScalar(whole[float32](dev, 6, k, n), 1.001),
		residual: ops.Cast[bf16](tensor.Randn[float32](dev, 7, m, n)), bias: ops.Cast[bf16](tensor.Randn[float32](dev, 8, n)),
		scales: tensor.Rand[float32](dev, 9, n), keep: ops.Cast[bool](whole[int8](dev, 10, m, n)),
	}
}

func (l *denseLayer) product() halves { return ops.MatMul(l.x, l.w) }

func (l *denseLayer) small(y halves) halves {
	return ops.MulScalar(y, tensor.Const[bf16](float64(l.scale)/256))
}

func assigned(dst, src halves) value {
	if err := ops.Assign(dst, src); err != nil {
		panic(err)
	}
	return dst
}

// neighbours has work around a product, with the launches that it needs beside those of the products.
var neighbours = map[string]struct {
	apart int
	f     func(l *denseLayer) value
}{
	"bias":   {0, func(l *denseLayer) value { return ops.Add(l.product(), l.bias) }},
	"scalar": {0, func(l *denseLayer) value { return l.small(l.product()) }},
	"GELU":   {0, func(l *denseLayer) value { return nn.GELU(ops.Add(l.small(l.product()), l.bias)) }},
	"gate": {0, func(l *denseLayer) value {
		g := l.small(l.product())
		return ops.Mul(ops.Mul(g, ops.Sigmoid(g)), ops.MatMul(l.x, l.u))
	}},
	"past another product": {0, func(l *denseLayer) value {
		a, b := l.product(), ops.MatMul(l.x, l.u)
		return ops.MatMul(ops.Sign(ops.Add(a, l.bias)).T(), ops.Sign(b))
	}},
	"column": {0, func(l *denseLayer) value {
		return ops.Sub(l.product(), l.residual.Slice(tensor.All(), tensor.Span(3, 4)))
	}},
	"Where":      {0, func(l *denseLayer) value { return ops.Where(l.keep, l.product(), l.residual) }},
	"to bool":    {0, func(l *denseLayer) value { return ops.Less(l.small(l.product()), l.residual) }},
	"to int8":    {0, func(l *denseLayer) value { return ops.Cast[int8](l.product()) }},
	"to float64": {0, func(l *denseLayer) value { return ops.AddScalar(ops.Cast[float64](l.product()), float64(l.scale)/3) }},
	"map":        {0, func(l *denseLayer) value { return ops.Map2(ops.Cast[float32](l.product()), l.scales, leaky) }},
	"sums":       {0, func(l *denseLayer) value { return ops.Cast[bf16](ops.Mul(ops.MatMulAs[float32](l.x, l.w), l.scales)) }},
	"int8 sums": {1, func(l *denseLayer) value {
		return ops.Mul(ops.Cast[float32](ops.MatMulAs[int32](ops.Cast[int8](l.x), l.packedT.T())), l.scales)
	}},
	"in place":    {0, func(l *denseLayer) value { return assigned(l.residual, ops.Add(l.residual, l.product())) }},
	"into a view": {0, func(l *denseLayer) value { return assigned(l.residual.Flip(0), l.product()) }},
	"reshaped": {0, func(l *denseLayer) value {
		return ops.Add(ops.MatMul(l.x.Reshape(2, -1, l.k), l.w).Reshape(l.m, l.n), l.residual)
	}},
	"batch": {0, func(l *denseLayer) value {
		return ops.Add(ops.MatMul(l.x.Reshape(2, -1, l.k), l.w.Reshape(l.k, 2, -1).Permute(1, 0, 2)), l.bias.Reshape(2, 1, -1))
	}},

	"int8 weights": {0, func(l *denseLayer) value {
		return ops.Cast[bf16](ops.Mul(ops.MatMulAs[float32](l.x, ops.Cast[bf16](l.packed)), l.scales))
	}},
	"parts of the weights": {0, func(l *denseLayer) value {
		half := func(i int) halves { return ops.MatMul(l.x, ops.Cast[bf16](l.packed.Narrow(1, i*l.n/2, (i+1)*l.n/2))) }
		return ops.Sub(half(0), half(1))
	}},
	"cast, then T":    {0, func(l *denseLayer) value { return ops.MatMul(l.x, ops.Cast[bf16](l.packedT).T()) }},
	"float32 weights": {0, func(l *denseLayer) value { return ops.MatMul(l.x, ops.Cast[bf16](ops.Lazy(l.wide))) }},

	"read twice": {1, func(l *denseLayer) value {
		y := l.product()
		return ops.Add(y, y.Flip(0))
	}},
	"heavy": {1, func(l *denseLayer) value { return ops.Tan(ops.Pow(ops.Abs(l.small(l.product())), l.residual)) }},
	"into a factor": {1, func(l *denseLayer) value {
		y := ops.MatMul(l.x, l.w.Slice(tensor.All(), tensor.Until(64)))
		return assigned(l.x.Slice(tensor.All(), tensor.Until(64)), ops.Sign(y))
	}},
	"weights written after their cast": {2, func(l *denseLayer) value {
		w := ops.Cast[bf16](l.packed)
		if err := ops.Assign(l.packed.Select(0, 0), ops.Neg(l.packed.Select(0, 0))); err != nil {
			panic(err)
		}
		return ops.MatMul(l.x, w)
	}},
}

// underFuse passes the tensors that f casts or writes.
var underFuse = ops.Fuse(func(f func(*denseLayer) value, l *denseLayer, _ []halves, _ []int8s) value { return f(l) })

func (l *denseLayer) fused(f func(*denseLayer) value) value {
	return underFuse(f, l, []halves{l.x, l.residual}, []int8s{l.packed, l.packedT})
}

// launchesApart returns the kernels of some work that are no part of a product.
func launchesApart(dev *device.Device, work func()) (apart []string) {
	defer dev.Trace(func(l device.Launch) {
		if !strings.Contains(l.Op, "MatMul") || strings.HasPrefix(l.Kernel, "cast") {
			apart = append(apart, l.String())
		}
	})()
	work()
	return apart
}

func standIn(t *testing.T) *device.Device {
	if !kernels.Embedded {
		t.Skip("needs the GPU's kernels")
	}
	dev := (*device.Device)(cuda.StandIn())
	if devicetest.Capability(t, dev) < 80 {
		t.Skip("needs tile kernels")
	}
	return dev
}

func TestNeighboursRunInTheProductsKernel(t *testing.T) {
	dev := standIn(t)
	for _, l := range []*denseLayer{newDenseLayer(dev, 96, 128, 256), newDenseLayer(dev, 4, 128, 256), newDenseLayer(dev, 2, 1<<16, 64)} {
		for name, c := range neighbours {
			if name == "float32 weights" && l.m <= kernels.FewRows {
				continue // thin products cast only int8
			}
			apart := launchesApart(dev, func() { require.NoError(t, l.fused(c.f).Err(), name) })
			assert.Len(t, apart, c.apart, "%s, with %d rows", name, l.m)
		}
	}
}

func TestAnEpilogueRunsInTheProductsKernelBesideCuBLAS(t *testing.T) {
	dev := devicetest.GPU(t)
	t.Setenv("LAYOUTTENSOR_CUBLAS", "")
	if devicetest.Capability(t, dev) != 90 {
		t.Skip("only wgmma is known to be as fast")
	}
	l := newDenseLayer(dev, 202, 144, 272)
	f := neighbours["bias"].f
	assert.Empty(t, launchesApart(dev, func() { l.fused(f) }))
	sameBits(t, "bias", f(l), l.fused(f))

	t.Setenv("LAYOUTTENSOR_CUBLAS", driver.BLASLibraries[0])
	if l.product().Err() == nil {
		assert.Len(t, launchesApart(dev, func() { l.fused(f) }), 1, "a cuBLAS that is named keeps the product")
	}
}

func TestAnAbsorbedCastOrProductGetsNoMemory(t *testing.T) {
	const m, k, n = 128, 4096, 1 << 15
	scaled := func(x halves, w int8s) int8s { return ops.Cast[int8](ops.MatMul(x, ops.Cast[bf16](w))) }
	for name, c := range map[string]struct {
		bytes int
		f     func(x halves, w int8s) value
	}{
		"a parameter": {m * n, func(x halves, w int8s) value { return ops.Fuse(scaled)(x, w) }},
		"captured": {m * n, func(x halves, w int8s) value {
			return ops.Fuse(func(x halves) int8s { return scaled(x, ops.Lazy(w)) })(x)
		}},
		"without Fuse": {2 * m * n, func(x halves, w int8s) value { return ops.MatMul(x, ops.Cast[bf16](ops.Lazy(w))) }},
		"transposed":   {2 * m * n, func(x halves, w int8s) value { return ops.MatMul(x, ops.Cast[bf16](ops.Lazy(w).Reshape(n, k).T())) }},
	} {
		dev := standIn(t)
		x, w := tensor.Ones[bf16](dev, m, k), tensor.Ones[int8](dev, k, n)
		before := dev.Memory().InUse
		require.NoError(t, c.f(x, w).Err(), name)
		assert.Equal(t, c.bytes, dev.Memory().Peak-before, name)
		x.Release()
		w.Release()
	}
}

func TestManyRowsShareOneCastOfTheWeights(t *testing.T) {
	dev := standIn(t)
	l := newDenseLayer(dev, 4096, 128, 256)
	apart := launchesApart(dev, func() {
		require.NoError(t, l.fused(func(l *denseLayer) value {
			w := ops.Cast[bf16](l.packed)
			return ops.Add(ops.MatMul(l.x, w), ops.MatMul(l.x.Reshape(2, -1, l.k).Flip(0), w).Reshape(l.m, l.n))
		}).Err())
	})
	assert.Len(t, apart, 1)
}

func TestALazyCastKeepsTheErrorsOfItsInput(t *testing.T) {
	check := func(t *testing.T, dev *device.Device) {
		l := newDenseLayer(dev, 16, 128, 256)
		w := ops.Cast[bf16](ops.Lazy(l.packed))
		l.packed.Release()
		require.ErrorIs(t, ops.MatMul(l.x, w).Err(), tensor.ErrReleased)
	}
	t.Run("stand-in", func(t *testing.T) { check(t, standIn(t)) })
	devicetest.Each(t, check)
}

func TestFaultsFlowThroughAbsorbedWork(t *testing.T) {
	t.Setenv("LAYOUTTENSOR_CUBLAS", "off")
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		l := newDenseLayer(dev, 96, 128, 256)
		bad := func(n int) *tensor.Tensor[int64] { return tensor.Full(dev, int64(n), n) }
		for name, f := range map[string]func(l *denseLayer) value{
			"factor": func(l *denseLayer) value { return ops.Add(ops.MatMul(ops.Take(l.x, bad(l.m), 0), l.w), l.bias) },
			"input":  func(l *denseLayer) value { return ops.Add(l.product(), ops.Take(l.bias, bad(l.n), 0)) },
			"weights": func(l *denseLayer) value {
				return ops.MatMul(l.x, ops.Cast[bf16](ops.Lazy(ops.Take(l.wide, bad(l.k), 0))))
			},
		} {
			require.ErrorIs(t, f(l).Err(), tensor.ErrIndex, name)
			require.ErrorIs(t, l.fused(f).Err(), tensor.ErrIndex, name)
		}
		require.NoError(t, l.fused(neighbours["bias"].f).Err())
		_ = dev.Sync()
	})
}

func TestNeighboursKeepTheirBits(t *testing.T) {
	t.Setenv("LAYOUTTENSOR_CUBLAS", "off")
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		// Edges, a split sum, the largest tiles, and few rows by many weights.
		shapes := [][3]int{{202, 144, 272}, {16, 4096, 256}, {1024, 64, 2304}, {128, 64, 16896}}
		// Thin products: whole, with edges, and split in a cluster and past one.
		shapes = append(shapes, [][3]int{{2, 768, 768}, {4, 67, 2050}, {2, 8192, 1024}, {2, 1 << 15, 64}}...)
		if dev == device.CPU() {
			shapes = [][3]int{{6, 64, 72}}
		}
		// The tests are not parallel ones, which could not set the variable, but they compile side by side.
		var running sync.WaitGroup
		cores := make(chan struct{}, runtime.GOMAXPROCS(0))
		for _, shape := range shapes {
			for name, c := range neighbours {
				cores <- struct{}{}
				running.Go(func() {
					t.Run(fmt.Sprint(name, shape), func(t *testing.T) { keepsBits(t, dev, shape, c.f) })
					<-cores
				})
			}
		}
		running.Wait()
	})
}

func TestABatchOfThinProductsTakesAnEpilogue(t *testing.T) {
	check := func(t *testing.T, dev *device.Device, compare func(plain, fused value)) {
		for _, s := range [][4]int{{3, 1, 520, 72}, {3, 333, 4100, 7}} {
			a, b := tensor.Randn[float32](dev, 1, 2, s[0], s[1], s[2]), tensor.Randn[float32](dev, 2, s[0], s[2], s[3])
			bias, residual := tensor.Randn[float32](dev, 3, 2, 1, 1, s[3]), tensor.Randn[float32](dev, 4, s[0], s[1], s[3])
			layer := func(a floats) halves { return ops.Cast[bf16](ops.Mul(ops.Add(ops.MatMul(a, b), bias), residual)) }
			var fused halves
			assert.Empty(t, launchesApart(dev, func() { fused = ops.Fuse(layer)(a) }), s)
			compare(layer(a), fused)
		}
	}
	t.Run("stand-in", func(t *testing.T) { check(t, standIn(t), func(_, fused value) { require.NoError(t, fused.Err()) }) })
	t.Run("gpu", func(t *testing.T) {
		check(t, withoutCuBLAS(t), func(plain, fused value) { sameBits(t, "float32", plain, fused) })
	})
}

func TestNeighboursKeepTheirBitsOnTheInterpreter(t *testing.T) {
	standIn(t)
	for name, c := range neighbours {
		// The CPU, which runs the single ops here, rounds functions in its own way.
		if name != "GELU" && name != "gate" {
			inParallel(t, name, func(t *testing.T) {
				keepsBits(t, matmul.Interpreted(80), [3]int{20, 64, 80}, c.f)
				keepsBits(t, matmul.Interpreted(90), [3]int{72, 64, 64}, c.f)
			})
		}
	}
}

func TestAnEpilogueRoundsEveryNumberAsTheSingleOpsDo(t *testing.T) {
	dev := withoutCuBLAS(t)
	if devicetest.Capability(t, dev) < 80 {
		t.Skip("needs tile kernels")
	}
	const m, n = 4096, 1024
	// The product is zero. The numbers have every pattern of their top 22 bits, and ties among them.
	patterns := tensor.Arange[uint32](dev, m*n).Reshape(m, n)
	for _, step := range []uint32{1 << 10, 1<<10 + 1} {
		numbers := tensor.Bitcast[float32](ops.MulScalar(patterns, step))
		l := &denseLayer{x: tensor.Zeros[bf16](dev, m, 64), w: tensor.Zeros[bf16](dev, 64, n)}
		sums := func(l *denseLayer) floats { return ops.Sub(numbers, ops.MatMulAs[float32](l.x, l.w)) }
		for name, f := range map[string]func(*denseLayer) value{
			"float32":  func(l *denseLayer) value { return ops.Sigmoid(sums(l)) },
			"bfloat16": func(l *denseLayer) value { return ops.Sigmoid(ops.Cast[bf16](sums(l))) },
			"cast":     func(l *denseLayer) value { return ops.Cast[bf16](sums(l)) },
		} {
			var got value
			require.Empty(t, launchesApart(dev, func() { got = underFuse(f, l, []halves{l.x}, nil) }), name)
			sameBits(t, name, f(l), got)
		}
	}
}

func sameBits(t *testing.T, name string, plain, fused value) {
	want, got := numbersOf(t, plain), numbersOf(t, fused)
	require.Len(t, got, len(want))
	for i, x := range want {
		if math.Float64bits(x) != math.Float64bits(got[i]) && (!math.IsNaN(x) || !math.IsNaN(got[i])) {
			t.Fatalf("%s: element %d is %v, and without Fuse %v", name, i, got[i], x)
		}
	}
}

func numbersOf(t *testing.T, v value) []float64 {
	switch a := v.(type) {
	case halves:
		return widened(t, a)
	case floats:
		return widened(t, a)
	case int8s:
		return widened(t, a)
	case *tensor.Tensor[bool]:
		return widened(t, a)
	}
	return widened(t, v.(*tensor.Tensor[float64]))
}

func widened[T tensor.Element](t *testing.T, a *tensor.Tensor[T]) []float64 {
	return devicetest.Elements(t, ops.Cast[float64](a))
}

func keepsBits(t *testing.T, dev *device.Device, shape [3]int, f func(*denseLayer) value) {
	plain, other := newDenseLayer(dev, shape[0], shape[1], shape[2]), newDenseLayer(dev, shape[0], shape[1], shape[2])
	for _, scale := range []float32{1, -0.3} {
		plain.scale, other.scale = scale, scale
		sameBits(t, fmt.Sprint("scale ", scale), f(plain), other.fused(f))
	}
}
