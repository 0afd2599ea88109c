// Package core is the untyped tensor: storage, views, and the evaluation of
// operations on a back end. Packages tensor and ops are typed shells around it.
package core

import (
	"fmt"
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/layout"
)

// Typed is the contents of a tensor.Tensor. Package tensor declares its type from
// this one, so the library's other packages can convert to it, and users cannot.
type Typed[T comparable] struct {
	_      [0]*T // keeps tensors of different types from converting to each other
	tensor *Tensor
	// placeholder, if it is set, stands for the tensor. The field above then has the one that it is a view of, or nil.
	placeholder *placeholder
}

// As gives a tensor its element type.
func As[T comparable](t *Tensor) *Typed[T] {
	if t != nil && t.typed.tensor == t && t.typed.placeholder == nil {
		return (*Typed[T])(unsafe.Pointer(&t.typed))
	}
	return &Typed[T]{tensor: t}
}

// A Handle is any Typed. They differ only in a field without size.
type Handle = Typed[bool]

// Erase drops a handle's element type.
func Erase[T comparable](t *Typed[T]) *Handle { return (*Handle)(unsafe.Pointer(t)) }

// Restore undoes Erase.
func Restore[T comparable](h *Handle) *Typed[T] { return (*Typed[T])(unsafe.Pointer(h)) }

// Untyped returns the tensor: nil for a nil or zero value.
func (t *Typed[T]) Untyped() *Tensor { return Erase(t).own().asBorrowed() }

// Untyped returns the tensor of each handle.
func Untyped(handles []*Handle) []*Tensor {
	tensors := make([]*Tensor, len(handles))
	for i, h := range handles {
		tensors[i] = h.Untyped()
	}
	return tensors
}

// own is Untyped, whatever fused calls have the handle as a parameter.
func (t *Typed[T]) own() *Tensor {
	switch {
	case t == nil:
		return nil
	case t.placeholder != nil:
		return t.placeholder.tensor(t.tensor)
	}
	return t.tensor
}

// A source is elements in memory.
type source struct {
	storage *storage
	view    loop.View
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
	// separate makes an expression an input of those that use it, instead of a part of them.
	separate bool
	// lazy makes elementwise ops on the tensor give expressions.
	lazy bool
	// owner marks the handle that allocated the storage.
	owner bool
	// portable marks a Scalar, or what was made from Scalars alone. It lives on
	// the CPU, and combines with tensors on any device.
	portable bool
	ended    atomic.Bool
	// made is the fused call that records ops on the handle, and that ends it unless it is kept. passed
	// counts the calls that have returned it, each to the next outer one.
	made   *scope
	passed atomic.Int32
	// typed spares a recorded op an allocation.
	typed Handle
	// original is the handle that this one stands for, in another scope. It has no original itself.
	original *Tensor
	// loans lists the running calls that have the handle as a parameter, the newest first.
	loans atomic.Pointer[loan]
	// knownForm is set once a short cut has asked for it.
	knownForm atomic.Pointer[form]
}

// Err returns why the tensor cannot be used, or nil. It waits for work that may yet fault.
func (t *Tensor) Err() error { return t.errAs("Err") }

func (t *Tensor) errAs(name string) error {
	if err := Check(name, t); err != nil {
		return err
	}
	if t.deferred == nil && t.storage.notes.Load() == nil && t.storage.claims.Load() == nil {
		return nil
	}
	checks, err := t.inputChecks(name)
	switch {
	case err != nil:
	case t.deferred == nil:
		err = t.fault()
	default:
		err = await(t.storage.device, checks)
	}
	if err != nil {
		return Explain(name, err, t)
	}
	return nil
}

// inputChecks returns the checks of a tensor, or of an expression's inputs if those can be read. Recorded
// work that may fault has none until it is queued.
func (t *Tensor) inputChecks(op string) (backend.Checks, error) {
	inputs, _ := t.census()
	for _, in := range inputs {
		if in.storage.doubtful() {
			in.storage.settleBeside(nil, op, reading, "it asks for the faults of recorded work")
		}
		if in.storage.released() {
			return nil, in.storage.gone()
		}
		if t.deferred != nil && in.storage.stale() {
			return nil, errStale
		}
	}
	return checksOf(inputs...), nil
}

// unusable returns the bare reason why a tensor cannot be used.
func (t *Tensor) unusable() error {
	switch {
	case t == nil:
		return fault.ErrNil
	case t.err != nil:
		return t.err
	case t.storage.released():
		return t.storage.gone()
	case t.ended.Load():
		return fault.ErrReleased
	case t.original != nil:
		return t.original.unusable()
	case t.made != nil && t.outlived():
		return errOutlived
	}
	return nil
}

// NoSize stands for each size of a tensor that cannot be used. No shape may hold it, and
// unlike -1 it is not a size to infer.
const NoSize = math.MinInt32

// noLayout is the layout of a tensor that cannot be used. No tensor may be made with it.
var noLayout = leaf(0, NoSize)

var errNoShape = fmt.Errorf("%w: it was taken from a tensor that has failed or was released: check that tensor's Err", fault.ErrShape)

// Layout returns a layout without elements if the tensor cannot be used.
func (t *Tensor) Layout() layout.Layout {
	if t.unusable() != nil {
		return noLayout
	}
	return t.view.Layout
}

// Shape returns the one size NoSize if the tensor cannot be used.
func (t *Tensor) Shape() []int {
	if t.unusable() != nil {
		return []int{NoSize}
	}
	return t.view.Layout.Shape()
}

// Dim returns NoSize if the tensor cannot be used, and 0 if it has no such axis.
func (t *Tensor) Dim(axis int) int {
	if t.unusable() != nil {
		return NoSize
	}
	l := t.view.Layout
	if axis < 0 {
		axis += l.Rank()
	}
	if axis < 0 || axis >= l.Rank() {
		return 0
	}
	return l.Mode(axis).Size()
}

// Size returns NoSize if the tensor cannot be used.
func (t *Tensor) Size() int {
	if t.unusable() != nil {
		return NoSize
	}
	return t.view.Layout.Size()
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
	switch {
	case t == nil || t.err != nil || t.ended.Swap(true):
	case t.original != nil:
		t.original.Release()
	case t.owner:
		t.storage.release()
	}
}

func (t *Tensor) onCPU() bool { return t.storage.device == cpu.Device() }

// IsPortable reports whether a usable tensor combines with those on any device, as a Scalar does.
func (t *Tensor) IsPortable() bool { return t.portable }

// Kind returns the element type.
func (t *Tensor) Kind() dtype.Kind { return t.kind }

// View says where the elements lie in the buffer. Unlike Layout, it outlasts a Release.
func (t *Tensor) View() loop.View { return t.view }

// Buffer returns the memory of a tensor that is pinned, or held by its maker alone.
func (t *Tensor) Buffer() *backend.Buffer { return t.storage.buffer }

// IsExpression reports whether the elements are still to be computed.
func (t *Tensor) IsExpression() bool { return t != nil && t.deferred != nil }

// ViewAs returns another handle on the same storage.
func (t *Tensor) ViewAs(l layout.Layout, origin int) *Tensor {
	if l.Size() == 0 {
		origin = 0
	}
	out := &Tensor{source: source{t.storage, loop.View{Layout: l, Origin: origin}, t.kind}, portable: t.portable}
	return out.within(scopeOf(t))
}
