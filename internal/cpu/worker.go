package cpu

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/fault"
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

// A crew is the goroutines of one task. They stop when a function of op.Map panics.
type crew struct{ failure atomic.Pointer[error] }

// work does a range of items with a worker that evaluates the expression.
func (c *crew) work(expression *backend.Expression, first, end int, do func(w *worker, item int)) {
	w := idleWorkers.Get().(*worker)
	defer idleWorkers.Put(w)
	w.load(expression)
	defer w.unload()
	finished := false
	if len(expression.Maps) > 0 {
		defer c.catchPanic(&finished)
	}
	for item := first; item < end && c.failure.Load() == nil; item++ {
		do(w, item)
	}
	finished = true
}

// catchPanic turns a panic in the user's function into an error, since on a
// worker it would end the program.
func (c *crew) catchPanic(finished *bool) {
	if *finished {
		return
	}
	var err error
	switch cause := recover().(type) {
	case nil:
		err = fmt.Errorf("%w: it ended its goroutine with runtime.Goexit", fault.ErrPanic)
	case error:
		err = fmt.Errorf("%w: %w", fault.ErrPanic, cause)
	default:
		err = fmt.Errorf("%w: %v", fault.ErrPanic, cause)
	}
	c.fail(err)
}

func (c *crew) fail(err error) { c.failure.CompareAndSwap(nil, &err) }

func (c *crew) err() error {
	if err := c.failure.Load(); err != nil {
		return *err
	}
	return nil
}
