package blocking

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/layouttensor/layouttensor/internal/ir/loop"
)

func TestAReductionTilesWhereInputsDisagree(t *testing.T) {
	const side = 1000
	for _, c := range []struct {
		out            [2]int
		transposed     bool
		results, steps int
	}{
		{[2]int{0, 1}, false, 4, side},
		{[2]int{1, 0}, false, side, 4},
		{[2]int{0, 1}, true, tileSide, tileSide},
		{[2]int{1, 0}, true, tileSide, tileSide},
		{[2]int{0, 0}, true, 1, tileSide * tileSide},
	} {
		axes := []loop.Axis{
			{Size: side, Strides: [loop.MaxOperands]int{loop.Out: c.out[0], loop.In: 1}},
			{Size: side, Strides: [loop.MaxOperands]int{loop.Out: c.out[1], loop.In: side}},
		}
		if c.transposed {
			axes[0].Strides[loop.In+1], axes[1].Strides[loop.In+1] = side, 1
		}
		s := CutFold(loop.Nest{Axes: axes}.Fold(nil), Values{Size: 4, Vector: 4, Depth: 4})
		assert.Equal(t, [2]int{c.results, c.steps}, [2]int{s.Kept.Elements, s.Reduced.Elements}, c)
		assert.Equal(t, c.out == [2]int{}, s.Reduced.Tiled, c)
	}
}

func TestAReductionStagesLargeInputsThatCross(t *testing.T) {
	const side = 1000
	for _, out := range [][2]int{{0, 1}, {1, 0}, {0, 0}} {
		axes := []loop.Axis{{Size: side, Strides: [loop.MaxOperands]int{loop.Out: out[0], loop.In: 1, loop.In + 1: side}}, {Size: side, Strides: [loop.MaxOperands]int{loop.Out: out[1], loop.In: side, loop.In + 1: 1}}}
		s := CutFold(loop.Nest{Axes: axes}.Fold(nil), Values{Size: 4, Vector: 4, Depth: 4, Inputs: 2, Widest: 4})
		assert.Equal(t, uint(0b10), s.Crossing, out)
		assert.InDelta(t, StagedBytes*7/8, 4*s.Kept.Elements*s.Reduced.Elements, StagedBytes/8, out)
	}
}

func TestAReductionKeepsItsStatesAndPartialsSmall(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var nest loop.Nest
		elements, results := 1, 1
		for range rapid.IntRange(1, 4).Draw(t, "rank") {
			axis := loop.Axis{Size: min(rapid.IntRange(2, 9).Draw(t, "factor")<<rapid.IntRange(0, 13).Draw(t, "log"), max(math.MaxInt32/16/elements, 1))}
			if axis.Strides[loop.In] = elements; rapid.Bool().Draw(t, "kept") {
				axis.Strides[loop.Out], results = results, results*axis.Size
			}
			nest.Axes, elements = append(nest.Axes, axis), elements*axis.Size
		}
		size := 1 << rapid.IntRange(0, 3).Draw(t, "size")
		s := CutFold(nest.Fold(nil), Values{Size: size, Vector: 32 / size, Depth: 1, Stored: rapid.Bool().Draw(t, "stored"), Inputs: 1, Widest: size})
		require.LessOrEqual(t, s.Kept.Elements*s.Lanes, MaxStates)
		most := MaxElements
		if s.InPlace && s.Along {
			most = longestRun
		} else if s.InPlace {
			most = longestAcross
		}
		require.LessOrEqual(t, s.Kept.Elements*s.Reduced.Elements, most)
		if s.Parts > 1 {
			require.LessOrEqual(t, s.Kept.Count*s.Kept.Elements*s.Parts, elements/16)
		}
	})
}
