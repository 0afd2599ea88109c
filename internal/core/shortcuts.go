package core

// A function of many small steps would take longer to record than a GPU takes to run it. So an op that
// has a precedent skips its checks, and gives a placeholder. Such a short cut gives up wherever the
// general way has anything else to decide.

import (
	"math"

	"github.com/layouttensor/layouttensor/internal/fuse"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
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
	if s == nil || len(inputs) > maxRecalled {
		return As[bool](general())
	}
	var q question
	s.mu.Lock()
	short, isNew := s.follow(&q, name, arguments, inputs, constant)
	s.mu.Unlock()
	if short != nil {
		return short
	}
	out := general()
	if isNew {
		if st, ok := s.stepOf(out, q.values); ok && out.form() != nil {
			q.settleStep(name, arguments, st, constant != nil, out.form())
		}
	}
	return As[bool](out)
}

// stepOf returns the step that has given a result, if that is the last, cannot fault, and came after so many values.
func (s *scope) stepOf(result *Tensor, values int) (step, bool) {
	if result.err != nil {
		return step{}, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := result.storage.claimOf(s.recording); c != nil && c.made && int(c.value) == s.last.result && s.last.result >= values {
		return s.last.step, !s.last.MayFault
	}
	return step{}, false
}

// ApplyTo is Apply for handles, and a formula without a map or a mask.
func ApplyTo(f Formula, inputs ...*Handle) *Handle {
	return recall("", []int{int(f.Op)<<8 | int(f.Kind)}, nil, func() *Tensor {
		tensors := make([]*Tensor, 0, op.MaxInputs)
		for _, h := range inputs {
			tensors = append(tensors, h.Untyped())
		}
		return Apply(f, tensors...)
	}, inputs)
}

// ApplyScalar is ApplyTo for a handle and a Scalar of its kind.
func ApplyScalar(f Formula, h *Handle, value dtype.Value) *Handle {
	return recall("", []int{int(f.Op)<<8 | int(f.Kind)}, &value, func() *Tensor { return Apply(f, h.Untyped(), scalarOf(f.Kind, value)) }, []*Handle{h})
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
	var q question
	s.mu.Lock()
	short, isNew := s.follow(&q, "", nil, []*Handle{dst, src}, nil)
	s.mu.Unlock()
	if short != nil {
		return nil
	}
	err := Assign(dst.Untyped(), src.Untyped())
	if isNew && err == nil {
		q.settleStep("", nil, step{Head: fuse.Head{Role: fuse.Assign}, uses: assignUses}, false, nil)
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

// A plain is a usable tensor that has a form.
type plain struct {
	form *form
	// The elements are in the storage of memory, or else are a result that has none yet.
	memory *Tensor
	result *placeholder
}

// set returns the handle's origin, and its running scope if it has one. It fails unless the handle is plain.
func (p *plain) set(h *Handle) (origin int, s *scope, ok bool) {
	if h == nil {
		return 0, nil, false
	}
	held, t := h.placeholder, h.tensor
	if held == nil || held.full.Load() != nil {
		t = h.Untyped()
		if t.unusable() != nil {
			return 0, nil, false
		}
		p.form, p.memory = t.form(), t
		return t.view.Origin, scopeOf(t), p.form != nil
	}
	if t == nil {
		if t = held.result.full.Load(); t == nil {
			p.result = held.result
		}
	}
	p.form, p.memory = held.form, t
	return held.origin, held.scope, !held.scope.ended.Load() && (t == nil || !t.storage.released())
}

// unknown is the value of an operand that needs a closer look.
const unknown = math.MaxInt

// follow records an op as its precedent did, and returns its result, or the destination of an Assign. If
// it returns nil, it says whether that is for lack of a precedent. The caller holds the lock.
func (s *scope) follow(q *question, name string, arguments []int, inputs []*Handle, constant *dtype.Value) (out *Handle, isNew bool) {
	r, d := s.recording, s.draft
	if s.ended.Load() || d == nil || d.tape.Steps()+1 >= maxSteps {
		return nil, false
	}
	q.device, q.operands = d.device, len(inputs)
	known := true
	for i, h := range inputs {
		o, at := &q.operand[i], &q.at[i]
		origin, _, ok := o.set(h)
		if !ok || o.result != nil && o.result.scope.recording != r {
			return nil, false
		}
		at.Origin = origin
		if o.result != nil {
			at.Value = o.result.value
			continue
		}
		memory := o.memory.storage
		if c := memory.claims.Load(); c != nil && c.by == r && c.next == nil && !memory.shared() && !o.form.constant && d.values[c.value].kind == o.form.kind {
			at.Value = int(c.value)
			continue
		}
		at.Value, known = unknown, false
		if !o.form.constant && q.device != memory.device {
			if q.device != nil {
				return nil, false
			}
			q.device = memory.device
		}
	}
	if q.device == nil || q.device.Err() != nil {
		return nil, false
	}
	p := q.precedent(name, arguments)
	if p == nil {
		q.values = len(d.values)
		return nil, true
	}
	assigns, worst := p.result == nil, sound
	if assigns && !r.mayWrite(q) || !known && !r.takeAll(q) {
		return nil, false
	}
	for i := 0; d.doubted && i < len(inputs); i++ {
		if value := q.at[i].Value; value >= 0 {
			worst = max(worst, d.values[value].doubt)
		}
	}
	if constant != nil {
		q.at[len(inputs)].Value = d.addConstant(*constant)
	}
	if p.step.build == nil {
		d.tape.Repeat(p.phrase, 0, q.at[:])
	} else {
		s.followCall(q, p)
	}
	if assigns {
		if to := q.operand[0].memory; to != nil && !to.storage.claimOf(r).writes {
			r.claim(to.storage, q.at[0].Value, writing)
		}
		return inputs[0], false
	}
	result := newResult(s, p.result, len(d.values))
	d.values = append(d.values, recordedValue{placeholder: result, kind: p.result.kind, made: true, doubt: worst, bytes: p.result.bytes})
	return &result.typed, false
}

func (s *scope) followCall(q *question, p *precedent) {
	family := s.addCall(s.nameOf(p.step.name), &p.step, p.number)
	for i := range q.operands {
		s.views = append(s.views, loop.View{Layout: q.operand[i].form.layout, Origin: q.at[i].Origin})
	}
	if p.phrase != nil {
		s.tape.Repeat(p.phrase, family, q.at[:])
		return
	}
	s.addStep(&p.step, q.asOperands(&p.step))
	s.tape.Result(p.result.kind, &p.result.layout)
}

// mayWrite reports whether an Assign has no fault to look at, and nobody to flush or to tell.
func (r *recording) mayWrite(q *question) bool {
	for i := range q.operands {
		memory, value := q.operand[i].memory, q.at[i].Value
		if memory != nil && (i == 0 || value == unknown) && memory.storage.notes.Load() != nil {
			return false
		}
		if value == unknown {
			if memory.storage.claims.Load() != nil || i == 0 && memory.portable {
				return false
			}
		} else if r.values[value].doubt != sound {
			return false
		}
	}
	return true
}

// takeAll is resolve for the unknown operands, unless one needs something flushed or the room measured.
func (r *recording) takeAll(q *question) bool {
	for i := range q.operands {
		if q.at[i].Value == unknown && !r.mayRead(&q.operand[i]) {
			return false
		}
	}
	r.device = q.device
	for i := range q.operands {
		o, at := &q.operand[i], &q.at[i]
		switch {
		case at.Value != unknown:
		case !o.memory.storage.pin():
			return false
		case o.form.constant:
			at.Value, at.Origin = r.addConstant(o.memory.loadHost(at.Origin)), 0
			o.memory.storage.unpin()
		default:
			// Two operands may be new views of one storage.
			if at.Value = r.addGiven(o.memory.storage, o.form.kind); r.values[at.Value].kind != o.form.kind {
				return false
			}
		}
	}
	return true
}

func (r *recording) mayRead(o *plain) bool {
	memory := o.memory.storage
	for c := memory.claims.Load(); c != nil; c = c.next {
		if c.by != r && c.writes || o.form.constant {
			return false
		}
	}
	if o.form.constant {
		return !memory.shared() && memory.notes.Load() == nil
	}
	return !memory.shared() && (r.freshBytes <= littleMemory || !r.isFresh(memory))
}
