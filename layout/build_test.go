package layout_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/layout"
)

func TestRowAndColumnMajor(t *testing.T) {
	for _, c := range []struct {
		shape       []int
		row, column string
	}{
		{nil, "():()", "():()"},
		{[]int{5}, "5:1", "5:1"},
		{[]int{2, 3, 4}, "(2,3,4):(12,4,1)", "(2,3,4):(1,2,6)"},
		{[]int{2, 1, 4}, "(2,1,4):(4,4,1)", "(2,1,4):(1,2,2)"},
		{[]int{2, 0, 4}, "(2,0,4):(4,4,1)", "(2,0,4):(1,2,2)"},
	} {
		assert.Equal(t, c.row, layout.RowMajor(c.shape...).String())
		assert.Equal(t, c.column, layout.ColMajor(c.shape...).String())
	}
	assert.Equal(t, math.MaxInt, layout.RowMajor(math.MaxInt).Cosize())
	assert.Equal(t, layout.MaxLeaves, layout.ColMajor(make([]int, layout.MaxLeaves)...).Rank())
}

func TestBadShapesAreRefused(t *testing.T) {
	const half = math.MaxInt/2 + 1
	for _, shape := range [][]int{
		{-1}, {-2, -3}, {0, -1}, {math.MinInt}, {half, 2}, {half, 4}, {math.MaxInt, math.MaxInt}, {0, half, 2}, {half, 2, 0},
		slices.Repeat([]int{1}, layout.MaxLeaves+1),
	} {
		require.ErrorIs(t, panicOf(func() { layout.RowMajor(shape...) }), layout.ErrInvalid, shape)
		require.ErrorIs(t, panicOf(func() { layout.ColMajor(shape...) }), layout.ErrInvalid, shape)
		_, err := layout.Strided(shape, make([]int, len(shape)))
		require.ErrorIs(t, err, layout.ErrInvalid, shape)
	}
}

func TestStridedChecksTheSpanOfOffsets(t *testing.T) {
	const half = math.MaxInt / 2
	for _, c := range []struct {
		shape, strides []int
		cosize         int // 0: refused
	}{
		{[]int{2}, []int{math.MaxInt - 1}, math.MaxInt},
		{[]int{2, 2}, []int{half, -half}, math.MaxInt},
		{[]int{1}, []int{math.MinInt}, 1},
		{[]int{2}, []int{math.MaxInt}, 0},
		{[]int{2}, []int{math.MinInt}, 0},
		{[]int{5}, []int{half + 1}, 0},
		{[]int{2, 2}, []int{half + 1, -half}, 0},
		{[]int{0, 3}, []int{1, math.MaxInt}, 0},
		{[]int{2, 3}, []int{1}, 0},
		{nil, []int{1}, 0},
	} {
		l, err := layout.Strided(c.shape, c.strides)
		if c.cosize == 0 {
			require.ErrorIs(t, err, layout.ErrInvalid, c)
			continue
		}
		require.NoError(t, err, c)
		assert.Equal(t, c.cosize, l.Cosize(), c)
	}
}

func TestNest(t *testing.T) {
	for want, modes := range map[string][]string{
		"():()":                       {},
		"4:2":                         {"4:2"},
		"(4,3):(2,8)":                 {"4:2", "3:8"},
		"(1,3):(0,8)":                 {"():()", "3:8"},
		"((2,3)):((1,8))":             {"(2,3):(1,8)"},
		"(4,(2,3)):(2,(1,8))":         {"4:2", "(2,3):(1,8)"},
		"((2,(3,4)),5):((1,(2,6)),0)": {"(2,(3,4)):(1,(2,6))", "5:0"},
	} {
		var parts []layout.Layout
		for _, mode := range modes {
			parts = append(parts, parse(t, mode))
		}
		l, err := layout.Nest(parts...)
		require.NoError(t, err)
		assert.Equal(t, want, l.String())
		assert.Equal(t, len(modes), l.Rank())
	}
}

func TestNestKeepsToTheLimits(t *testing.T) {
	deep := layout.RowMajor(2, 2)
	for range layout.MaxDepth - 1 {
		var err error
		deep, err = layout.Nest(deep)
		require.NoError(t, err)
	}
	assert.True(t, deep.Equal(parse(t, deep.String())))
	for _, modes := range [][]layout.Layout{
		{deep},
		{layout.RowMajor(make([]int, layout.MaxLeaves)...), layout.RowMajor(1)},
		{layout.RowMajor(math.MaxInt), layout.RowMajor(2)},
	} {
		_, err := layout.Nest(modes...)
		require.ErrorIs(t, err, layout.ErrInvalid)
	}
}
