package layout_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/layouttensor/layouttensor/layout"
)

// withoutRepeats drops the leaves of stride 0.
func withoutRepeats(a layout.Layout) layout.Layout {
	var shape, strides []int
	for i := range a.NumLeaves() {
		if size, stride := a.Leaf(i); stride != 0 || size == 0 {
			shape, strides = append(shape, size), append(strides, stride)
		}
	}
	return must(layout.Strided(shape, strides))
}

// fill puts a copy of the offsets at the first free place until size places are
// filled with no gap. It returns where the copies went, or nil if they collide.
func fill(offsets []int, size int) (places []int) {
	taken, lowest := map[int]bool{}, slices.Min(offsets)
	for free := 0; free < size || free < len(taken); free++ {
		if taken[free] {
			continue
		}
		for _, offset := range offsets {
			if taken[free+offset-lowest] {
				return nil
			}
			taken[free+offset-lowest] = true
		}
		places = append(places, free)
	}
	return places
}

func TestComplementFillsTheRange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, size := mixedLayouts.Draw(t, "a"), rapid.IntRange(1, 300).Draw(t, "size")
		l, err := layout.Complement(a, size)
		var want []int
		if a.Size() > 0 {
			want = fill(offsets(withoutRepeats(a)), size)
		}
		if want == nil {
			require.ErrorIs(t, err, layout.ErrInexpressible)
			return
		}
		require.NoError(t, err)
		require.Equal(t, want, offsets(l))
	})
	checkCalls(t, map[string]string{
		"Complement 4:2 20":             "(2,3):(1,8)",
		"Complement 4:-2 20":            "(2,3):(1,8)",
		"Complement (4,9,1):(2,0,3) 20": "(2,3):(1,8)",
		"Complement 4:1 4":              "1:0",
		"Complement 4:2 0":              "0:0",
		"Complement ():() 5":            "5:1",
		"Complement 4:1 -1":             invalid,
		"Complement 0:1 4":              inexpressible,
		"Complement (4,4):(5,1) 20":     inexpressible,
		"Complement (2,2):(1,1) 8":      inexpressible,
		"Complement 2^20:2^20 2^62":     "(2^20,2^22):(1,2^40)",
		"Complement 2:1 max":            "2^62:2",
		"Complement 2:max-1 max":        "max-1:1",
	})
}

func TestRightInverseFindsTheFirstOffsets(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := mixedLayouts.Draw(t, "a")
		r, all := must(layout.RightInverse(a)), offsets(a)
		requireUndoes(t, a, r)
		if distinct(all) && !slices.ContainsFunc(all, func(offset int) bool { return offset < 0 }) {
			require.NotContains(t, all, r.Size())
		}
	})
	checkCalls(t, map[string]string{
		"RightInverse (4,5):(5,1)":          "(5,4):(4,1)",
		"RightInverse (4,3):(1,5)":          "4:1",
		"RightInverse (3,4):(0,1)":          "4:3",
		"RightInverse 4:-1":                 "1:0",
		"RightInverse (4,0):(1,4)":          "0:0",
		"RightInverse (2^20,2^40):(2^40,1)": "(2^40,2^20):(2^20,1)",
	})
}

func TestLeftInverseFindsEveryIndex(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		packed := packedLayouts(3).Draw(t, "packed")
		requireUndoes(t, must(layout.LeftInverse(packed)), packed)
		a := anyLayouts.Draw(t, "a")
		if r, err := layout.LeftInverse(a); err == nil {
			requireUndoes(t, r, a)
		} else {
			require.ErrorIs(t, err, layout.ErrInexpressible)
		}
	})
	checkCalls(t, map[string]string{
		"LeftInverse (4,4):(5,1)":          "(5,4):(4,1)",
		"LeftInverse 4:3":                  "(3,4):(0,1)",
		"LeftInverse ():()":                "1:0",
		"LeftInverse (4,0):(0,4)":          "0:0",
		"LeftInverse 4:0":                  inexpressible,
		"LeftInverse 4:-1":                 inexpressible,
		"LeftInverse (3,2):(1,2)":          inexpressible,
		"LeftInverse (4,3):(7,2)":          inexpressible,
		"LeftInverse (2^20,2^40):(2^40,1)": "(2^40,2^20):(2^20,1)",
		"LeftInverse 2:2^62":               invalid,
	})
}

func requireUndoes(t require.TestingT, outer, inner layout.Layout) {
	for i, offset := range offsets(inner) {
		require.Equal(t, i, outer.Eval(offset), "%v after %v", outer, inner)
	}
}
