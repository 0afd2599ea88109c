package core

import (
	"cmp"
	"slices"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/fuse"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/layout"
)

// A flow passes faults from value to value as the recorded steps would have, one by one, however the
// plan has merged them. One that has not begun serves a recording without any doubt, and does nothing.
type flow struct {
	steps []fuse.Step
	tape  *fuse.Tape
	// next is the first step that has not been followed.
	next int
	// storages has the taints of each value, and failures the errors of those that a CPU's fault has failed.
	storages []*storage
	failures []error
	// intact has the checks of the temporaries that no job has read and nothing has written, in place of their taints.
	intact []intact
	values []recordedValue
}

type intact struct {
	result *fuse.View
	checks backend.Checks
}

// begin takes a flow that is new or has ended.
func (f *flow) begin(steps []fuse.Step, values []recordedValue, tape *fuse.Tape) {
	n := len(values)
	f.steps, f.values, f.tape = steps, values, tape
	f.storages, f.failures, f.intact = slices.Grow(f.storages, n)[:n], slices.Grow(f.failures, n)[:n], slices.Grow(f.intact, n)[:n]
	for i := range values {
		f.storages[i] = values[i].storage
	}
}

// end keeps only the flow's memory.
func (f *flow) end() {
	clear(f.storages)
	clear(f.failures)
	clear(f.intact)
	*f = flow{storages: f.storages[:0], failures: f.failures[:0], intact: f.intact[:0]}
}

// follow goes on to a step.
func (f *flow) follow(until int) {
	for f.next < min(until, len(f.steps)) {
		f.pass(nil)
	}
}

// pass follows the next step. That of a call may have its operands' own views.
func (f *flow) pass(views []loop.View) {
	if f.steps == nil {
		return
	}
	s := &f.steps[f.next]
	f.next++
	operand := func(i int) loop.View {
		if views != nil {
			return views[i]
		}
		view := viewOf(s.Operands[i])
		view.Origin += f.tape.Base(s.Operands[i].Value)
		return view
	}
	var checks backend.Checks
	for i, o := range s.Operands {
		switch {
		case o.Use == fuse.Writes || o.Value < 0:
		case f.intact[o.Value].result != nil:
			checks = checks.Union(f.intact[o.Value].checks)
		case f.isNoted(o.Value):
			checks = checks.Union((&source{f.storages[o.Value], operand(i), o.Kind}).checks())
		}
	}
	failure := f.failureOf(s)
	for i, o := range s.Operands {
		if o.Use == fuse.Writes && (len(checks) > 0 || f.isNoted(o.Value)) {
			f.taint(o, operand(i), checks)
		}
	}
	for i := range s.Results {
		f.failures[s.Results[i].Value] = failure
		f.make(&s.Results[i], checks)
	}
}

// make says that a result depends on some checks.
func (f *flow) make(result *fuse.View, checks backend.Checks) {
	switch {
	case len(checks) == 0 || f.steps == nil:
	case f.values[result.Value].needed:
		f.taint(*result, viewOf(*result), checks)
	default:
		f.intact[result.Value] = intact{result, checks}
	}
}

func (f *flow) isNoted(value int) bool {
	return value >= 0 && value < len(f.storages) && (f.intact[value].result != nil || f.storages[value] != nil && f.storages[value].notes.Load() != nil)
}

// taint says that a result, or an operand that is written, depends on some checks.
func (f *flow) taint(o fuse.View, view loop.View, checks backend.Checks) {
	(&Tensor{source: source{f.storage(o.Value), view, o.Kind}, owner: o.Use != fuse.Writes}).dependOn(checks)
}

func (f *flow) storage(value int) *storage {
	if f.storages[value] == nil {
		f.storages[value] = new(storage)
	}
	if u := f.intact[value]; u.result != nil {
		f.intact[value] = intact{}
		f.taint(*u.result, viewOf(*u.result), u.checks)
	}
	return f.storages[value]
}

// notesOf returns the notes that a call shares with the value of an operand, and so keeps up itself.
func (f *flow) notesOf(value int, s *fuse.Step) *notes {
	writes := func(o fuse.View) bool { return o.Value == value && o.Use == fuse.Writes }
	if f.isNoted(value) || f.steps != nil && len(s.Results) == 0 && slices.ContainsFunc(s.Operands, writes) {
		return f.storage(value).noted()
	}
	return nil
}

func (f *flow) failure(value int) error {
	if value < 0 || value >= len(f.failures) {
		return nil
	}
	return f.failures[value]
}

// failureOf returns the error of a step's first failed operand.
func (f *flow) failureOf(s *fuse.Step) (err error) {
	for _, o := range s.Operands {
		err = cmp.Or(err, f.failure(o.Value))
	}
	return err
}

// fail ends a call without results.
func (f *flow) fail(s *fuse.Step, err error) {
	for _, result := range s.Results {
		f.failures[result.Value] = err
	}
	f.next++
}

func viewOf(v fuse.View) loop.View {
	var sizes, strides [layout.MaxLeaves]int
	for i, axis := range v.Axes {
		sizes[i], strides[i] = axis.Size, axis.Stride
	}
	return loop.View{Layout: strided(sizes[:len(v.Axes)], strides[:len(v.Axes)]), Origin: v.Origin}
}
