// Package core is the untyped tensor: storage, views, and the evaluation of
// operations on a back end. Packages tensor and ops are typed shells around it.
package core

import (
	"sync/atomic"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/plan"
	"github.com/layouttensor/layouttensor/layout"
)

// Typed is the contents of a tensor.Tensor. Package tensor declares its type from
// this one, so the library's other packages can convert to it, and users cannot.
type Typed[T comparable] struct {
	_      [0]*T // keeps tensors of different types from converting to each other
	tensor *Tensor
}

// As gives a tensor its element type.
func As[T comparable](t *Tensor) *Typed[T] { return &Typed[T]{tensor: t} }

// Untyped returns the tensor: nil for a nil or zero value.
func (t *Typed[T]) Untyped() *Tensor {
	if t == nil {
		return nil
	}
	return t.tensor
}

// A source is elements in memory.
type source struct {
	storage *storage
	view    plan.View
	kind    dtype.Kind
}

func (s *source) operand() backend.Operand {
	return backend.Operand{Kind: s.kind, Buffer: s.storage.buffer}
}

// Tensor is a view of storage, an expression, or an error. Its methods accept a nil
// receiver.
type Tensor struct {
	source
	err error
	// deferred gives the elements of an expression. Its storage has no buffer, and its
	// layout is the one that evaluating it will give.
	deferred *deferred
	// lazy makes elementwise ops on the tensor give expressions.
	lazy bool
	// owner marks the handle that allocated the storage.
	owner bool
	// portable marks a Scalar, or what was made from Scalars alone. It lives on
	// the CPU, and combines with tensors on any device.
	portable bool
	ended    atomic.Bool
}

// Err returns why the tensor cannot be used, or nil.
func (t *Tensor) Err() error {
	err := Check("Err", t)
	if err == nil && t.readsReleased() {
		return Explain("Err", fault.ErrReleased, t)
	}
	return err
}

// unusable returns the bare reason why a tensor cannot be used.
func (t *Tensor) unusable() error {
	switch {
	case t == nil:
		return fault.ErrNil
	case t.err != nil:
		return t.err
	case t.ended.Load() || t.storage.released():
		return fault.ErrReleased
	}
	return nil
}

// Layout returns the zero layout if the tensor cannot be used.
func (t *Tensor) Layout() layout.Layout {
	if t.unusable() != nil {
		return layout.Layout{}
	}
	return t.view.Layout
}

// Device returns where the tensor lives. The device of a failed tensor carries
// its error on to the tensors made there.
func (t *Tensor) Device() *backend.Device {
	if err := Check("Device", t); err != nil {
		return backend.NewDevice(&backend.Info{Name: "none", Err: err})
	}
	return t.storage.device
}

// Release ends the handle, and frees the storage if the handle allocated it.
func (t *Tensor) Release() {
	if t == nil || t.err != nil || t.ended.Swap(true) {
		return
	}
	if t.owner {
		t.storage.release()
	}
}

func (t *Tensor) onCPU() bool { return t.storage.device == cpu.Device() }

// viewAs returns another handle on the same storage.
func (t *Tensor) viewAs(l layout.Layout, origin int) *Tensor {
	if l.Size() == 0 {
		origin = 0
	}
	return &Tensor{source: source{t.storage, plan.View{Layout: l, Origin: origin}, t.kind}, portable: t.portable}
}
