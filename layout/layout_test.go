package layout_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/layouttensor/layouttensor/layout"
)

func parse(t require.TestingT, text string) layout.Layout {
	l, err := layout.Parse(text)
	require.NoError(t, err)
	return l
}

// panicOf returns the error that f panics with, or nil.
func panicOf(f func()) (err error) {
	defer func() { err, _ = recover().(error) }()
	f()
	return nil
}

// A model is a layout written out in full.
type model struct {
	shape, strides string
	// offsets has the leftmost mode varying fastest.
	offsets []int
	leaves  [][2]int
	modes   []model
}

func (m model) text() string { return m.shape + ":" + m.strides }

// drawModel draws a tree with the given number of leaves.
func drawModel(t *rapid.T, leaves, depth int) model {
	if leaves == 1 && (depth > 3 || rapid.IntRange(0, 3).Draw(t, "bare") < 3) {
		size := rapid.SampledFrom([]int{2, 3, 1, 4, 2, 3, 1, 0}).Draw(t, "size")
		stride := rapid.IntRange(-20, 20).Draw(t, "stride")
		m := model{shape: fmt.Sprint(size), strides: fmt.Sprint(stride), leaves: [][2]int{{size, stride}}}
		for i := range size {
			m.offsets = append(m.offsets, i*stride)
		}
		return m
	}
	m := model{offsets: []int{0}}
	var shapes, strides []string
	for leaves > 0 {
		share := 1
		if depth < 3 {
			share = rapid.IntRange(1, leaves).Draw(t, "share")
		}
		leaves -= share
		mode := drawModel(t, share, depth+1)
		var offsets []int
		for _, slow := range mode.offsets {
			for _, fast := range m.offsets {
				offsets = append(offsets, slow+fast)
			}
		}
		m.offsets, m.leaves, m.modes = offsets, append(m.leaves, mode.leaves...), append(m.modes, mode)
		shapes, strides = append(shapes, mode.shape), append(strides, mode.strides)
	}
	m.shape, m.strides = "("+strings.Join(shapes, ",")+")", "("+strings.Join(strides, ",")+")"
	return m
}

var models = rapid.Custom(func(t *rapid.T) model {
	m := drawModel(t, rapid.IntRange(1, 6).Draw(t, "leaves"), 0)
	if m.modes == nil {
		m.modes = []model{m}
	}
	return m
})

func TestOffsetsMatchBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := models.Draw(t, "model")
		l := parse(t, m.text())
		require.Equal(t, len(m.offsets), l.Size())
		if len(m.offsets) == 0 {
			require.Zero(t, l.Cosize())
			return
		}
		require.Equal(t, slices.Max(m.offsets)-slices.Min(m.offsets)+1, l.Cosize())
		for i, want := range m.offsets {
			var coords []int
			rest := i
			for _, mode := range m.modes {
				coords, rest = append(coords, rest%len(mode.offsets)), rest/len(mode.offsets)
			}
			require.Equal(t, want, l.Eval(i))
			require.Equal(t, want, l.Offset(coords...))
		}
	})
}

func TestModesAndLeavesMatchTheText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := models.Draw(t, "model")
		l := parse(t, m.text())
		require.Equal(t, m.text(), l.String())
		require.Equal(t, len(m.modes), l.Rank())
		require.Equal(t, len(m.leaves), l.NumLeaves())
		var modes []layout.Layout
		for i, mode := range m.modes {
			require.Equal(t, mode.text(), l.Mode(i).String())
			require.Equal(t, len(mode.offsets), l.Shape()[i])
			modes = append(modes, l.Mode(i))
		}
		nested, err := layout.Nest(modes...)
		require.NoError(t, err)
		require.True(t, nested.Equal(l), nested)

		strides, flat := l.Strides()
		require.Equal(t, len(m.modes) == len(m.leaves), flat)
		for i, want := range m.leaves {
			size, stride := l.Leaf(i)
			require.Equal(t, want, [2]int{size, stride})
			if flat {
				require.Equal(t, stride, strides[i])
			}
		}
	})
}

func TestTheZeroLayoutHasOneElement(t *testing.T) {
	var l layout.Layout
	assert.Equal(t, []int{0, 1, 1, 0, 0}, []int{l.Rank(), l.Size(), l.Cosize(), l.Offset(), l.Eval(0)})
	assert.Empty(t, l.Shape())
	assert.True(t, l.Equal(layout.RowMajor()))
}

func TestIndexingPanicsOutside(t *testing.T) {
	for _, text := range []string{"(4,6):(6,1)", "(4,(2,3)):(2,(1,8))"} {
		l := parse(t, text)
		for _, coords := range [][]int{{}, {0}, {0, 0, 0}, {4, 0}, {0, 6}, {-1, 0}, {0, -1}} {
			require.ErrorIs(t, panicOf(func() { l.Offset(coords...) }), layout.ErrIndex, coords)
		}
		for i, outside := range []func(){
			func() { l.Eval(-1) }, func() { l.Eval(24) }, func() { l.Mode(-1) }, func() { l.Mode(2) },
			func() { l.Leaf(-1) }, func() { l.Leaf(l.NumLeaves()) },
		} {
			require.ErrorIs(t, panicOf(outside), layout.ErrIndex, i)
		}
	}
	require.ErrorIs(t, panicOf(func() { layout.RowMajor(0).Eval(0) }), layout.ErrIndex)
	require.ErrorIs(t, panicOf(func() { layout.RowMajor(3, 0).Offset(1, 0) }), layout.ErrIndex)
}

func TestEqual(t *testing.T) {
	groups := [][]string{
		{"():()"},
		{"1:0"},
		{"8:1", "(8):(1)", "((8)):((1))"},
		{"8:2"},
		{"(2,4):(1,2)", "((2),4):((1),2)"},
		{"((2,4)):((1,2))"},
		{"(2,2,2):(1,2,4)"},
		{"(2,(2,2)):(1,(2,4))", "(2,((2),2)):(1,((2),4))"},
		{"((2,2),2):((1,2),4)"},
	}
	for i, group := range groups {
		for j, others := range groups {
			for _, a := range group {
				for _, b := range others {
					assert.Equal(t, i == j, parse(t, a).Equal(parse(t, b)), "%s and %s", a, b)
				}
			}
		}
	}
}

func TestTheOperatorCannotCompareLayouts(t *testing.T) {
	assert.False(t, reflect.TypeFor[layout.Layout]().Comparable())
}

func TestLayoutsAreImmutable(t *testing.T) {
	shape, strides := []int{2, 3}, []int{3, 1}
	l, err := layout.Strided(shape, strides)
	require.NoError(t, err)
	returned, _ := l.Strides()
	shape[0], strides[0], returned[0], l.Shape()[0] = 9, 9, 9, 9
	_, err = layout.Nest(l.Mode(0), layout.RowMajor(9))
	require.NoError(t, err)
	assert.Equal(t, "(2,3):(3,1)", l.String())
}

func TestOffsetDoesNotAllocate(t *testing.T) {
	for _, text := range []string{"(4,6):(6,1)", "(4,(2,3)):(2,(1,8))"} {
		l := parse(t, text)
		assert.Zero(t, testing.AllocsPerRun(10, func() { l.Offset(3, 5) }), text)
	}
}
