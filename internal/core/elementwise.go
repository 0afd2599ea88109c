package core

import (
	"fmt"
	"sync"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/op"
	"github.com/layouttensor/layouttensor/internal/plan"
	"github.com/layouttensor/layouttensor/layout"
)

// Formula says how each element of a result follows from those of the inputs.
type Formula struct {
	// Name is the op that the user called.
	Name string
	Op   op.Code
	Kind dtype.Kind
	// Map is the function of op.Map.
	Map backend.Loop

	mask *plan.View
}

// Apply evaluates a formula over its broadcast inputs, into a row-major result.
func Apply(f Formula, inputs ...*Tensor) *Tensor {
	if err := pin(f.Name, inputs...); err != nil {
		return Failed(err)
	}
	defer unpin(inputs...)
	out, err := f.apply(inputs...)
	return finish(f.Name, out, err, inputs...)
}

// apply is Apply on pinned inputs. It may return a result to release with an error.
func (f Formula) apply(inputs ...*Tensor) (*Tensor, error) {
	dev, portable, err := commonDevice(inputs)
	if err != nil {
		return nil, err
	}
	if f.Op == op.Map && dev != cpu.Device() {
		return nil, fmt.Errorf("%w: a Go function cannot run on %s: move the tensor with To(device.CPU())", fault.ErrDevice, dev.Info().Name)
	}
	l := rowMajorLike(inputs[0].view.Layout)
	for _, in := range inputs[1:] {
		if l, err = broadcast(l, in.view.Layout); err != nil {
			return nil, err
		}
	}
	out, err := Allocate(dev, f.Kind, l)
	if err != nil {
		return nil, err
	}
	out.portable = portable
	return out, f.write(out, inputs...)
}

// commonDevice returns the one device of the tensors that have one.
func commonDevice(tensors []*Tensor) (dev *backend.Device, portable bool, err error) {
	for _, t := range tensors {
		switch {
		case t.portable:
		case dev == nil:
			dev = t.storage.device
		case dev != t.storage.device:
			return nil, false, mixedDevices(dev, t.storage.device)
		}
	}
	if dev == nil {
		return cpu.Device(), true, nil
	}
	return dev, false, nil
}

func mixedDevices(a, b *backend.Device) error {
	return fmt.Errorf("%w: one tensor is on %s and another on %s: move one with To", fault.ErrDevice, a.Info().Name, b.Info().Name)
}

// A taskRoom is reused, because allocating is much of the time of a small op.
type taskRoom struct {
	task backend.Elementwise
	axes [layout.MaxLeaves]plan.Axis
}

var taskRooms = sync.Pool{New: func() any { return new(taskRoom) }}

func (r *taskRoom) recycle() {
	r.task = backend.Elementwise{}
	taskRooms.Put(r)
}

// write evaluates the formula into out, which overlaps no input.
func (f Formula) write(out *Tensor, inputs ...*Tensor) error {
	if out.view.Layout.Size() == 0 {
		return nil
	}
	room := taskRooms.Get().(*taskRoom)
	defer room.recycle()
	task := &room.task
	task.Name, task.Op, task.Map = f.Name, f.Op, f.Map
	task.Out = backend.Operand{Kind: out.kind, Buffer: out.storage.buffer}
	views := [plan.MaxOperands]plan.View{plan.Out: out.view}
	if task.Masked = f.mask != nil; task.Masked {
		views[plan.Mask] = *f.mask
	}
	for i, in := range inputs {
		task.In[i].Kind = in.kind
		if in.portable && in.view.Layout.Cosize() == 1 {
			task.In[i].Value = in.loadHost(in.view.Origin)
			continue
		}
		task.In[i].Buffer, views[plan.In+i] = in.storage.buffer, in.view
	}
	var fits bool
	if task.Nest, fits = plan.Loops(&views, plan.Out, room.axes[:]); fits && !awayFrom(out, inputs) {
		return out.storage.backend().Elementwise(task)
	}
	return f.writeFromCopies(out, inputs)
}

// awayFrom reports whether a portable input is too large to travel to out's device
// as a kernel argument.
func awayFrom(out *Tensor, inputs []*Tensor) bool {
	for _, in := range inputs {
		if in.storage.device != out.storage.device && in.view.Layout.Cosize() > 1 {
			return true
		}
	}
	return false
}

// writeFromCopies serves inputs that cannot be read where they are, by way of
// row-major copies on out's device. Those share loops with any layout.
func (f Formula) writeFromCopies(out *Tensor, inputs []*Tensor) error {
	copies := make([]*Tensor, len(inputs))
	for i, in := range inputs {
		var err error
		copies[i], err = in.copyTo(out.storage.device)
		defer copies[i].Release()
		if err != nil {
			return err
		}
	}
	return f.write(out, copies...)
}

// Triangle keeps the elements on and below the k-th diagonal of the last two
// axes, or with upper those on and above it, and zeroes the others.
func Triangle(name string, t *Tensor, k int, upper bool) *Tensor {
	if err := Check(name, t); err != nil {
		return Failed(err)
	}
	l := t.view.Layout
	if l.Rank() < 2 {
		return Failed(Explain(name, fmt.Errorf("%w: a triangle needs at least two axes", fault.ErrShape), t))
	}
	rows, columns := dimFromRight(l, 1), dimFromRight(l, 0)
	// The mask's offset is row - column + k, or its negative. Clamping k keeps it from overflowing.
	k, sign := max(-rows, min(k, columns)), 1
	if upper {
		sign = -1
	}
	mask, err := layout.Strided([]int{rows, columns}, []int{sign, -sign})
	if err != nil {
		return Failed(Explain(name, fmt.Errorf("%w: %w", fault.ErrShape, err), t))
	}
	return Apply(Formula{Name: name, Op: op.Copy, Kind: t.kind, mask: &plan.View{Layout: mask, Origin: sign * k}}, t)
}
