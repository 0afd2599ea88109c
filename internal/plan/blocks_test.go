package plan_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/layouttensor/layouttensor/internal/plan"
)

func TestTheRunsOfTilesCoverTheNest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v, limit := drawViews(t), rapid.IntRange(16, 9000).Draw(t, "limit")
		nest := loops(t, v, plan.Out)
		tiles := nest.Tiles(rapid.UintRange(1, 3).Draw(t, "crossing"), 1<<rapid.IntRange(0, 3).Draw(t, "size"), limit)
		var visited []offsets
		for i := range tiles.Count {
			tile, first := tiles.Block(i, nil), len(visited)
			require.LessOrEqual(t, tile.Size(), limit)
			runs := tile.Runs(100)
			for j := range runs.Count {
				visited = append(visited, steps(runs.Block(j, nil))...)
			}
			require.True(t, slices.Equal(steps(tile), visited[first:]))
		}
		requireSameSteps(t, everyCoordinate(v), visited)
	})
}

func TestAnInputCrossesWhereTilesLengthenItsRuns(t *testing.T) {
	const square = "(4096,4096):(4096,1)"
	for in, crosses := range map[string]bool{
		square:                  false,
		"(4096,4096):(5000,-1)": false,
		"(4096,4096):(0,1)":     false,
		"(4096,4096):(1,0)":     false,
		"(4096,4096):(1,4096)":  true,
		"((32,128),(32,128)):((32,131072),(1,1024))": true,
	} {
		nest := loops(t, views{plan.Out: parse(t, square), plan.In: parse(t, in)}, plan.Out)
		runs := nest.Runs(1024)
		assert.Equal(t, crosses, runs.Crossing(1, 4) == 1, in)
	}
}
