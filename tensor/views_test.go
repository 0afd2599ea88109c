package tensor_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/layout"
	"github.com/layouttensor/layouttensor/tensor"
)

func TestSlicingKeepsAxesOfSizeOne(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		a := tensor.Arange[int32](dev, 6).Reshape(2, 1, 3)
		holds(t, a.Select(0, 0), []int{1, 3}, count(3))
		holds(t, a.Slice(tensor.Span(0, 1)), []int{1, 1, 3}, count(3))
	})
}

func TestRangesAtTheirLimits(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		a := tensor.Arange[int32](dev, 10).Slice(tensor.All().Step(2))
		for r, want := range map[tensor.Range][]int32{
			{}:                               {0, 2, 4, 6, 8},
			tensor.From(5):                   {},
			tensor.Until(0):                  {},
			tensor.Span(-5, -4):              {0},
			tensor.From(1).Step(math.MaxInt): {2},
			tensor.All().Step(2).Step(3):     {0, 6},
		} {
			holds(t, a.Slice(r), []int{len(want)}, want)
		}
	})
}

func TestSlicesOfANestedMode(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		a, _ := numbered(dev, parseLayout(t, "((4,3)):((1,10))"))
		for r, want := range map[tensor.Range][]int32{
			tensor.Span(5, 8):      {11, 12, 13},
			tensor.From(4):         {10, 11, 12, 13, 20, 21, 22, 23},
			tensor.From(1).Step(2): {1, 3, 11, 13, 21, 23},
			tensor.From(2).Step(4): {2, 12, 22},
			tensor.Span(3, 5):      {3, 10},
			tensor.Span(2, 6):      {2, 3, 10, 11},
			tensor.Span(12, 12):    {},
		} {
			holds(t, a.Slice(r), []int{len(want)}, want)
		}
		err := a.Slice(tensor.Span(2, 5)).Err()
		require.ErrorIs(t, err, tensor.ErrLayout)
		require.ErrorContains(t, err, "Contiguous")
		assert.Equal(t, []int32{2, 3, 10}, read(t, a.Contiguous().Slice(tensor.Span(2, 5))))
	})
}

func TestViewsPastTwoToThe32Elements(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		a := tensor.Arange[int32](dev, 4).BroadcastTo(1<<40, 4).Reshape(1<<20, -1, 2, 2)
		assert.Equal(t, []int{1 << 20, 1 << 20, 2, 2}, a.Shape())
		holds(t, a.Flip(1).Select(0, -1).Slice(tensor.From(-1)).T(), []int{1, 2, 2}, []int32{0, 2, 1, 3})
	})
}

func TestSliceCrossesNestedLeavesThatRunStraightOn(t *testing.T) {
	l, err := layout.Parse("((2,3)):((1,2))")
	require.NoError(t, err)
	got, err := tensor.Wrap([]int{0, 1, 2, 3, 4, 5}, l).Slice(tensor.Span(1, 4)).ToSlice()
	require.NoError(t, err)
	assert.Equal(t, []int{1, 2, 3}, got)
}

func TestViewsKeepAnAxisWithoutLeaves(t *testing.T) {
	pair, err := layout.Nest(layout.RowMajor(2), layout.RowMajor(3))
	require.NoError(t, err)
	for _, last := range []layout.Layout{layout.RowMajor(6), pair} {
		l, err := layout.Nest(layout.Layout{}, last)
		require.NoError(t, err)
		x := tensor.Wrap(make([]float32, 6), l)
		for range 2 {
			assert.Equal(t, []int{1, 6}, x.Narrow(0, 0, 1).Shape())
			assert.Equal(t, []int{6, 1}, x.T().Shape())
		}
	}
}
