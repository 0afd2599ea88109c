package ops_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// thinShapes are rows, terms and columns that reach each of the GPU's kernels for a few rows, with
// narrow and wide blocks, and with and without edges, and with split-K in a cluster and past one.
var thinShapes = [][3]int{{1, 768, 96}, {1, 8, 5000}, {1, 20011, 33}, {2, 64, 1040}, {4, 9000, 40}, {5, 47, 257}, {8, 1027, 64}, {11, 200, 100}, {1, 8192, 64}, {3, 40000, 32}}

func TestMatMulOfAFewRowsOrColumns(t *testing.T) {
	dev, report := devicetest.GPU(t), reporter(t)
	t.Setenv(cublasVariable, "off")
	for _, check := range []productCheck{checkProduct[float32], checkProduct[float64], checkProduct[tensor.Float16], checkProduct[tensor.BFloat16]} {
		for _, s := range thinShapes {
			few := matrixViews(s[0], s[1])
			for i, matrix := range matrixViews(s[1], s[2]) {
				report(check(dev, few[i/2], matrix, nil))
				report(check(dev, matrix.permute(1, 0), few[3-i].permute(1, 0), nil))
			}
		}
		report(check(dev, packed(6, 1, 64), packed(6, 100, 64).permute(0, 2, 1), nil))
		report(check(dev, packed(3, 2, 2, 100).flip(0), shifted(1, 2, 100, 65), nil))
	}
}

func TestAFewRowsByInt8(t *testing.T) {
	dev := devicetest.GPU(t)
	t.Setenv(cublasVariable, "off")
	for _, s := range thinShapes {
		for form := range 4 {
			few, matrix := randomBytes(dev, form == 1, 2, s[0], s[1]), randomBytes(dev, form&1 != 0, 2, s[1], s[2])
			if form&2 != 0 {
				few, matrix = few.Slice(tensor.All(), tensor.All(), tensor.From(1)), matrix.Slice(tensor.All(), tensor.From(1), tensor.From(3))
			}
			// Rows from -4 to 4 keep every sum exact in float32.
			few = ops.Eval(ops.Cast[int8](ops.DivScalar(ops.Cast[float32](few), 32)))
			exact := ops.Eval(ops.MatMul(ops.Cast[float64](few), ops.Cast[float64](matrix)))
			requireRounded(t, exact, ops.MatMulAs[int32](few, matrix))
			requireRounded(t, exact, ops.MatMulAs[int32](matrix.MoveAxis(1, 2), few.MoveAxis(1, 2)).MoveAxis(1, 2))
			checkCastMatrix[float32](t, exact, few, matrix)
			checkCastMatrix[tensor.Float16](t, exact, few, matrix)
			checkCastMatrix[tensor.BFloat16](t, exact, few, matrix)
		}
	}
}

func checkCastMatrix[T tensor.Float](t *testing.T, exact *tensor.Tensor[float64], few, matrix *tensor.Tensor[int8]) {
	t.Helper()
	rows := ops.Eval(ops.Cast[T](few))
	onTheRight := ops.Fuse(func(x *tensor.Tensor[T], w *tensor.Tensor[int8]) *tensor.Tensor[T] {
		return ops.MatMul(x, ops.Cast[T](w))
	})
	onTheLeft := ops.Fuse(func(w *tensor.Tensor[int8], x *tensor.Tensor[T]) *tensor.Tensor[T] {
		return ops.MatMul(ops.Cast[T](w), x)
	})
	requireRounded(t, exact, onTheRight(rows, matrix))
	requireRounded(t, exact, onTheLeft(matrix.MoveAxis(1, 2), rows.MoveAxis(1, 2)).MoveAxis(1, 2))
}

func requireRounded[T tensor.Number](t *testing.T, exact *tensor.Tensor[float64], product *tensor.Tensor[T]) {
	t.Helper()
	want, err := ops.Cast[T](exact).ToSlice()
	require.NoError(t, err)
	got, err := product.ToSlice()
	require.NoError(t, err)
	require.Equal(t, want, got, "%s of shape %v", nameOf[T](), exact.Shape())
}

func TestAFewRowsIgnoreNaNsAroundAView(t *testing.T) {
	dev := devicetest.GPU(t)
	t.Setenv(cublasVariable, "off")
	for _, first := range dims(0, 3) {
		const n = 61
		a := tensor.Full(dev, float32(math.NaN()), 72, 72).Slice(tensor.Span(4, 4+n), tensor.Span(first, first+n))
		require.NoError(t, ops.Assign(a, tensor.Scalar[float32](1)))
		for _, rows := range dims(1, 3, 7) {
			few := a.Slice(tensor.Until(rows))
			expect(t, ops.MatMul(few, a), dims(rows, n), n)
			expect(t, ops.MatMul(few, a.T()), dims(rows, n), n)
		}
	}
}
