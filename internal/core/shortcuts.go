package core

// A function of many small steps would take longer to record than a GPU takes to run it. So an op that
// has a precedent skips its checks, and gives a placeholder. Such a short cut gives up wherever the
// general way has anything else to decide.

import (
	"github.com/layouttensor/layouttensor/internal/fuse"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/layout"
)

// Recall returns what general would, which is an op that under Fuse records one step on the inputs, in their
// order. Its checks and its work must depend only on the name, the arguments, and the inputs' kinds,
// layouts and device, and it must keep no tensor.
func Recall(name string, arguments []int, general func() *Tensor, inputs ...*Handle) *Handle {
	return recall(name, arguments, nil, general, inputs)
}

// recall takes a constant that general has as one more operand, or nil.
func recall(name string, arguments []int, constant *dtype.Value, general func() *Tensor, inputs []*Handle) *Handle {
	s := runningScope(inputs...)
	if s == nil {
		return As[bool](general())
	}
	var q question
	if !q.begin(name, arguments, len(inputs)) {
		return As[bool](general())
	}
	short, isNew := s.follow(&q, inputs, constant)
	if short != nil {
		return short
	}
	out := general()
	if isNew {
		s.learn(&q, out)
	}
	return As[bool](out)
}

// ApplyTo is Apply for handles, and a formula without a map or a mask.
func ApplyTo(f Formula, inputs ...*Handle) *Handle {
	return recall("", []int{int(f.Op), int(f.Kind)}, nil, func() *Tensor {
		tensors := make([]*Tensor, 0, op.MaxInputs)
		for _, h := range inputs {
			tensors = append(tensors, h.Untyped())
		}
		return Apply(f, tensors...)
	}, inputs)
}

// ApplyScalar is ApplyTo for a handle and a Scalar of its kind.
func ApplyScalar(f Formula, h *Handle, value dtype.Value) *Handle {
	return recall("", []int{int(f.Op), int(f.Kind)}, &value, func() *Tensor { return Apply(f, h.Untyped(), scalarOf(f.Kind, value)) }, []*Handle{h})
}

// ReduceOf is Reduce for a handle.
func ReduceOf(name string, how op.Reduction, h *Handle, axes []int) *Handle {
	return Recall(name, axes, func() *Tensor { return Reduce(name, how, h.Untyped(), axes) }, h)
}

// TotalOf is Total for a handle, in its own kind.
func TotalOf(name string, how op.Reduction, h *Handle, kind dtype.Kind, axes []int) *Handle {
	return Recall(name, axes, func() *Tensor { return Total(name, how, h.Untyped(), kind, axes) }, h)
}

// AssignTo is Assign for handles.
func AssignTo(dst, src *Handle) error {
	s := runningScope(dst, src)
	if s == nil {
		return Assign(dst.Untyped(), src.Untyped())
	}
	q := question{name: "Assign", operands: 2}
	short, isNew := s.follow(&q, []*Handle{dst, src}, nil)
	if short != nil {
		return nil
	}
	err := Assign(dst.Untyped(), src.Untyped())
	if isNew && err == nil {
		q.settle(&precedent{step: step{Head: fuse.Head{Role: fuse.Assign}, uses: assignUses}})
	}
	return err
}

// runningScope returns the newest running call that any of the handles is plainly in, or nil.
func runningScope(handles ...*Handle) (newest *scope) {
	for _, h := range handles {
		var s *scope
		switch {
		case h == nil:
		case h.placeholder == nil || h.placeholder.full.Load() != nil:
			s = scopeOf(h.Untyped())
		case !h.placeholder.scope.ended.Load():
			s = h.placeholder.scope
		}
		if s != nil && (newest == nil || s.number > newest.number) {
			newest = s
		}
	}
	return newest
}

// A plain is a usable tensor that a form could describe, and that is not lazy. If it is portable, it is a constant.
type plain struct {
	kind     dtype.Kind
	constant bool
	layout   *layout.Layout
	origin   int
	// form may be nil. The elements are in the storage of memory, or else are a result that has none yet.
	form   *form
	memory *Tensor
	result *placeholder
	// value is its number on the tape.
	value int
}

func (p *plain) set(h *Handle) bool {
	if h == nil {
		return false
	}
	held := h.placeholder
	if held == nil || held.full.Load() != nil {
		return p.setTensor(h.Untyped())
	}
	p.kind, p.layout, p.origin, p.form, p.memory = held.form.kind, &held.form.layout, held.origin, held.form, h.tensor
	if p.memory == nil {
		if p.memory = held.result.full.Load(); p.memory == nil {
			p.result = held.result
		}
	}
	return !held.scope.ended.Load() && (p.memory == nil || !p.memory.storage.released())
}

func (p *plain) setTensor(t *Tensor) bool {
	if t.unusable() != nil || t.lazy || t.deferred != nil {
		return false
	}
	p.kind, p.constant, p.layout, p.origin, p.memory = t.kind, t.portable, &t.view.Layout, t.view.Origin, t
	return hasForm(p.layout) && (!t.portable || t.isConstant())
}

func (p *plain) hash() uint64 {
	if p.form != nil {
		return p.form.hash
	}
	hash := mix(0, uint64(p.kind))
	for i := range p.layout.NumLeaves() {
		size, stride := p.layout.Leaf(i)
		hash = mixLeaf(hash, size, stride)
	}
	return hash
}

// follow records an op as its precedent did, and returns its result, or the destination of an Assign. If
// it returns nil, it says whether that is for lack of a precedent.
func (s *scope) follow(q *question, inputs []*Handle, constant *dtype.Value) (out *Handle, isNew bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended.Load() || s.draft == nil || s.tape.Steps()+1 >= maxSteps || !s.ask(q, inputs) {
		return nil, false
	}
	p := q.precedent()
	if p == nil {
		return nil, true
	}
	worst, ok := s.find(q, p.step.uses != nil)
	if !ok {
		return nil, false
	}
	head := p.step.Head
	if p.step.build != nil {
		head.Family = s.addCall(s.nameOf(p.step.name), &p.step, p.number)
	}
	for i := range q.operands {
		o := &q.operand[i]
		if p.step.build != nil {
			s.views = append(s.views, loop.View{Layout: *o.layout, Origin: o.origin})
		}
		s.addOperand(&p.step, o.value, o.kind, p.step.use(i), o.layout, o.origin)
	}
	if constant != nil {
		s.tape.Operand(s.addConstant(*constant), q.operand[0].kind, fuse.Reads, &layout.Layout{}, 0)
	}
	s.tape.Step(head, p.step.starts...)
	if p.result == nil {
		return inputs[0], false
	}
	result := newResult(s, p.result, s.addResult(nil, p.result.kind, &p.result.layout, worst))
	s.values[result.value].placeholder = result
	return &result.typed, false
}

// ask fills in the operands, and their device if that is the recording's. The caller holds the lock.
func (r *recording) ask(q *question, inputs []*Handle) bool {
	q.device = r.device
	for i := range q.operands {
		switch o := &q.operand[i]; {
		case !o.set(inputs[i]), o.result != nil && o.result.scope.recording != r:
			return false
		case o.result != nil, o.constant:
		case q.device == nil:
			q.device = o.memory.storage.device
		case q.device != o.memory.storage.device:
			return false
		}
	}
	return q.device != nil && q.device.Err() == nil
}

// find gives the operands their values, unless the general way would have to look at their memory. With
// assigns, the first is written.
func (r *recording) find(q *question, assigns bool) (worst doubt, ok bool) {
	for i := range q.operands {
		if o := &q.operand[i]; o.result == nil && !r.mayTake(o, access(assigns && i == 0)) {
			return sound, false
		}
	}
	r.device = q.device
	constants := len(r.constants)
	for i := range q.operands {
		o := &q.operand[i]
		if o.result != nil {
			o.value = o.result.value
		} else if !r.take(o) {
			r.constants = r.constants[:constants]
			return sound, false
		}
		if r.doubted && o.value >= 0 {
			worst = max(worst, r.values[o.value].doubt)
		}
	}
	if to := &q.operand[0]; assigns && worst != sound {
		r.constants = r.constants[:constants]
		return sound, false
	} else if assigns && to.result == nil && !to.memory.storage.claimOf(r).writes {
		r.claim(to.memory.storage, to.value, writing)
	}
	return worst, true
}

// mayTake reports whether an access needs nothing flushed, nobody told, and no room measured.
func (r *recording) mayTake(o *plain, how access) bool {
	memory := o.memory.storage
	if memory.shared() || (o.constant || how == writing) && memory.notes.Load() != nil {
		return false
	}
	if o.constant {
		return how == reading && memory.claims.Load() == nil
	}
	known := false
	for c := memory.claims.Load(); c != nil; c = c.next {
		if c.by != r && (c.writes || how == writing) || c.by == r && r.values[c.value].kind != o.kind {
			return false
		}
		known = known || c.by == r
	}
	return known || r.freshBytes <= littleMemory || !r.isFresh(memory)
}

// take is resolve for an operand in memory.
func (r *recording) take(o *plain) bool {
	memory := o.memory.storage
	if c := memory.claimOf(r); c != nil {
		o.value = int(c.value)
		return r.values[o.value].kind == o.kind
	}
	switch {
	case !memory.pin():
		return false
	case o.constant:
		o.value, o.origin = r.addConstant(o.memory.loadHost(o.origin)), 0
		memory.unpin()
	default:
		o.value = r.addGiven(memory, o.kind)
	}
	return true
}

// learn makes a precedent of the last step, if that has given out.
func (s *scope) learn(q *question, out *Tensor) {
	if out.err != nil || !hasForm(&out.view.Layout) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := out.storage.claimOf(s.recording); c != nil && c.made && int(c.value) == s.last.result && !s.last.MayFault {
		q.settle(&precedent{step: s.last.step, result: formLike(out.kind, &out.view.Layout)})
	}
}
