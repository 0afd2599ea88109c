package cpu

import (
	"sync"

	"github.com/layouttensor/layouttensor/internal/plan"
	"github.com/layouttensor/layouttensor/layout"
)

// A worker is what one goroutine needs for its share of a task.
type worker struct {
	values scratchBlock // first, where it is aligned
	evaluator
	axes, tileAxes [layout.MaxLeaves]plan.Axis
	tile, block    plan.Nest
	folding        *folder
}

var idleWorkers = sync.Pool{New: func() any { return new(worker) }}

// eachBlock stages some inputs of a tile, given as bits, and visits its blocks of up to limit
// elements in order. With none to stage, the tile is one block.
func (w *worker) eachBlock(tile *plan.Nest, staged uint, limit int, visit func(block *plan.Nest)) {
	if staged == 0 {
		visit(tile)
		return
	}
	w.stage(tile, staged)
	blocks := tile.Runs(limit)
	for i := range blocks.Count {
		w.block.Axes = w.axes[:]
		blocks.Load(&w.block, i)
		visit(&w.block)
	}
}
