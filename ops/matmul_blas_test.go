package ops_test

import (
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// watchedBLAS reports each product's sizes before it computes it.
type watchedBLAS struct {
	gonum.Implementation
	watch func(m, n, k int)
}

func (w watchedBLAS) Sgemm(tA, tB blas.Transpose, m, n, k int, alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, c []float32, ldc int) {
	w.watch(m, n, k)
	w.Implementation.Sgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
}

func (w watchedBLAS) Dgemm(tA, tB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	w.watch(m, n, k)
	w.Implementation.Dgemm(tA, tB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
}

// swappedBLAS computes Cᵀ = Bᵀ Aᵀ, so it skips the zeros of B as a column-major BLAS may.
type swappedBLAS struct{ gonum.Implementation }

func (s swappedBLAS) Dgemm(tA, tB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	transposed := make([]float64, n*m)
	s.Implementation.Dgemm(blas.NoTrans+blas.Trans-tB, blas.NoTrans+blas.Trans-tA, n, m, k, alpha, b, ldb, a, lda, beta, transposed, m)
	for i, x := range transposed {
		c[i%m*ldc+i/m] = x
	}
}

func useBLAS(t *testing.T, plugged blas.Float64) {
	was32, was64 := blas32.Implementation(), blas64.Implementation()
	t.Cleanup(func() { blas32.Use(was32); blas64.Use(was64) })
	blas32.Use(plugged.(blas.Float32))
	blas64.Use(plugged)
}

func TestMatMulCallsThePluggedInBLAS(t *testing.T) {
	var calls [][3]int
	useBLAS(t, watchedBLAS{watch: func(m, n, k int) { calls = append(calls, [3]int{m, n, k}) }})
	dev := device.CPU()
	require.NoError(t, checkProduct[float64](dev, packed(7, 2, 3), packed(3, 4), nil))
	require.NoError(t, checkProduct[float32](dev, packed(2, 3), packed(3, 5), nil))
	require.NoError(t, checkProduct[tensor.Float16](dev, packed(2, 3), packed(3, 6), nil))
	weights := ops.Cast[tensor.Float16](ops.Lazy(tensor.Full[int8](dev, -128, 3, 7)))
	expect(t, ops.MatMulAs[float32](tensor.Ones[tensor.Float16](dev, 2, 3), weights), dims(2, 7), slices.Repeat([]float64{-384}, 14)...)
	expect(t, ops.MatMulAs[int32](tensor.Ones[int8](dev, 3), tensor.Ones[int8](dev, 3, 1)), dims(1), 3)
	assert.Equal(t, [][3]int{{14, 4, 3}, {2, 5, 3}, {2, 6, 3}, {2, 7, 3}}, calls)
}

func TestMatMulGivesThePluggedInBLASOnlyShortSums(t *testing.T) {
	useBLAS(t, watchedBLAS{watch: func(_, _, k int) { assert.LessOrEqual(t, k, 2048) }})
	for _, c := range [][2]view{{packed(3, 2049), packed(2049, 2)}, {packed(2, 1, 140001), packed(2, 140001, 2)}} {
		require.NoError(t, checkProduct[float32](device.CPU(), c[0], c[1], nil))
	}
}

func TestMatMulKeepsNaNWhicheverZerosTheBLASSkips(t *testing.T) {
	useBLAS(t, swappedBLAS{})
	a := tensor.FromSlice(device.CPU(), []float64{math.Inf(1), 1, 2, 3}, 2, 2)
	b := tensor.FromSlice(device.CPU(), []float64{0, 1, 1, 1}, 2, 2)
	expect(t, ops.MatMul(a, b.T()), dims(2, 2), math.NaN(), math.Inf(1), 3, 5)
	useBLAS(t, watchedBLAS{watch: func(int, int, int) {}})
	expect(t, ops.MatMul(b, a), dims(2, 2), math.NaN(), 3, math.Inf(1), 4)
}

func TestMatMulTurnsAPanicInTheBLASIntoAnError(t *testing.T) {
	cause := errors.New("broken BLAS")
	var broken atomic.Bool
	useBLAS(t, watchedBLAS{watch: func(int, int, int) {
		if broken.Load() {
			panic(cause)
		}
	}})
	dev := device.CPU()
	for _, shape := range [][]int{{2, 2}, {130, 130}, {9000, 2, 2}, {2, 200000}} {
		a := tensor.Ones[float64](dev, shape...)
		before := dev.Memory().InUse
		broken.Store(true)
		err := ops.MatMul(a, a.T()).Err()
		require.ErrorIs(t, err, tensor.ErrPanic)
		require.ErrorIs(t, err, cause)
		assert.LessOrEqual(t, dev.Memory().InUse, before)
		broken.Store(false)
		product := ops.MatMul(a, a.T())
		expect(t, product, product.Shape(), float64(a.Dim(-1)))
	}
}
