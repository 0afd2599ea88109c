package layout_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/layouttensor/layouttensor/layout"
)

func TestCoordsFindsTheFirstCoordinate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := models.Draw(t, "model")
		l := parse(t, m.text())
		for offset := -l.Cosize() - 1; offset <= l.Cosize(); offset++ {
			coords, err := l.Coords(offset)
			if first := slices.Index(m.offsets, offset); first >= 0 {
				require.NoError(t, err)
				require.Equal(t, split(first, l.Shape()), coords)
			} else {
				require.ErrorIs(t, err, layout.ErrIndex)
			}
		}
	})
}

func TestCoordsInHugeLayouts(t *testing.T) {
	for text, coords := range map[string][]int{
		"():()":                                            {},
		"(1073741824,1073741824):(1073741827,1)":           {987654321, 123456789},
		"(1073741824,1073741824):(-3,4294967296)":          {987654321, 123456789},
		"(1099511627776,1048576):(1,1)":                    {1<<40 - 1, 77},
		"(1099511627776,1048576):(0,-1)":                   {0, 77},
		"((1024,1048576),1024):((1024,-1048576),1)":        {987654321, 5},
		"(2,2):(4611686018427387903,-4611686018427387902)": {1, 1},
	} {
		l := parse(t, text)
		got, err := l.Coords(l.Offset(coords...))
		require.NoError(t, err, text)
		require.Equal(t, coords, got, text)
		for _, offset := range []int{math.MinInt, math.MaxInt} {
			_, err = l.Coords(offset)
			require.ErrorIs(t, err, layout.ErrIndex, text)
		}
	}
}

func TestCoordsGivesUpOnAHardKnapsack(t *testing.T) {
	// Sums of 64 of these strides fall short of the offset, and sums of 65 pass it.
	strides := make([]int, layout.MaxLeaves)
	for i := range strides {
		strides[i] = 1_000_000 + i
	}
	l, err := layout.Strided(slices.Repeat([]int{8}, len(strides)), strides)
	require.NoError(t, err)
	_, err = l.Coords(64_500_000)
	require.ErrorIs(t, err, errors.ErrUnsupported)
}
