package core

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/fuse"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/layout"
)

// Bitcast returns a view of the same bytes as another kind.
func (t *Tensor) Bitcast(kind dtype.Kind) *Tensor {
	return t.deriveView("Bitcast", func(t *Tensor) (*Tensor, error) {
		if kind == dtype.Bool && !t.holdsBools() {
			return nil, fmt.Errorf("%w: the bytes of %v need not be the 0 or 1 of a bool: use ops.Cast", fault.ErrLayout, t.kind)
		}
		view, err := t.viewInUnitsOf(kind)
		if err != nil {
			return nil, err
		}
		if t.kind == dtype.Bool && kind != dtype.Bool {
			t.storage.noted().bools.Store(true)
		}
		out := t.ViewAs(view.Layout, view.Origin)
		out.kind = kind
		return out, nil
	})
}

func (s *source) holdsBools() bool {
	n := s.storage.notes.Load()
	return s.kind == dtype.Bool || n != nil && n.bools.Load()
}

// checkKeepsBools refuses a write that could leave a bool with a byte other than 0 and 1.
func (s *source) checkKeepsBools() error {
	if s.kind != dtype.Bool && s.holdsBools() {
		return fmt.Errorf("%w: a Bitcast of bools cannot be written or shared, since they must stay 0 or 1: Clone it", fault.ErrLayout)
	}
	return nil
}

// viewInUnitsOf counts the offsets of a pinned source, and its last axis, in elements of another kind.
func (s *source) viewInUnitsOf(kind dtype.Kind) (loop.View, error) {
	from, to := s.kind.Size(), kind.Size()
	if from == to {
		return s.view, nil
	}
	return edited(s.view, func(e *edit) error {
		last := len(e.modes) - 1
		if last < 0 {
			return fmt.Errorf("%w: %v and %v differ in size, and there is no last axis to change: Unsqueeze first", fault.ErrShape, s.kind, kind)
		}
		line, empty := e.modes[last], e.empty()
		bytes, err := RowMajor([]int{line.Size(), from}) // which checks the product
		switch {
		case err != nil:
			return err
		case bytes.Size()%to != 0:
			return fmt.Errorf("%w: the %d bytes of the last axis are no whole number of %v", fault.ErrShape, bytes.Size(), kind)
		case !empty && !loop.IsContiguousByColumns(line):
			return fmt.Errorf("%w: the elements of the last axis, %v, are not adjacent: call Contiguous first", fault.ErrLayout, line)
		}
		// Memory from a back end is aligned for every kind, and a user's may not be.
		aligned := empty || e.origin*from%to == 0 && (!s.storage.shared() || s.storage.buffer.Address%uint64(to) == 0)
		for axis, mode := range e.modes[:last] {
			var whole bool
			e.modes[axis], whole = rescaled(mode, from, to)
			aligned = aligned && (whole || empty)
		}
		if !aligned {
			return fmt.Errorf("%w: a line does not begin at a multiple of %d bytes, as %v must: call Clone first", fault.ErrLayout, to, kind)
		}
		e.modes[last], e.origin = leaf(bytes.Size()/to, 1), e.origin*from/to
		return nil
	})
}

// rescaled multiplies a mode's strides by from/to, and reports whether they all come out whole.
func rescaled(mode layout.Layout, from, to int) (_ layout.Layout, whole bool) {
	sizes, strides := make([]int, mode.NumLeaves()), make([]int, mode.NumLeaves())
	whole = true
	for i := range sizes {
		size, stride := mode.Leaf(i)
		sizes[i], strides[i] = size, stride*from/to
		whole = whole && (size == 1 || stride*from%to == 0)
	}
	l, err := layout.Strided(sizes, strides)
	if err != nil { // only a tensor without elements has such strides
		return leaf(mode.Size(), 0), false
	}
	return l, whole
}

// maxGaps is how many times more elements than it has a view may span, for matchKind to copy them.
const maxGaps = 16

// matchKind serves the planner, which sees each value as one kind. An operand that reads a value as another
// kind gets a copy of the bytes that it spans. It reports false for one that writes, or that no copy suits.
func (d *draft) matchKind(o *operand) bool {
	v := d.values[o.value]
	if v.kind == o.kind {
		return true
	}
	if !v.made {
		v.bytes = v.storage.buffer.Bytes
	}
	from, to := v.kind.Size(), o.kind.Size()
	first, bytes := (&source{view: o.view, kind: o.kind}).span()
	start, end := first-first%max(from, to), ints.RoundUp(first+bytes, from)
	if o.use == fuse.Writes || end > v.bytes || o.view.Layout.Cosize()/maxGaps > o.view.Layout.Size() {
		return false
	}
	const name = "Bitcast"
	kind, whole := o.kind, layout.RowMajor((end-start)/to)
	spanned := operand{value: o.value, kind: v.kind, view: loop.View{Layout: layout.RowMajor((end - start) / from), Origin: start / from}}
	st := step{Head: fuse.Head{Role: fuse.Call}, name: name, pure: true, build: func(j *Job) error {
		out, err := j.NewResult(kind, whole)
		if err != nil {
			return err
		}
		in := j.Operands[0]
		return j.Copy(&Tensor{source: source{storage: out.storage, kind: in.kind}}, loop.View{Layout: in.view.Layout}, in)
	}}
	st.Family = d.addCall(name, &st, 0)
	d.views = append(d.views, spanned.view)
	d.addStep(&st, []operand{spanned})
	o.value, o.view.Origin = d.addResult(nil, kind, &whole, v.doubt), o.view.Origin-start/to
	return true
}
