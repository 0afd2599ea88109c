package cuda_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

func TestACuBLASThatIsNamedMustLoad(t *testing.T) {
	dev := newFakeCard(mebibyte).device(t)
	a := tensor.Ones[float32](dev, 4, 4)
	missing := filepath.Join(t.TempDir(), "missing")
	t.Setenv("LAYOUTTENSOR_CUBLAS", missing)
	err := ops.MatMul(a, a).Err()
	require.ErrorIs(t, err, device.ErrUnavailable)
	require.ErrorContains(t, err, "LAYOUTTENSOR_CUBLAS")
	require.ErrorContains(t, err, "missing")

	t.Setenv("LAYOUTTENSOR_CUBLAS", "off")
	require.NoError(t, ops.MatMul(a, a).Err())
}

func TestALongProductFreesItsPartialResults(t *testing.T) {
	t.Setenv("LAYOUTTENSOR_CUBLAS", "off")
	dev := newFakeCard(8 * mebibyte).device(t)
	a := tensor.Zeros[tensor.Float16](dev, mebibyte)
	var kernels []string
	defer dev.Trace(func(l device.Launch) { kernels = append(kernels, l.Kernel) })()
	ops.MatMul(a, a).Release()
	assert.Equal(t, []string{"matmul_along_float16", "matmul_along_partials_float16"}, kernels)
	a.Release()
	assert.Zero(t, dev.Memory().InUse)
}

func TestTheAssemblerAcceptsThinProducts(t *testing.T) {
	t.Setenv("LAYOUTTENSOR_CUBLAS", "off")
	type halves = *tensor.Tensor[tensor.BFloat16]
	gated := ops.Fuse(func(x, w halves, gate *tensor.Tensor[float64]) *tensor.Tensor[bool] {
		return ops.Less(ops.MulScalar(ops.Cast[float64](ops.Sigmoid(ops.MatMul(x, w))), 3), gate)
	})
	for _, capability := range []int{75, 90} {
		card := newFakeCard(1 << 30)
		card.card.Major, card.card.Minor = capability/10, capability%10
		dev := card.device(t)
		for _, size := range [][2]int{{64, 64}, {4099, 256}, {1 << 16, 32}} {
			x, w := tensor.Zeros[tensor.BFloat16](dev, 1, size[0]), tensor.Zeros[tensor.BFloat16](dev, size[0], size[1])
			require.NoError(t, ops.MatMul(x, w.Reshape(size[1], size[0]).T()).Err())
			require.NoError(t, gated(x, w, tensor.Zeros[float64](dev, size[1])).Err())
		}
		assemble(t, capability, card.fused)
	}
}

func TestAThinProductStartsEarlyOnlyIfNothingMayWriteItsMatrix(t *testing.T) {
	t.Setenv("LAYOUTTENSOR_CUBLAS", "off")
	card := newFakeCard(1 << 30)
	card.card.Major = 9
	dev := card.device(t)
	x, w := tensor.Zeros[float32](dev, 1, 64), tensor.Zeros[float32](dev, 64, 64)
	for name, c := range map[string]struct {
		early int
		f     func(x, w matrix) matrix
	}{
		"after the first launch of its call": {1, func(x, w matrix) matrix { return ops.MatMul(ops.Abs(x), w) }},
		"first in its call":                  {0, ops.MatMul[float32]},
		// Here the group alone starts early.
		"of a temporary": {1, func(x, w matrix) matrix { return ops.MatMul(x, ops.Abs(w)) }},
		"after a write": {1, func(x, w matrix) matrix {
			require.NoError(t, ops.Assign(w, ops.Abs(w)))
			return ops.MatMul(x, w)
		}},
	} {
		card.early.Store(0)
		require.NoError(t, ops.Fuse(c.f)(x, w).Err())
		assert.EqualValues(t, c.early, card.early.Load(), name)
	}
}
