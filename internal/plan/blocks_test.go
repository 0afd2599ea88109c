package plan_test

import (
	"math/bits"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/plan"
	"github.com/layouttensor/layouttensor/layout"
)

func TestTheRunsOfStagedTilesCoverTheNest(t *testing.T) {
	for _, in := range [][2]string{
		{"(131,257):(1,140)", "(131,257):(257,1)"},
		{"(3,11003):(1,3)", "(3,11003):(-1,3)"},
		{"(33,35,31):(1,33,1155)", "(33,35,31):(1085,1,35)"},
		{"(5,1400,5):(1,5,7000)", "(5,1400,5):(0,1,0)"},
	} {
		v := views{plan.In: parse(t, in[0]), plan.In + 1: parse(t, in[1])}
		v[plan.Out].Layout = layout.RowMajor(v[plan.In].Layout.Shape()...)
		nest := loops(t, v, plan.Out)
		tiles, ok := nest.StagedTiles(2, 8)
		require.True(t, ok, in)
		var visited []offsets
		for i := range tiles.Count {
			tile, first := tiles.Block(i, nil), len(visited)
			require.LessOrEqual(t, 8*tile.Size()*bits.OnesCount(tiles.Staged), plan.StagedBytes)
			runs := tile.Runs(100)
			for j := range runs.Count {
				visited = append(visited, steps(runs.Block(j, nil))...)
			}
			require.True(t, slices.Equal(steps(tile), visited[first:]), in)
		}
		requireSameSteps(t, everyCoordinate(v), visited)
	}
}

func TestAnInputIsStagedWhereTilesLengthenItsRuns(t *testing.T) {
	const square = "(4096,4096):(4096,1)"
	for in, want := range map[string]bool{
		square:                  false,
		"(4096,4096):(5000,-1)": false,
		"(4096,4096):(0,1)":     false,
		"(4096,4096):(1,0)":     false,
		"(4096,4096):(1,4096)":  true,
		"((32,128),(32,128)):((32,131072),(1,1024))": true,
	} {
		nest := loops(t, views{plan.Out: parse(t, square), plan.In: parse(t, in)}, plan.Out)
		_, staged := nest.StagedTiles(1, 4)
		assert.Equal(t, want, staged, in)
	}
}
