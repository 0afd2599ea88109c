package simt_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/simt"
	"github.com/layouttensor/layouttensor/tensor"
)

func TestLaunchShapes(t *testing.T) {
	cover := func(shape ...int) simt.Launch { return simt.Cover(tensor.Scalar(true).BroadcastTo(shape...)) }
	for name, c := range map[string]struct {
		launch      simt.Launch
		grid, block [3]int
	}{
		"grid":           {simt.Grid(3), [3]int{3, 1, 1}, [3]int{256, 1, 1}},
		"largest grid":   {simt.Grid(1, 65535, 65535).Block(1), [3]int{1, 65535, 65535}, [3]int{1, 1, 1}},
		"largest block":  {simt.Grid(2, 3).Block(4, 4, 64), [3]int{2, 3, 1}, [3]int{4, 4, 64}},
		"options":        {simt.Grid(2).Wait().Block(7).Unchecked(), [3]int{2, 1, 1}, [3]int{7, 1, 1}},
		"one thread":     {simt.Threads(1), [3]int{1, 1, 1}, [3]int{32, 1, 1}},
		"a line":         {simt.Threads(257), [3]int{2, 1, 1}, [3]int{256, 1, 1}},
		"wide rows":      {simt.Threads(4000, 50), [3]int{16, 50, 1}, [3]int{256, 1, 1}},
		"awkward rows":   {simt.Threads(257, 50), [3]int{9, 7, 1}, [3]int{32, 8, 1}},
		"narrow rows":    {simt.Threads(3, 1000), [3]int{1, 16, 1}, [3]int{4, 64, 1}},
		"deep":           {simt.Threads(1, 1, 1000), [3]int{1, 1, 16}, [3]int{1, 1, 64}},
		"tall":           {simt.Threads(256, 70000), [3]int{1, 70000, 1}, [3]int{256, 1, 1}},
		"given block":    {simt.Threads(10, 10).Block(4, 5), [3]int{3, 2, 1}, [3]int{4, 5, 1}},
		"no threads":     {simt.Threads(0), [3]int{0, 1, 1}, [3]int{32, 1, 1}},
		"cover a scalar": {cover(), [3]int{1, 1, 1}, [3]int{32, 1, 1}},
		"cover rank 4":   {cover(2, 3, 5, 7).Block(1), [3]int{7, 5, 6}, [3]int{1, 1, 1}},
	} {
		grid, block, err := c.launch.Shape()
		require.NoError(t, err, name)
		got := [2][3]int{{grid.X, grid.Y, grid.Z}, {block.X, block.Y, block.Z}}
		assert.Equal(t, [2][3]int{c.grid, c.block}, got, name)
	}
}

func TestChosenBlocksAreWholeWarpsThatCoverTheThreads(t *testing.T) {
	counts := []int{1, 2, 3, 5, 17, 32, 33, 100, 257, 1000}
	for _, x := range counts {
		for _, y := range counts {
			for _, z := range counts {
				grid, block, err := simt.Threads(x, y, z).Shape()
				require.NoError(t, err)
				threads := block.X * block.Y * block.Z
				require.True(t, threads%simt.WarpSize == 0 && threads <= 256 && block.Z <= 64, "%v for %d %d %d", block, x, y, z)
				require.Equal(t, simt.Dim3{X: (x-1)/block.X + 1, Y: (y-1)/block.Y + 1, Z: (z-1)/block.Z + 1}, grid)
			}
		}
	}
}

func TestLaunchesPastALimit(t *testing.T) {
	for message, launch := range map[string]simt.Launch{
		"the zero Launch":                                  simt.Launch{}.Block(32),
		"Grid takes 1 to 3 numbers, not 0":                 simt.Grid(),
		"Threads takes 1 to 3 numbers, not 4":              simt.Threads(1, 1, 1, 1),
		"Grid has -1 along Y, and the least is 0":          simt.Grid(1, -1).Block(0).Wait(),
		"Threads has -5 along X":                           simt.Threads(-5),
		"Grid has 65536 along Z, and the limit is 65535":   simt.Grid(1, 1, 65536),
		"Block has 0 along X, and the least is 1":          simt.Grid(1).Block(0).Block(1),
		"Block has 65 along Z, and the limit is 64":        simt.Grid(1).Block(1, 1, 65),
		"along Y, and the limit is 1024":                   simt.Grid(1).Block(2, math.MaxInt),
		"has 1056 threads, and the limit is 1024":          simt.Grid(1).Block(32, 33),
		"blocks along X, and the limit is 2147483647":      simt.Threads(math.MaxInt),
		"blocks along Z, and the limit is 2147450880":      simt.Threads(1, 1, math.MaxInt32).Block(1),
		"more threads than the limit of 92233720368547758": simt.Threads(1<<30, 1<<30, 1<<30),
	} {
		_, _, err := launch.Shape()
		require.ErrorIs(t, err, simt.ErrLaunch, message)
		require.ErrorContains(t, err, message)
	}
}

func TestCoverPassesOnATensorsError(t *testing.T) {
	_, _, err := simt.Cover(tensor.Zeros[int](device.CPU(), -1)).Block(8).Shape()
	require.ErrorIs(t, err, tensor.ErrShape)
	_, _, err = simt.Cover[int](nil).Shape()
	require.ErrorIs(t, err, tensor.ErrNil)
}
