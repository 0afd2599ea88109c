package core

import (
	"slices"

	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/layout"
)

// This file has the short cuts of views, which serve outside Fuse too. Those at a position need no precedent, since a loop may
// never come back to one.

// recallView is Recall for an op that gives a view, or else is not recalled.
func recallView(name string, arguments []int, h *Handle, general func(*Tensor) *Tensor) *Handle {
	q := question{operands: 1}
	from := &q.operand[0]
	origin, s, ok := from.set(h)
	if !ok || !from.viewable() {
		return As[bool](general(h.Untyped()))
	}
	if p := q.precedent(name, arguments); p != nil {
		return from.view(s, p.result, origin+p.shift)
	}
	t := h.Untyped()
	out := general(t)
	if out.storage == t.storage && out.form() != nil {
		q.settle(name, arguments, &precedent{result: out.form(), shift: out.view.Origin - origin})
	}
	return As[bool](out)
}

func (p *plain) viewable() bool {
	return !p.form.constant && (p.memory == nil || p.memory.storage.device.Err() == nil)
}

// view takes the scope of the operand, or nil.
func (p *plain) view(s *scope, f *form, origin int) *Handle {
	if s == nil {
		t := &Tensor{source: source{p.memory.storage, loop.View{Layout: f.layout, Origin: origin}, f.kind}}
		t.typed.tensor = t
		return &t.typed
	}
	view := &placeholder{scope: s, form: f, origin: origin, result: p.result}
	view.typed.tensor, view.typed.placeholder = p.memory, view
	return &view.typed
}

// LayoutOf returns the layout of a handle that can be used, and leaves a placeholder as it is.
func LayoutOf(h *Handle) (l layout.Layout, usable bool) {
	var p plain
	if _, _, ok := p.set(h); ok && p.viewable() {
		return p.form.layout, true
	}
	t := h.Untyped()
	return t.Layout(), t.unusable() == nil && t.storage.device.Err() == nil
}

// ReshapeOf is Reshape for a handle.
func ReshapeOf(h *Handle, shape []int) *Handle {
	return recallView("Reshape", shape, h, func(t *Tensor) *Tensor { return t.Reshape(shape) })
}

// PermuteOf is Permute for a handle.
func PermuteOf(h *Handle, axes []int) *Handle {
	return recallView("Permute", axes, h, func(t *Tensor) *Tensor { return t.Permute(axes) })
}

// TransposeOf is T for a handle.
func TransposeOf(h *Handle) *Handle { return recallView("T", nil, h, (*Tensor).T) }

// UnsqueezeOf is Unsqueeze for a handle.
func UnsqueezeOf(h *Handle, axis int) *Handle {
	return recallView("Unsqueeze", []int{axis}, h, func(t *Tensor) *Tensor { return t.Unsqueeze(axis) })
}

// EvalOf is Eval for a handle.
func EvalOf(h *Handle) *Handle {
	return recallView("Eval", nil, h, func(t *Tensor) *Tensor { return Eval("Eval", t) })
}

// SliceOf is Slice for a handle.
func SliceOf(h *Handle, ranges []Range) *Handle {
	if out := sliceShort(h, 0, ranges); out != nil {
		return out
	}
	return As[bool](h.Untyped().Slice(ranges))
}

// NarrowOf is Narrow for a handle.
func NarrowOf(h *Handle, axis, start, stop int) *Handle {
	if out := sliceShort(h, axis, []Range{{Start: start, Stop: stop, HasStop: true}}); out != nil {
		return out
	}
	return As[bool](h.Untyped().Narrow("Narrow", axis, start, stop))
}

// SplitOf is Split for a handle.
func SplitOf(h *Handle, axis int, sizes []int) []*Handle {
	var whole plain
	parts := make([]*Handle, 0, len(sizes))
	if _, _, ok := whole.set(h); ok && len(sizes) > 0 && checkSplit(whole.form.layout, axis, sizes) == nil {
		for i, start := 0, 0; i < len(sizes); i, start = i+1, start+sizes[i] {
			parts = append(parts, sliceShort(h, axis, []Range{{Start: start, Stop: start + sizes[i], HasStop: true}}))
		}
		if !slices.Contains(parts, nil) {
			return parts
		}
	}
	parts = parts[:0]
	for _, part := range h.Untyped().Split(axis, sizes) {
		parts = append(parts, As[bool](part))
	}
	return parts
}

// sliceShort takes ranges for the axes from the first on, which may count from the end.
func sliceShort(h *Handle, first int, ranges []Range) *Handle {
	var from plain
	origin, s, ok := from.set(h)
	if !ok || !from.viewable() {
		return nil
	}
	part := from.form.outline
	if first < 0 {
		first += part.rank
	}
	if first < 0 || first > part.rank-len(ranges) {
		return nil
	}
	for i := range ranges {
		axis := &part.axes[first+i]
		start, count, step, err := ranges[i].resolve(first+i, axis.size)
		if err != nil || count == 0 {
			return nil
		}
		origin += start * axis.stride
		axis.size, axis.stride = count, step*axis.stride
	}
	return from.view(s, part.form(), origin)
}
