package cpu

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cpu/blocking"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/internal/ir/scalar"
	"github.com/layouttensor/layouttensor/internal/test/looptest"
)

// manySteps makes an odd number of parts, and a short last one.
const manySteps = 34*blocking.MaxElements + 10

// inColumns returns a task that reduces each column of a matrix whose columns all are xs.
func inColumns(how op.Reduction, xs []float64, columns int) *backend.Reduction {
	matrix := make([]float64, 0, len(xs)*columns)
	for _, x := range xs {
		for range columns {
			matrix = append(matrix, x)
		}
	}
	steps := loop.Axis{Size: len(xs), Strides: looptest.Offsets{loop.In: columns}}
	if how.FindsPosition() {
		steps.Strides[loop.Position] = 1
	}
	return &backend.Reduction{
		Op: how,
		Fold: loop.Fold{
			Kept:    loop.Nest{Axes: []loop.Axis{{Size: columns, Strides: looptest.Offsets{loop.Out: 1, loop.In: 1}}}},
			Reduced: loop.Nest{Axes: []loop.Axis{steps}}, Along: columns == 1,
		},
		Expression: backend.Expression{
			Program: scalar.Program{{Op: op.Input, Kind: dtype.Float64}}, In: [loop.MaxInputs]backend.Operand{hostOperand(matrix)},
		},
	}
}

// commonResult runs a task whose results must all be the same.
func commonResult[T float64 | int64](t *testing.T, task *backend.Reduction) T {
	results := make([]T, task.Fold.Kept.Size())
	task.Out = hostOperand(results)
	c := newQueue()
	require.NoError(t, c.Reduce(task))
	assert.Zero(t, c.memory.Memory().InUse)
	assert.Equal(t, dtype.Bytes(slices.Repeat(results[:1], len(results))), dtype.Bytes(results))
	return results[0]
}

func alongAndAcross(t *testing.T, test func(t *testing.T, columns int)) {
	t.Run("along", func(t *testing.T) { test(t, 1) })
	t.Run("across", func(t *testing.T) { test(t, 9) })
}

func TestVarianceLosesNothingToALargeMean(t *testing.T) {
	alongAndAcross(t, func(t *testing.T, columns int) {
		for _, x := range []float64{0.1, -1e300} {
			assert.Zero(t, commonResult[float64](t, inColumns(op.Var, slices.Repeat([]float64{x}, manySteps), columns)))
		}
		// Counting from 2^52 uses every bit of a float64.
		xs := make([]float64, manySteps)
		for i := range xs {
			xs[i] = 0x1p52 + float64(i)
		}
		want := (float64(manySteps)*manySteps - 1) / 12
		assert.InEpsilon(t, want, commonResult[float64](t, inColumns(op.Var, xs, columns)), 1e-14)
		assert.InEpsilon(t, math.Sqrt(want), commonResult[float64](t, inColumns(op.Std, xs, columns)), 1e-14)
	})
}

func TestExtremesAcrossParts(t *testing.T) {
	alongAndAcross(t, func(t *testing.T, columns int) {
		value := func(how op.Reduction, xs []float64) float64 {
			return commonResult[float64](t, inColumns(how, xs, columns))
		}
		position := func(how op.Reduction, xs []float64) int64 { return commonResult[int64](t, inColumns(how, xs, columns)) }
		xs := make([]float64, manySteps)
		xs[9000] = math.Copysign(0, -1)
		assert.True(t, math.Signbit(value(op.Min, xs)))
		assert.False(t, math.Signbit(value(op.Max, xs)))
		assert.Zero(t, position(op.ArgMin, xs))

		xs[5000], xs[manySteps-1] = 3, 3
		assert.Equal(t, int64(5000), position(op.ArgMax, xs))

		xs[20000], xs[20001], xs[70000] = math.NaN(), math.NaN(), math.NaN()
		assert.True(t, math.IsNaN(value(op.Min, xs)))
		assert.True(t, math.IsNaN(value(op.Max, xs)))
		assert.Equal(t, int64(20000), position(op.ArgMin, xs))
		assert.Equal(t, int64(20000), position(op.ArgMax, xs))
	})
}

func TestTheFirstExtremeGoesByPositionAndNotByMemory(t *testing.T) {
	// Memory is 3 rows of 5000, and the position of (row, column) is 3*(4999-column) + row.
	xs := make([]float64, 3*5000)
	xs[10], xs[4500], xs[5000+4600], xs[2*5000+4600] = 1, 1, 1, 1
	task := inColumns(op.ArgMax, xs, 1)
	task.Fold.Kept.Origins[loop.Position] = 3 * 4999
	task.Fold.Reduced.Axes = []loop.Axis{
		{Size: 5000, Strides: looptest.Offsets{loop.In: 1, loop.Position: -3}},
		{Size: 3, Strides: looptest.Offsets{loop.In: 5000, loop.Position: 1}},
	}
	assert.Equal(t, int64(3*399+1), commonResult[int64](t, task))
}

func TestResultsDoNotDependOnTheCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	xs, random := make([]float64, manySteps), rand.New(rand.NewPCG(1, 2))
	for i := range xs {
		xs[i] = 1 + random.NormFloat64()/1000
	}
	alongAndAcross(t, func(t *testing.T, columns int) {
		for _, how := range []op.Reduction{op.Sum, op.Prod, op.Var} {
			onCores := func(cores int) uint64 {
				runtime.GOMAXPROCS(cores)
				return math.Float64bits(commonResult[float64](t, inColumns(how, xs, columns)))
			}
			assert.Equal(t, onCores(1), onCores(5), how)
		}
	})
}

func TestAComputedSumDoesNotDependOnTheSizeOfItsBuffer(t *testing.T) {
	xs, random, want := make([]float64, manySteps), rand.New(rand.NewPCG(3, 4)), 0.0
	const steps = 3*blocking.MaxElements + 777
	for i := range steps {
		xs[i] = random.NormFloat64()
		want += math.Abs(xs[i] + xs[i])
	}
	within := func(buffer []float64) float64 {
		task := inColumns(op.Sum, xs[:steps], 1)
		task.In[0], task.In[1], task.Fold.Reduced.Axes[0].Strides[loop.In+1] = hostOperand(buffer), hostOperand(buffer), 1
		task.Program = append(task.Program,
			scalar.Node{Op: op.Input, Kind: dtype.Float64, Index: 1}, scalar.Node{Op: op.Add, Kind: dtype.Float64}, scalar.Node{Op: op.Abs, Kind: dtype.Float64})
		task.Program[2].Args[1], task.Program[3].Args[0] = 1, 2
		require.Equal(t, len(buffer) > steps, isLarge(&task.In[0]))
		return commonResult[float64](t, task)
	}
	assert.InEpsilon(t, want, within(xs), 1e-13)
	assert.Equal(t, math.Float64bits(within(xs[:steps])), math.Float64bits(within(xs)))
}

func TestAPanicInAReductionIsAnError(t *testing.T) {
	task := inColumns(op.Sum, make([]float64, manySteps), 1)
	fail := func(_, _, _, _ unsafe.Pointer, _ int) { panic("no") }
	task.Program, task.Maps = append(task.Program, scalar.Node{Op: op.Map, Kind: dtype.Float64}), []*backend.Function{{Loop: fail}}
	task.Out = hostOperand([]float64{0})
	c := newQueue()
	require.ErrorIs(t, c.Reduce(task), fault.ErrPanic)
	assert.Zero(t, c.memory.Memory().InUse)
}
