package ops_test

import (
	"fmt"
	"math/bits"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/devicetest"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

func thisLine() string {
	_, _, line, _ := runtime.Caller(1)
	return fmt.Sprintf("errors_test.go:%d:", line)
}

func TestErrorsNameTheOpTheShapesAndTheLine(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		matrix, vector, single := tensor.Ones[float32](dev, 2, 3), tensor.Ones[float32](dev, 4), tensor.Ones[float32](dev)
		for _, c := range []struct {
			err, sentinel error
			start, line   string
		}{
			{ops.Add(matrix, vector).Err(), tensor.ErrShape, "Add of (2,3) and (4)", thisLine()},
			{ops.Pow(matrix.T(), matrix).Err(), tensor.ErrShape, "Pow of (3,2) and (2,3)", thisLine()},
			{ops.Tril(vector, 0).Err(), tensor.ErrShape, "Tril of (4)", thisLine()},
			{ops.Triu(single, 0).Err(), tensor.ErrShape, "Triu of ()", thisLine()},
			{ops.Sum(matrix, 2).Err(), tensor.ErrAxis, "Sum of (2,3)", thisLine()},
			{ops.Sum(single, 0).Err(), tensor.ErrAxis, "Sum of ()", thisLine()},
			{ops.Mean(matrix, -3).Err(), tensor.ErrAxis, "Mean of (2,3)", thisLine()},
			{ops.Mean(matrix, 1, -1).Err(), tensor.ErrAxis, "Mean of (2,3)", thisLine()},
			{ops.Assign(matrix, vector), tensor.ErrShape, "Assign of (2,3) and (4)", thisLine()},
			{ops.Assign(single, vector), tensor.ErrShape, "Assign of () and (4)", thisLine()},
			{ops.Assign(vector.BroadcastTo(2, 4), vector), tensor.ErrLayout, "Assign of (2,4) and (4)", thisLine()},
		} {
			t.Run(c.start, func(t *testing.T) {
				require.ErrorIs(t, c.err, c.sentinel)
				assert.ErrorContains(t, c.err, c.start+" at "+c.line)
			})
		}
	})
}

// everyCall passes x to each op, in each place, with good for the other operand.
func everyCall(x, good *tensor.Tensor[float32]) map[string][]error {
	calls := map[string][]error{
		"AddScalar": {ops.AddScalar(x, 1).Err()},
		"MulScalar": {ops.MulScalar(x, 1).Err()},
		"Cast":      {ops.Cast[int](x).Err()},
		"Map":       {ops.Map(x, func(v float32) bool { return v > 0 }).Err()},
		"Tril":      {ops.Tril(x, 0).Err()},
		"Triu":      {ops.Triu(x, 0).Err()},
		"Sum":       {ops.Sum(x).Err(), ops.Sum(x, 0).Err()},
		"Mean":      {ops.Mean(x).Err(), ops.Mean(x, 0).Err()},
		"Assign":    {ops.Assign(x, good), ops.Assign(good, x)},
	}
	for _, family := range []map[string]unaryOp[float32]{transcendentals[float32](), {
		"Neg": ops.Neg[float32], "Abs": ops.Abs[float32], "Sqrt": ops.Sqrt[float32],
		"Floor": ops.Floor[float32], "Ceil": ops.Ceil[float32], "Round": ops.Round[float32],
	}} {
		for name, op := range family {
			calls[name] = []error{op(x).Err()}
		}
	}
	for name, op := range map[string]binaryOp[float32]{
		"Add": ops.Add[float32], "Sub": ops.Sub[float32], "Mul": ops.Mul[float32], "Div": ops.Div[float32],
		"Rem": ops.Rem[float32], "Pow": ops.Pow[float32], "Minimum": ops.Minimum[float32], "Maximum": ops.Maximum[float32],
	} {
		calls[name] = []error{op(x, good).Err(), op(good, x).Err()}
	}
	return calls
}

func TestEveryOpRefusesATensorThatCannotBeUsed(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		good, released := tensor.Ones[float32](dev, 2, 2), tensor.Ones[float32](dev, 2, 2)
		dangling := released.T()
		released.Release()
		for x, sentinel := range map[*tensor.Tensor[float32]]error{
			nil: tensor.ErrNil, new(tensor.Tensor[float32]): tensor.ErrNil, released: tensor.ErrReleased, dangling: tensor.ErrReleased,
		} {
			for name, errs := range everyCall(x, good) {
				for _, err := range errs {
					require.ErrorIs(t, err, sentinel, name)
					assert.Regexp(t, "^"+name+" .*errors_test.go:", err.Error())
				}
			}
		}
		expect(t, good, dims(2, 2), 1)
	})
}

func TestEveryOpPassesAnErrorOnUnchanged(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		good := tensor.Ones[float32](dev, 2, 2)
		failed := ops.Sum(good, 5)
		require.ErrorIs(t, failed.Err(), tensor.ErrAxis)
		for name, errs := range everyCall(failed, good) {
			for _, err := range errs {
				assert.Equal(t, failed.Err(), err, name)
			}
		}
		assert.Equal(t, failed.Err(), ops.Add(failed, good.Reshape(3)).Err(), "the first operand's error wins")

		chain := ops.Mean(ops.Tril(ops.AddScalar(failed, 1).T(), 0))
		_, err := chain.Item()
		assert.Equal(t, failed.Err(), err)
		_, err = chain.ToSlice()
		assert.Equal(t, failed.Err(), err)
	})
}

func TestAResultTooLargeToHoldIsAnError(t *testing.T) {
	if bits.UintSize < 64 {
		t.Skip("these sizes overflow int")
	}
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		one := tensor.Ones[float64](dev)
		outer := func(log int) error { return ops.Add(one.BroadcastTo(1<<log, 1), one.BroadcastTo(1<<log)).Err() }
		require.ErrorIs(t, outer(24), tensor.ErrOutOfMemory)
		require.ErrorIs(t, outer(31), tensor.ErrOutOfMemory, "the bytes overflow")
		require.ErrorIs(t, outer(32), tensor.ErrShape, "the elements overflow")
		expect(t, ops.Add(one, one), nil, 2)
	})
}
