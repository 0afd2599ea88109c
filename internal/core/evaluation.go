package core

import (
	"slices"
	"sync"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/op"
	"github.com/layouttensor/layouttensor/internal/plan"
	"github.com/layouttensor/layouttensor/layout"
)

// An evaluation turns an expression into a back end's task, and holds its memory
// until that has been given. It is reused, because allocating is much of the time
// of a small op.
type evaluation struct {
	expression
	task      backend.Elementwise
	reduction backend.Reduction
	views     [plan.MaxOperands]plan.View
	pinned    []*storage
	copies    []*Tensor

	axes, folded [layout.MaxLeaves]plan.Axis
	values       [plan.MaxConstants]dtype.Value
}

var evaluations = sync.Pool{New: func() any { return new(evaluation) }}

// copying is the formula whose value is its operand's.
var copying = Formula{Op: op.Copy}

func newEvaluation(f *Formula, operands ...*Tensor) *evaluation {
	e := evaluations.Get().(*evaluation)
	e.build(f, operands)
	return e
}

func (e *evaluation) end() {
	for _, s := range e.pinned {
		s.unpin()
	}
	for _, t := range e.copies {
		t.Release()
	}
	empty(&e.pinned)
	clear(e.views[:plan.In+min(len(e.inputs), plan.MaxInputs)])
	e.copies, e.task = nil, backend.Elementwise{}
	e.reset()
	evaluations.Put(e)
}

// pinSources must come before any use of the sources' memory. The operands themselves
// are pinned already, so only a deferred op can bring in others.
func (e *evaluation) pinSources() error {
	if !slices.ContainsFunc(e.origins, func(d *deferred) bool { return d != nil }) {
		return nil
	}
	for _, list := range [...][]source{e.inputs, e.constants} {
		for i := range list {
			s := list[i].storage
			if !s.pin() {
				return fault.ErrReleased
			}
			e.pinned = append(e.pinned, s)
		}
	}
	return nil
}

// write evaluates the expression into out, which no input may conflict with.
func (e *evaluation) write(name string, out *Tensor) error {
	if out.view.Layout.Size() == 0 {
		return nil
	}
	e.views[plan.Out] = out.view
	if err := e.prepare(out.storage.device, func() int { return plan.Out }); err != nil {
		return err
	}
	e.task.Name, e.task.Out = name, out.operand()
	if e.mayPanic() {
		return apart(func() error { return out.storage.backend().Elementwise(&e.task) })
	}
	return out.storage.backend().Elementwise(&e.task)
}

// reduce runs e.reduction.
func (e *evaluation) reduce(on backend.Backend) error {
	defer func() { e.reduction = backend.Reduction{} }()
	if e.mayPanic() {
		return apart(func() error { return on.Reduce(&e.reduction) })
	}
	return on.Reduce(&e.reduction)
}

var errGoexit = fault.Panicked(nil)

// apart runs a task that calls the user's functions, on a goroutine that they may end.
func apart(task func() error) error {
	err := errGoexit
	var running sync.WaitGroup
	running.Go(func() { err = task() })
	running.Wait()
	return err
}

// prepare fills in the task's expression, and its nest with loops that follow the
// lead operand. The views of the result must be set.
func (e *evaluation) prepare(dev *backend.Device, lead func() int) error {
	// A portable input with many elements cannot travel as an argument.
	err := e.copyInputs(dev, func(in *source) bool { return in.storage.device != dev })
	if err != nil {
		return err
	}
	copy(e.views[plan.Mask:], e.masks)
	var fits bool
	if e.task.Nest, fits = plan.Loops(&e.views, lead(), e.axes[:]); !fits {
		// Flat layouts share loops with any other.
		err = e.copyInputs(dev, func(in *source) bool { return nests(in.view.Layout) })
		e.task.Nest, _ = plan.Loops(&e.views, lead(), e.axes[:])
	}
	for i := range e.constants {
		e.values[i] = e.constants[i].loadHost(e.constants[i].view.Origin)
	}
	e.task.Program, e.task.Constants, e.task.Maps = e.program, e.values[:len(e.constants)], e.maps
	return err
}

// copyInputs replaces the inputs that cannot be read where they are with row-major
// copies on dev, and puts every input in the task.
func (e *evaluation) copyInputs(dev *backend.Device, unreadable func(*source) bool) error {
	for i := range e.inputs {
		in := &e.inputs[i]
		if unreadable(in) {
			replacement, err := (&Tensor{source: *in}).copyTo(dev)
			e.copies = append(e.copies, replacement)
			if err != nil {
				return err
			}
			*in = replacement.source
		}
		e.task.In[i], e.views[plan.In+i] = in.operand(), in.view
	}
	return nil
}

// readsReleased reports whether t is an expression with an input that is gone.
func (t *Tensor) readsReleased() bool {
	if t.deferred == nil {
		return false
	}
	e := newEvaluation(&copying, t)
	defer e.end()
	return e.pinSources() != nil
}

// evaluateAt returns an expression's element at a valid coordinate.
func (t *Tensor) evaluateAt(coords []int) (dtype.Value, error) {
	e := newEvaluation(&copying, t)
	defer e.end()
	if err := e.pinSources(); err != nil {
		return dtype.Value{}, err
	}
	narrow := func(v *plan.View) {
		for i := range v.Layout.Rank() {
			if mode := v.Layout.Mode(i); mode.Size() > 1 {
				v.Origin += mode.Eval(coords[len(coords)-v.Layout.Rank()+i])
			}
		}
		v.Layout = layout.Layout{}
	}
	for i := range e.inputs {
		narrow(&e.inputs[i].view)
	}
	for i := range e.masks {
		narrow(&e.masks[i])
	}
	out, err := Allocate(t.storage.device, t.kind, layout.Layout{})
	defer out.Release()
	if err == nil {
		err = e.write("At", out)
	}
	if err != nil {
		return dtype.Value{}, err
	}
	return out.load(0)
}
