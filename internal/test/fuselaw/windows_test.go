package fuselaw

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/nn"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

type matrix = *tensor.Tensor[float32]

const windowRows, windowColumns = 40, 6

// moving has functions of a window that starts at a row.
var moving = map[string]func(x matrix, row int) (matrix, error){
	"reversed": func(x matrix, row int) (matrix, error) {
		window := x.Narrow(0, row, row+3)
		return ops.Sum(ops.Mul(window.Flip(0), ops.Roll(window, 1, 1)), 0), nil
	},
	// The loop gets a twin, which a product reads.
	"stencil": func(x matrix, row int) (sum matrix, err error) {
		window := x.Narrow(0, row, row+8)
		sum = tensor.ZerosLike(window.Narrow(0, 0, 2))
		for range 9 {
			err = errors.Join(err, ops.Assign(window.Narrow(0, 1, 8), ops.Neg(window.Narrow(0, 0, 7))))
			sum = ops.Add(sum, ops.MatMul(window.Narrow(0, 0, 2), window.Narrow(0, 2, 8)))
		}
		return sum, err
	},
	"cache": func(x matrix, row int) (matrix, error) {
		seen, newest := x.Narrow(0, 0, row+1).Unsqueeze(0), x.Narrow(0, row, row+1)
		before := nn.Attention(newest.Unsqueeze(0), seen, seen, nn.AttentionOptions{})
		err := ops.Assign(newest, ops.Neg(newest))
		return ops.Sub(before, nn.Attention(newest.Unsqueeze(0), seen, seen, nn.AttentionOptions{})), err
	},
}

// A planCounter counts the plans that are made.
type planCounter struct {
	backend.Backend
	plans int
}

func (c *planCounter) Prepare(groups []*backend.Group) ([]backend.Pass, error) {
	c.plans++
	return c.Backend.Prepare(groups)
}

func TestAWindowThatMovesKeepsItsPlans(t *testing.T) {
	try := func(t *testing.T, dev *device.Device, f func(matrix, int) (matrix, error)) {
		fresh := func() matrix {
			return tensor.FromSlice(dev, wholeNumbers(windowRows*windowColumns, 1, -2, 2), windowRows, windowColumns)
		}
		plain, fused := fresh(), fresh()
		for row := range windowRows - 8 {
			want, wantErr := f(plain, row)
			got, err := ops.Fuse(f)(fused, row)
			require.NoError(t, errors.Join(wantErr, err))
			require.Equal(t, devicetest.Elements(t, want), devicetest.Elements(t, got), "row %d", row)
			require.Equal(t, devicetest.Elements(t, plain), devicetest.Elements(t, fused), "row %d", row)
		}
	}
	for name, f := range moving {
		t.Run(name, func(t *testing.T) {
			devicetest.Each(t, func(t *testing.T, dev *device.Device) { try(t, dev, f) })
			dev := devicetest.Queued()
			info := (*backend.Device)(dev).Info()
			counter := &planCounter{Backend: info.Backend}
			info.Backend = counter
			try(t, dev, f)
			assert.Equal(t, 2, counter.plans, "a row starts at 0 or at 8 of 16 bytes")
		})
	}
}

func TestAWindowThatMovesHasTheFaultsOfItsOwnRows(t *testing.T) {
	dev, rows := devicetest.Queued(), func(x matrix, first, end int) matrix { return x.Narrow(0, first, end) }
	for row := range 6 {
		x := tensor.Zeros[float32](dev, 8, 4)
		bad := ops.Take(x, tensor.FromSlice(dev, []int64{99}), 0)
		require.NoError(t, ops.Assign(rows(x, 3, 4), bad))
		read, attended := ops.Fuse(func(x matrix) (read, attended matrix) {
			seen := rows(x, row, row+2).Unsqueeze(0)
			nn.Attention(seen, seen, seen, nn.AttentionOptions{}) // which nothing uses
			return ops.Neg(rows(x, row, row+2)), nn.Attention(seen, seen, seen, nn.AttentionOptions{})
		})(x)
		assert.Equal(t, row == 2 || row == 3, read.Err() != nil, row)
		assert.Equal(t, row == 2 || row == 3, attended.Err() != nil, row)

		y := tensor.Zeros[float32](dev, 8, 4)
		require.NoError(t, ops.Fuse(func(y matrix, index *tensor.Tensor[int64]) error {
			return ops.Assign(rows(y, row, row+1), ops.Take(rows(y, row, row+2), index, 0))
		})(y, tensor.FromSlice(dev, []int64{99})))
		for other := range 8 {
			assert.Equal(t, other == row, rows(y, other, other+1).Err() != nil, "%d of %d", other, row)
		}
		_ = dev.Sync() // which gives the faults that no read has
	}
}

func TestTheTwinOfAWindowIsNoLargerFarIntoATensor(t *testing.T) {
	const rows = 1 << 16
	dev := devicetest.Queued()
	x := tensor.Zeros[float32](dev, rows, windowColumns)
	require.NoError(t, dev.SetMemoryLimit(dev.Memory().InUse*3/2))
	for _, f := range []func(matrix, int) (matrix, error){moving["stencil"], ops.Fuse(moving["stencil"])} {
		sum, err := f(x, rows-8)
		require.NoError(t, errors.Join(err, sum.Err(), x.Err()))
	}
}

func TestACallThatReadsATwinHasTheFaultsOfItsOwnRows(t *testing.T) {
	dev := devicetest.Queued()
	for spoilt := range 16 {
		x := tensor.Zeros[float32](dev, 16, 4)
		require.NoError(t, ops.Assign(x.Narrow(0, spoilt, spoilt+1), ops.Take(x, tensor.FromSlice(dev, []int64{99}), 0)))
		products := ops.Fuse(func(x matrix) (products []matrix) {
			for range 9 {
				require.NoError(t, ops.Assign(x.Narrow(0, 9, 14), x.Narrow(0, 8, 13)))
				products = append(products, ops.MatMul(x.Narrow(0, 14, 15), x.Narrow(0, 9, 10).T()))
			}
			return products
		})(x)
		for turn, product := range products {
			assert.Equal(t, spoilt >= 8 && spoilt < 13 || spoilt == 14, product.Err() != nil, "row %d, turn %d", spoilt, turn)
		}
		_ = dev.Sync()
	}
}
