package layout_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/layouttensor/layouttensor/layout"
)

// drawCoord spells the i-th coordinate of l, nested to any depth.
func drawCoord(t *rapid.T, l layout.Layout, i int) layout.Coord {
	if rapid.Bool().Draw(t, "index") {
		return layout.Index(i)
	}
	var parts []layout.Coord
	for k, c := range split(i, l.Shape()) {
		parts = append(parts, drawCoord(t, l.Mode(k), c))
	}
	return layout.Tuple(parts...)
}

func TestEverySpellingOfACoordinateHasOneOffset(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if l := anyLayouts.Draw(t, "layout"); l.Size() > 0 {
			i := rapid.IntRange(0, l.Size()-1).Draw(t, "i")
			require.Equal(t, l.Eval(i), l.OffsetOf(drawCoord(t, l, i)))
		}
	})
	require.Zero(t, layout.Layout{}.OffsetOf(layout.Tuple()))
}

func TestNestedCoordinatesPanicOutside(t *testing.T) {
	l := parse(t, "(4,(2,3)):(2,(1,8))")
	for _, text := range []string{"24", "(1)", "(1,1,1)", "(4,0)", "(0,6)", "(0,(2,0))", "((0,0),0)", "(0,(0,0,0))"} {
		c, _ := readCoord(t, []byte(text))
		require.Equal(t, text, c.String())
		require.ErrorIs(t, panicOf(func() { l.OffsetOf(c) }), layout.ErrIndex, text)
	}
	for _, c := range []layout.Coord{layout.Index(-1), layout.Tuple()} {
		require.ErrorIs(t, panicOf(func() { l.OffsetOf(c) }), layout.ErrIndex, c)
	}
}
