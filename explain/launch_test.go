package explain_test

import (
	"cmp"
	"errors"
	"strings"
	"testing"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cuda"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/kernels"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/explain"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

func everyLaunch(t *testing.T, dev *device.Device) []explain.Launch {
	t.Helper()
	launches, err := explain.Launches(dev, func() error { return runEveryKernel(t, dev) })
	require.NoError(t, err)
	return launches
}

func TestStandInPlansAsAnH100Does(t *testing.T) {
	card, standIn := devicetest.GPU(t), explain.GPU()
	if card.Properties().Processors != standIn.Properties().Processors {
		t.Skip("needs a GPU with as many multiprocessors as the stand-in")
	}
	assert.Equal(t, everyLaunch(t, standIn), everyLaunch(t, card))
}

func TestEveryKernelIsExplained(t *testing.T) {
	kernels := map[string]bool{}
	for _, l := range everyLaunch(t, explain.GPU()) {
		family, _, _ := strings.Cut(l.Kernel, "_"+l.Traversal)
		kernels[family+" "+l.Traversal] = true
		require.NotEmpty(t, l.Operands, l)
		for _, o := range l.Operands {
			assert.Len(t, o.Strides, len(l.Axes), l)
			assert.Positive(t, o.Bytes, l)
			assert.Contains(t, []int{1, 2, 4, 8, 16}, o.VectorBytes, l)
			assert.True(t, o.Sectors.Fewest >= 1 && o.Sectors.Fewest <= o.Sectors.Actual && o.Sectors.Actual <= 32, l)
		}
	}
	for _, kernel := range []string{
		"binary rows", "binary short", "binary tiles", "fused_elementwise tiles", "sum along", "sum small", "sum across", "fused_sum along",
		"scan along", "scan tiles", "softmax along", "softmax tiles", "take rows", "take short", "take tiles", "sort flat", "scatter rows",
		"matmul tiles", "matmul along", "fused_matvec along", "fused_matvec across", "generate flat",
	} {
		assert.Contains(t, kernels, kernel)
	}
}

func TestLaunchesFollowTheLayouts(t *testing.T) {
	const n, whole = 4096, 4 * 4096 * 4096
	gpu := explain.GPU()
	a, b := tensor.Zeros[float32](gpu, n, n), tensor.Zeros[float32](gpu, n, n)
	dense := explain.Cost{Actual: 16, Fewest: 16}
	for name, c := range map[string]struct {
		run       func() matrix
		traversal string
		axes      []int
		bytes     int
		// last is the last input.
		last explain.Operand
	}{
		"merged axes": {func() matrix { return ops.Add(a, b) }, "rows", []int{n * n}, 3 * whole, explain.Operand{"input 2", []int{1}, whole, 16, dense}},
		"a scalar":    {func() matrix { return ops.AddScalar(a, 1) }, "rows", []int{n * n}, 2 * whole, explain.Operand{"input 1", []int{1}, whole, 16, dense}},
		"transposed":  {func() matrix { return ops.Add(a, b.T()) }, "tiles", []int{n, n}, 3 * whole, explain.Operand{"input 2", []int{n, 1}, whole, 16, dense}},
		"a column": {
			func() matrix { return ops.Add(a, b.Slice(tensor.All(), tensor.Until(1))) }, "rows", []int{n, n}, 2*whole + 4*n,
			explain.Operand{"input 2", []int{0, n}, 4 * n, 4, explain.Cost{Actual: 1, Fewest: 1}},
		},
		"gaps": {
			func() matrix { return a.Slice(tensor.All(), tensor.All().Step(2)).Clone() }, "rows", []int{n * n / 2}, whole,
			explain.Operand{"input 1", []int{2}, whole / 2, 4, explain.Cost{Actual: 32, Fewest: 4}},
		},
		"row sums":  {func() matrix { return ops.Sum(a, 1) }, "along", []int{n, n}, whole + 4*n, explain.Operand{"input 1", []int{1, n}, whole, 16, dense}},
		"a softmax": {func() matrix { return ops.Softmax(a, 1) }, "along", []int{n, n}, 2 * whole, explain.Operand{"input 1", []int{1, n}, whole, 16, dense}},
		"a product": {
			func() matrix { return ops.MatMul(a, b) }, "tiles", []int{n, n, n}, 3 * whole, explain.Operand{"input 2", []int{1, 0, n}, whole, 16, dense},
		},
	} {
		launches, err := explain.Launches(gpu, func() error { return c.run().Err() })
		require.NoError(t, err, name)
		require.Len(t, launches, 1, name)
		l := launches[0]
		assert.Equal(t, c.traversal, l.Traversal, name)
		assert.Equal(t, c.axes, l.Axes, name)
		assert.Equal(t, c.bytes, l.Bytes, name)
		assert.Equal(t, c.last, l.Operands[len(l.Operands)-2], name)
	}
}

func TestATriangleNeedsHalfOfItsInput(t *testing.T) {
	gpu := explain.GPU()
	for _, n := range []int{5, 200, 16384} {
		a := tensor.Zeros[float32](gpu, n, n)
		launches, err := explain.Launches(gpu, func() error { return ops.Eval(ops.Add(ops.Tril(ops.Lazy(a), 0), a.T())).Err() })
		require.NoError(t, err)
		assert.InDelta(t, 4*n*(n+1)/2, launches[0].Operands[0].Bytes, float64(4*n*(n/1000)*10), n)
		assert.Equal(t, 4*n*n, launches[0].Operands[1].Bytes, n)
	}
}

func TestBytesCountWhatIsThere(t *testing.T) {
	gpu := explain.GPU()
	windows, repeated := tensor.New[float32](gpu, parse(t, "(4096,64):(1,1)")), tensor.Zeros[float32](gpu, 99).BroadcastTo(99, 99)
	empty, indices := tensor.Zeros[float32](gpu, 0), tensor.Zeros[int64](gpu, 2)
	launches, err := explain.Launches(gpu, func() error {
		return errors.Join(ops.Sum(windows, 1).Err(), ops.Tril(repeated, -99).Err(), ops.Take(empty, indices, 0).Err())
	})
	require.NoError(t, err)
	assert.Equal(t, 4*(4096+63), launches[0].Operands[0].Bytes)
	assert.Zero(t, launches[1].Operands[0].Bytes)
	checked := launches[len(launches)-1].Operands
	require.Len(t, checked, 1, "a take from nothing reads only its indices")
	assert.Equal(t, 2*8, checked[0].Bytes)
}

func TestLaunchesAndErrorsBearTheNamesThatTheUserKnows(t *testing.T) {
	gpu := explain.GPU()
	a := tensor.Zeros[float32](gpu, 1024, 1024)
	launches, err := explain.Launches(gpu, func() error { return ops.Concat(0, ops.Sub(tensor.Scalar[float32](1), a)).Err() })
	require.NoError(t, err)
	assert.Equal(t, "input 2", launches[0].Operands[0].Name)
	assert.Equal(t, "Concat", launches[1].Op)

	defer func() { assert.Regexp(t, `^Elements of \(1024,1024\) at launch_test.go:\d+: wrong device`, recover()) }()
	for range a.Elements() {
		t.Error("a stand-in gave an element")
	}
}

func TestStandInChecksAsACardDoesAndHasNoElements(t *testing.T) {
	gpu := explain.GPU()
	a := tensor.FromSlice(gpu, []float32{1, 2, 3})
	_, err := ops.Sum(a).Item()
	require.ErrorIs(t, err, tensor.ErrDevice)
	require.ErrorContains(t, err, "no elements to read")
	require.ErrorIs(t, a.To(device.CPU()).Err(), tensor.ErrDevice)
	require.ErrorIs(t, tensor.Zeros[float32](gpu, 1<<20, 1<<20).Err(), device.ErrOutOfMemory)
	require.ErrorIs(t, ops.Add(a, tensor.Zeros[float32](explain.GPU(), 3)).Err(), tensor.ErrDevice)

	// Past 32-bit indices, one op is several launches.
	huge := tensor.Zeros[uint8](gpu, 1<<33)
	launches, err := explain.Launches(gpu, func() error { return ops.Neg(huge).Err() })
	require.NoError(t, err)
	bytes := 0
	for _, l := range launches {
		bytes += l.Bytes
	}
	assert.Greater(t, len(launches), 1)
	assert.Equal(t, 1<<34, bytes)
}

func TestLaunchesReportsErrors(t *testing.T) {
	gpu, failure := explain.GPU(), errors.New("failure")
	launches, err := explain.Launches(gpu, func() error {
		tensor.Ones[int8](gpu, 3)
		return failure
	})
	assert.Len(t, launches, 1)
	require.ErrorIs(t, err, failure)

	for sentinel, dev := range map[error]*device.Device{tensor.ErrDevice: device.CPU(), tensor.ErrNil: nil} {
		_, err = explain.Launches(dev, func() error { return failure })
		require.ErrorIs(t, err, sentinel)
	}
	_, err = explain.Launches(gpu, nil)
	require.ErrorIs(t, err, tensor.ErrNil)
}

func TestAKernelWithoutAModelSaysSo(t *testing.T) {
	gpu := explain.GPU()
	launches, err := explain.Launches(gpu, func() error {
		plan := launch.Plan{Kernel: kernels.Kernel{Family: kernels.Generate, Traversal: kernels.Flat}, Grid: 2, Block: [2]int{32, 1}}
		return cmp.Or(
			tensor.Zeros[float32](gpu, 4).Err(),
			(*backend.Device)(gpu).Info().Queue.Run(unmodelled{plan}))
	})
	require.NoError(t, err)
	require.Len(t, launches, 2)
	assert.True(t, launches[0].Modelled)
	assert.Equal(t, "New: kernel generate_flat, grid (2,1,1), block (32,1,1)\n  its memory traffic is not modelled", launches[1].String())
}

type unmodelled struct{ plan launch.Plan }

func (unmodelled) Task() backend.Task { return backend.Task{} }

func (u unmodelled) OnGPU(q *cuda.Queue) error {
	return cuda.Enqueue(q, "New", u.plan, new(kernels.Generation), nil)
}
