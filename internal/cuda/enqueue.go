package cuda

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cuda/driver"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/cuda/traffic"
	"github.com/layouttensor/layouttensor/internal/ir/scalar"
	"github.com/layouttensor/layouttensor/kernels"
)

// A Study is a launch as package explain sees it.
type Study struct {
	backend.Trace
	// Follow counts the launch's traffic, and may be called only from within a listener. It is nil
	// for a kernel without a model.
	Follow func() *traffic.Report
}

// Trace reports a launch that has no model. It calls describe only if someone is listening.
func (q *Queue) Trace(describe func() backend.Trace) {
	q.card.tracer.Emit(describe)
	q.card.Studies.Emit(func() Study { return Study{Trace: describe()} })
}

// Enqueue queues a precompiled kernel, for the op of that name. The model may be nil.
func Enqueue[D comparable](q *Queue, name string, plan launch.Plan, descriptor *D, model traffic.Model[D]) error {
	return enqueueBody(q, name, &plan, &noExpression, descriptor, model)
}

var noExpression backend.Expression

// enqueueBody queues a kernel, which if it is fused runs the expression.
func enqueueBody[D comparable](q *Queue, name string, plan *launch.Plan, e *backend.Expression, descriptor *D, model traffic.Model[D]) error {
	report(q, name, plan, e.Program, descriptor, model)
	if !kernels.Embedded {
		return nil // the only GPU is then the stand-in, which runs nothing
	}
	start := func(f driver.Function) error {
		grid, block := [3]int{plan.Grid, 1, 1}, [3]int{plan.Block[0], plan.Block[1], 1}
		return q.launch(f, grid, block, plan.Shared, unsafe.Slice((*byte)(unsafe.Pointer(descriptor)), unsafe.Sizeof(*descriptor)), false)
	}
	return q.card.withRoom(func() error {
		if plan.Kernel.Family.Fused() {
			return q.useFused(plan, e, start)
		}
		f, err := q.card.library.function(plan.Kernel)
		if err != nil {
			return err
		}
		return start(f)
	})
}

// report tells any listeners of a launch.
func report[D comparable](q *Queue, name string, plan *launch.Plan, program scalar.Program, descriptor *D, model traffic.Model[D]) {
	grid, block := [3]int{plan.Grid, 1, 1}, [3]int{plan.Block[0], plan.Block[1], 1}
	describe := func() backend.Trace {
		return backend.Trace{Op: name, Kernel: plan.Kernel.String(), Grid: grid, Block: block}
	}
	q.card.tracer.Emit(describe)
	q.card.Studies.Emit(func() Study {
		if model == nil {
			return Study{Trace: describe()}
		}
		plan, descriptor := *plan, *descriptor // only these copies escape to the heap
		return Study{describe(), func() *traffic.Report { return traffic.Measure(model, plan, &descriptor, program) }}
	})
}
