package cpu

import (
	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/cpu/parallel"
)

// Queue implements backend.Queue. It runs each task before its call returns.
type Queue struct {
	Table  *inner.Table
	Tracer backend.Tracer[backend.Trace]
	memory *Backend
}

// Primitive is a primitive's side for the CPU. It returns its fault, and needs no check.
type Primitive interface{ OnCPU(*Queue) error }

// Run calls the primitive's OnCPU.
func (q *Queue) Run(p backend.Primitive) error { return p.(Primitive).OnCPU(q) }

// Write copies on all cores.
func (*Queue) Write(dst *backend.Buffer, offset int, src []byte) error {
	parallel.Copy(dst.HostBytes()[offset:], src)
	return nil
}

// Read copies on all cores.
func (*Queue) Read(dst []byte, src *backend.Buffer, offset int) error {
	parallel.Copy(dst, src.HostBytes()[offset:][:len(dst)])
	return nil
}

// Sync has nothing to wait for: tasks finish before their calls return.
func (*Queue) Sync() error { return nil }

// Wait has nothing to wait for.
func (*Queue) Wait() error { return nil }

// Raise returns the fault at once.
func (*Queue) Raise(task *backend.Alarm) error {
	if task.Flag.HostBytes()[0] != 0 {
		return task.Fault
	}
	return nil
}

// Begin holds nothing back, since a task costs no launch.
func (*Queue) Begin(backend.Task, int) (backend.Batch, error) { return backend.Unbatched{}, nil }

// Trace reports to the device's listeners.
func (q *Queue) Trace(describe func() backend.Trace) { q.Tracer.Emit(describe) }

// TraceParts reports work that is cut into parts, each of about so many elements.
func (q *Queue) TraceParts(name, kernel string, parts, elements int) {
	q.Tracer.Emit(func() backend.Trace {
		return backend.Trace{Op: name, Kernel: kernel, Grid: [3]int{parts, 1, 1}, Block: [3]int{elements, 1, 1}}
	})
}
