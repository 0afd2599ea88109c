package layout_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/layouttensor/layouttensor/layout"
)

var _ = []layout.Mapping{layout.Layout{}, layout.Swizzled{}}

func TestSwizzleXORsOneFieldIntoAnother(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bits, base := rapid.IntRange(0, 10).Draw(t, "bits"), rapid.IntRange(0, 20).Draw(t, "base")
		shift := rapid.IntRange(bits, 63-bits-base).Draw(t, "distance") * rapid.SampledFrom([]int{1, -1}).Draw(t, "sign")
		s, err := layout.NewSwizzle(bits, base, shift)
		require.NoError(t, err)
		offset := rapid.Int().Draw(t, "offset")
		want := offset
		for bit := range bits {
			from := base + bit + max(shift, 0)
			want ^= offset >> from & 1 << (from - shift)
		}
		require.Equal(t, want, s.Apply(offset))
		require.Equal(t, offset, s.Apply(want))
		require.Equal(t, offset, layout.Swizzle{}.Apply(offset))
	})
}

func TestSwizzledLayout(t *testing.T) {
	s, err := layout.NewSwizzle(3, 0, 3)
	require.NoError(t, err)
	m := s.After(layout.RowMajor(8, 8))
	assert.Equal(t, "Sw<3,0,3> o (8,8):(8,1)", m.String())
	assert.Equal(t, []int{8, 8}, m.Shape())
	assert.Equal(t, 64, m.Size())
	for i := range 64 {
		row, column := i%8, i/8
		assert.Equal(t, row*8+(row^column), m.Offset(row, column))
		assert.Equal(t, row*8+(row^column), m.Eval(i))
	}
}

func TestBadSwizzlesAreRefused(t *testing.T) {
	for _, c := range [][3]int{
		{-1, 0, 1}, {1, -1, 1}, {3, 0, 2}, {3, 0, -2}, {1, 0, 0}, {1, 62, 1}, {1, 0, -63},
		{0, 0, math.MinInt}, {1, math.MaxInt, 1}, {math.MaxInt, 2, math.MaxInt},
	} {
		_, err := layout.NewSwizzle(c[0], c[1], c[2])
		require.ErrorIs(t, err, layout.ErrInvalid, c)
	}
}
