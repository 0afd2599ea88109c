package ops_test

import (
	"errors"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/explain"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

func checkMap[T, U tensor.Element](a view, f func(T) U) error {
	return checkUnary(device.CPU(), "Map to "+nameOf[U](), a,
		func(t *tensor.Tensor[T]) *tensor.Tensor[U] { return ops.Map(t, f) },
		func(elements []uint64) {
			for i, bits := range elements {
				elements[i] = bitsOf(f(elementOf[T](bits)))
			}
		})
}

func TestRandomViewsMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := drawView(t, 0, limits{})
		require.NoError(t, checkMap(a, func(x int32) int32 { return 3*x + 1 }))
		require.NoError(t, checkMap(a, func(x uint8) float64 { return float64(x) / 255 }))
		require.NoError(t, checkMap(a, func(x celsius) flag { return x > 0 }))
		require.NoError(t, checkMap(a, tensor.Float16.Float32))
	})
}

func TestMapSeesOnlyTheElementsOfTheView(t *testing.T) {
	odd := counting[int](device.CPU(), 200, 200).Slice(tensor.All(), tensor.From(1).Step(2)).T()
	expect(t, ops.Map(odd, func(x int) int { return 1 / (x % 2) }), dims(100, 200), 1)
	expect(t, ops.Map(odd.Slice(tensor.Until(0)), func(int) int { panic("no elements") }), dims(0, 200))
}

func TestMapMayCallOps(t *testing.T) {
	cpu := device.CPU()
	sumBelow := func(n int) int { return ops.Sum(tensor.Arange[int](cpu, n)).At() }
	expect(t, ops.Map(counting[int](cpu, 2, 3).T(), sumBelow), dims(3, 2), 0, 3, 0, 6, 1, 10)
}

func TestMapTurnsAPanicIntoAnError(t *testing.T) {
	cause := errors.New("no such reading")
	// The larger size runs on other goroutines, where a panic would end the program.
	for _, n := range []int{3, 300_000} {
		a := tensor.Arange[int](device.CPU(), n)
		failing := func(fail func()) error {
			return ops.Map(a, func(x int) int {
				if x == n-1 {
					fail()
				}
				return x
			}).Err()
		}
		err := failing(func() { panic("out of cheese") })
		require.ErrorIs(t, err, tensor.ErrPanic)
		require.ErrorContains(t, err, "out of cheese")
		require.ErrorContains(t, err, "map_test.go:")

		err = failing(func() { panic(cause) })
		require.ErrorIs(t, err, tensor.ErrPanic)
		require.ErrorIs(t, err, cause)

		var runtimeError runtime.Error
		require.ErrorAs(t, failing(func() { _ = dims()[n] }), &runtimeError)
		expect(t, ops.Map(a, func(int) bool { return true }), dims(n), 1)
	}
}

func TestMapWithoutAFunctionIsAnError(t *testing.T) {
	a := tensor.Ones[int](device.CPU(), 2)
	err := ops.Map[int, int](a, nil).Err()
	require.ErrorIs(t, err, tensor.ErrNil)
	require.ErrorContains(t, err, "Map of (2)")
	assert.ErrorIs(t, ops.Map[int, int](a.Reshape(3), nil).Err(), tensor.ErrShape, "the earlier error wins")
}

func TestMapOnAGPUNeedsACompiledFunction(t *testing.T) {
	err := ops.Map(tensor.Ones[int](explain.GPU(), 2), func(int) int { panic("fell back to the CPU") }).Err()
	require.ErrorIs(t, err, tensor.ErrNotCompiled)
	assert.ErrorContains(t, err, "go generate")
}

func TestMapReportsAFunctionThatEndsItsGoroutine(t *testing.T) {
	exit := func(x float32) float32 {
		runtime.Goexit()
		return x
	}
	for _, size := range []int{1, 1 << 22} {
		a := tensor.Ones[float32](device.CPU(), size)
		require.ErrorIs(t, ops.Map(a, exit).Err(), tensor.ErrPanic)
		require.ErrorIs(t, ops.Sum(ops.Map(ops.Lazy(a), exit)).Err(), tensor.ErrPanic)
	}
}
