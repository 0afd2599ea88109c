package ops_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// The CPU computes an op whose values repeat apart. The rest of the program then no longer reads the first inputs.
func TestLargeInputsAfterAnOpWhoseValuesRepeat(t *testing.T) {
	const rows, columns = 512, 4096
	dev := device.CPU()
	row, dense, other := tensor.Rand[float64](dev, 1, columns), tensor.Rand[float64](dev, 2, rows, columns), tensor.Rand[float64](dev, 3, rows, columns)
	for name, last := range map[string]*tensor.Tensor[float64]{"flipped": other.Flip(1), "transposed": other.Reshape(columns, rows).T()} {
		of := func(first *tensor.Tensor[float64]) *tensor.Tensor[float64] {
			return ops.Sub(ops.Mul(ops.Add(first, row.Clone()), dense), last)
		}
		want := of(row)
		assert.True(t, slices.Equal(devicetest.Elements(t, want), devicetest.Elements(t, ops.Eval(of(ops.Lazy(row))))), name)
		assert.InDeltaSlice(t, devicetest.Elements(t, ops.Sum(want, 1)), devicetest.Elements(t, ops.Sum(of(ops.Lazy(row)), 1)), 1e-9, name)
	}

	crossing := dense.Narrow(0, 0, 64).T().BroadcastTo(4, columns, 64)
	assert.True(t, slices.Equal(devicetest.Elements(t, ops.Neg(crossing.Clone())), devicetest.Elements(t, ops.Neg(crossing))))
	crossing = dense.Narrow(0, 0, 64).T().Unsqueeze(1).BroadcastTo(columns, 4, 64)
	assert.True(t, slices.Equal(devicetest.Elements(t, ops.Neg(crossing.Clone())), devicetest.Elements(t, ops.Neg(crossing))))
}
