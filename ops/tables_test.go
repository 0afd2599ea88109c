package ops_test

import (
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

func TestEveryInstructionSetGivesTheSameResults(t *testing.T) {
	// Whole numbers keep sums exact in any order.
	programs := map[string]func(a, b floatTensor) floatTensor{
		"arithmetic": func(a, b floatTensor) floatTensor { return ops.Sqrt(ops.Div(a, ops.AddScalar(b.T(), 3))) },
		"lazy": func(a, b floatTensor) floatTensor {
			return ops.Sum(ops.Tril(ops.Mul(ops.Lazy(a), b.Flip(0).T()), 1), 0)
		},
		"halves": func(a, _ floatTensor) floatTensor {
			return ops.Cast[float32](ops.Neg(ops.Cast[tensor.BFloat16](ops.Sqrt(a))))
		},
		"max":     func(a, _ floatTensor) floatTensor { return ops.Max(a, 1) },
		"scan":    func(a, _ floatTensor) floatTensor { return ops.CumSum(ops.Concat(0, a, a, a, a), 0) },
		"product": ops.MatMul[float32],
		"scatter": func(a, b floatTensor) floatTensor {
			return ops.ScatterAdd(a, ops.Cast[int64](b.Select(0, 0)), ops.Take(a, ops.Cast[int64](b.Select(0, 1)), 0), 0)
		},
	}
	for name, program := range programs {
		var want []float32
		for _, table := range inner.Tables() {
			dev := (*device.Device)(cpu.New(table.Name, table))
			whole := func(seed uint64, shape ...int) floatTensor {
				return ops.Floor(ops.MulScalar(tensor.Rand[float32](dev, seed, shape...), 20))
			}
			got := devicetest.Elements(t, program(whole(1, 67, 131), whole(2, 131, 67)))
			require.NotEmpty(t, got)
			if want == nil {
				want = got
			}
			assert.Equal(t, want, got, "%s with %s", name, table.Name)
		}
	}
}

func TestVectorInstructionSetsRoundAlike(t *testing.T) {
	tables := inner.Tables()
	if tables = tables[:len(tables)-1]; len(tables) < 2 {
		t.Skip("needs two sets of vector instructions")
	}
	programs := map[string]func(a *tensor.Tensor[float64], axis int) *tensor.Tensor[float64]{
		"sum": func(a *tensor.Tensor[float64], axis int) *tensor.Tensor[float64] { return ops.Sum(a, axis) },
		"var": func(a *tensor.Tensor[float64], axis int) *tensor.Tensor[float64] {
			return ops.Var(ops.Tanh(ops.Lazy(a)), axis)
		},
		"scan":    ops.CumSum[float64],
		"softmax": ops.Softmax[float64],
		"float32": func(a *tensor.Tensor[float64], axis int) *tensor.Tensor[float64] {
			return ops.Cast[float64](ops.CumSum(ops.Softmax(ops.Cast[float32](a), axis), axis))
		},
	}
	results := func(table *inner.Table, name string) (all [][]float64) {
		dev := (*device.Device)(cpu.New(table.Name, table))
		for _, columns := range []int{3, 5, 12, 45, 700} {
			for axis := range 2 {
				all = append(all, devicetest.Elements(t, programs[name](tensor.Randn[float64](dev, 1, 37, columns), axis)))
			}
		}
		return all
	}
	for name := range programs {
		for _, table := range tables[1:] {
			assert.Equal(t, results(tables[0], name), results(table, name), "%s with %s", name, table.Name)
		}
	}
}
