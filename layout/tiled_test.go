package layout_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/layouttensor/layouttensor/layout"
)

// split returns the i-th coordinate of shape, with the leftmost mode fastest.
func split(i int, shape []int) []int {
	coords := make([]int, len(shape))
	for axis, size := range shape {
		coords[axis], i = i%size, i/size
	}
	return coords
}

func TestTiledMatchesItsFormula(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tile := rapid.SliceOfN(rapid.IntRange(1, 3), 0, 4).Draw(t, "tile")
		shape := slices.Clone(tile)
		for i := range shape {
			shape[i] *= rapid.IntRange(0, 3).Draw(t, "count")
		}
		l, err := layout.Tiled(shape, tile)
		require.NoError(t, err)
		require.True(t, slices.Equal(shape, l.Shape()))
		for i := range l.Size() {
			coords, block, element := split(i, shape), 0, 0
			for axis, c := range coords {
				block, element = block*shape[axis]/tile[axis]+c/tile[axis], element*tile[axis]+c%tile[axis]
			}
			require.Equal(t, block*layout.RowMajor(tile...).Size()+element, l.Offset(coords...))
		}
	})
}

func TestTiledDropsTrivialLeaves(t *testing.T) {
	l, err := layout.Tiled([]int{5, 4, 6, 3}, []int{1, 2, 3, 3})
	require.NoError(t, err)
	assert.Equal(t, "(5,(2,2),(3,2),3):(72,(9,36),(3,18),1)", l.String())
	twos := slices.Repeat([]int{2}, layout.MaxLeaves)
	l, err = layout.Tiled(twos, twos)
	require.NoError(t, err)
	assert.True(t, l.Equal(layout.RowMajor(twos...)))
}

func TestTiledRefusesBadTiles(t *testing.T) {
	for _, c := range [][2][]int{
		{{4, 4}, {2}}, {{4}, {0}}, {{4}, {-2}}, {{-4}, {2}}, {{4}, {8}}, {{math.MaxInt, 2}, {1, 1}},
		{slices.Repeat([]int{4}, 9), slices.Repeat([]int{2}, 9)}, {make([]int, 1000), make([]int, 1000)},
	} {
		_, err := layout.Tiled(c[0], c[1])
		require.ErrorIs(t, err, layout.ErrInvalid, c)
	}
	_, err := layout.Tiled([]int{10, 8}, []int{4, 4})
	require.ErrorContains(t, err, "the tile [4 4] does not divide the shape [10 8]")
}

func interleave(coords, shape []int) int {
	offset, next := 0, 0
	for bit := range 62 {
		for axis, size := range slices.Backward(shape) {
			if 1<<bit < size {
				offset |= coords[axis] >> bit & 1 << next
				next++
			}
		}
	}
	return offset
}

func TestMortonInterleavesBits(t *testing.T) {
	for _, shape := range [][]int{{}, {1}, {1 << 40}, {4, 4}, {8, 2}, {2, 1, 16}, {32, 32, 32}, {256, 256}, {512, 256}, {4, 1 << 40}} {
		l, err := layout.Morton(shape...)
		require.NoError(t, err)
		require.Equal(t, shape, l.Shape())
		for i := 0; i < l.Size(); i += 1 + l.Size()/1001 {
			require.Equal(t, interleave(split(i, shape), shape), l.Eval(i))
		}
	}
}

func TestMortonRefusesBadShapes(t *testing.T) {
	for _, shape := range [][]int{{0}, {4, 6}, {-4}, {math.MinInt}, {1 << 32, 1 << 32}, {512, 512}} {
		_, err := layout.Morton(shape...)
		require.ErrorIs(t, err, layout.ErrInvalid, shape)
	}
	_, err := layout.Morton(512, 512)
	require.ErrorContains(t, err, "BlockedProduct")
}
