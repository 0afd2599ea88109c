package device

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/backend"
)

// Launch describes one run of a kernel. The names in it are for people to read,
// and may change.
type Launch struct {
	// Op is the operation, and Kernel the traversal that runs it.
	Op, Kernel string
	// On a GPU, Grid counts blocks and Block the threads in each. On the CPU,
	// Grid counts the blocks that the cores share out, and Block is the
	// elements in each.
	Grid, Block [3]int
}

// String returns the launch on one line.
func (l Launch) String() string {
	return fmt.Sprintf("%s: kernel %s, grid (%d,%d,%d), block (%d,%d,%d)",
		l.Op, l.Kernel, l.Grid[0], l.Grid[1], l.Grid[2], l.Block[0], l.Block[1], l.Block[2])
}

// Trace calls f just before each launch on the device, until stop is called. The
// calls come from the goroutines that run the ops.
func (d *Device) Trace(f func(Launch)) (stop func()) {
	if d.Err() != nil || f == nil {
		return func() {}
	}
	return d.info().Tracer.Listen(func(l backend.Launch) { f(Launch(l)) })
}
