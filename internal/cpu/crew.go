package cpu

import (
	"sync/atomic"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/fault"
)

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
	if !*finished {
		c.fail(fault.Panicked(recover()))
	}
}

func (c *crew) fail(err error) { c.failure.CompareAndSwap(nil, &err) }

func (c *crew) err() error {
	if err := c.failure.Load(); err != nil {
		return *err
	}
	return nil
}
