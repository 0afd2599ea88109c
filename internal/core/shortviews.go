package core

import "slices"

// This file has the short cuts of views. Those at a position need no precedent, since a loop may
// never come back to one.

// recallView is Recall for an op that gives a view, or else is not recalled.
func recallView(name string, arguments []int, h *Handle, general func(*Tensor) *Tensor) *Handle {
	var q question
	from := &q.operand[0]
	s := from.viewed(h)
	if s == nil || !q.begin(name, arguments, 1) {
		return As[bool](general(h.Untyped()))
	}
	if p := q.precedent(); p != nil {
		return from.view(s, p.result, p.shift)
	}
	t := h.Untyped()
	out := general(t)
	if out.err == nil && out.storage == t.storage && hasForm(&out.view.Layout) {
		q.settle(&precedent{result: formLike(out.kind, &out.view.Layout), shift: out.view.Origin - t.view.Origin})
	}
	return As[bool](out)
}

// viewed returns the scope of a view of the handle, or nil if that has no short cut.
func (p *plain) viewed(h *Handle) *scope {
	s := runningScope(h)
	if s == nil || !p.set(h) || p.constant || p.memory != nil && p.memory.storage.device.Err() != nil {
		return nil
	}
	return s
}

func (p *plain) view(s *scope, f *form, shift int) *Handle {
	view := &placeholder{scope: s, form: f, origin: p.origin + shift, result: p.result}
	view.typed.tensor, view.typed.placeholder = p.memory, view
	return &view.typed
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
	if whole.viewed(h) != nil && len(sizes) > 0 && checkSplit(*whole.layout, axis, sizes) == nil {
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
	s := from.viewed(h)
	if s == nil {
		return nil
	}
	rank := from.layout.NumLeaves()
	if first < 0 {
		first += rank
	}
	if first < 0 || first > rank-len(ranges) {
		return nil
	}
	var sizes, strides [formRank]int
	for axis := range rank {
		sizes[axis], strides[axis] = from.layout.Leaf(axis)
	}
	shift := 0
	for i := range ranges {
		axis := first + i
		start, count, step, err := ranges[i].resolve(axis, sizes[axis])
		if err != nil || count == 0 {
			return nil
		}
		shift += start * strides[axis]
		sizes[axis], strides[axis] = count, step*strides[axis]
	}
	return from.view(s, formOf(from.kind, sizes[:rank], strides[:rank]), shift)
}
