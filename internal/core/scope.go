package core

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"weak"

	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/goroutine"
)

// A scope is one call of a fused function. Ops on its tensors are recorded, and their results are its
// tensors too. A call inside another has a scope of its own in the same recording.
type scope struct {
	*recording
	parent *scope
	// number grows with the time at which the call began.
	number    uint64
	goroutine uintptr
	ended     atomic.Bool
	// op is the outermost op of Compose that the call is a part of, if any.
	op string

	// The recording's lock guards the rest. Its values from firstValue on may be the scope's, if it has
	// been flushed just so often.
	firstValue, flushesBefore int
	// held has the scope's storages that have memory. Being weak, it leaves to the collector those
	// that a long loop drops.
	held []weak.Pointer[storage]
}

var scopesBegun atomic.Uint64

var errOutlived = fmt.Errorf("%w: it was made inside a fused function, which has returned: return it too, or give it to ops.Keep", fault.ErrReleased)

// newScope begins a call inside another, or with nil a recording.
func newScope(parent *scope) *scope {
	if parent == nil {
		both := new(struct {
			scope     scope
			recording recording
		})
		s := &both.scope
		s.recording, s.number, s.goroutine = &both.recording, scopesBegun.Add(1), goroutine.ID()
		s.draft, s.begun = drafts.Get().(*draft), s.number
		return s
	}
	s := &scope{recording: parent.recording, parent: parent, op: parent.op, number: scopesBegun.Add(1), goroutine: goroutine.ID()}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nested = true
	if s.draft != nil {
		s.firstValue, s.flushesBefore = len(s.values), s.flushes
	}
	return s
}

// scopeOf returns the newest running call that any of the tensors belongs to, or nil. A kept tensor
// belongs to none on another goroutine, whose results must not end with the call.
func scopeOf(tensors ...*Tensor) (newest *scope) {
	for _, t := range tensors {
		if t == nil {
			continue
		}
		s := t.made
		for s != nil && s.ended.Load() {
			s = s.parent
		}
		if s != nil && (newest == nil || s.number > newest.number) && (t.passed.Load() != kept || s.goroutine == goroutine.ID()) {
			newest = s
		}
	}
	return newest
}

// alias returns another handle like t, in no scope. It lasts as long as t does.
func (t *Tensor) alias() *Tensor {
	return &Tensor{source: t.source, deferred: t.deferred, separate: t.separate, lazy: t.lazy, owner: t.owner, portable: t.portable, original: t.root()}
}

// unscoped returns a handle on which ops run at once.
func (t *Tensor) unscoped() *Tensor {
	if scopeOf(t) == nil {
		return t
	}
	return t.alias()
}

func unscoped(tensors []*Tensor) []*Tensor {
	out := make([]*Tensor, len(tensors))
	for i, t := range tensors {
		out[i] = t.unscoped()
	}
	return out
}

// within puts a new handle in a scope, or in none.
func (t *Tensor) within(s *scope) *Tensor {
	if s != nil {
		t.made, t.typed.tensor = s, t
	}
	return t
}

// kept is more calls than ever nest.
const kept = math.MaxInt32

// owningScope returns the call whose return ends the handle, or nil.
func (t *Tensor) owningScope() *scope {
	s := t.made
	for passed := t.passed.Load(); passed > 0 && s != nil; passed-- {
		s = s.parent
	}
	return s
}

func (t *Tensor) outlived() bool {
	s := t.owningScope()
	return s != nil && s.ended.Load()
}

// adopt takes the result of an op that ran at once.
func (s *scope) adopt(t *Tensor) *Tensor {
	if s == nil || t.err != nil {
		return t
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended.Load() {
		t.made = s
		t.storage.scope.Store(s)
		s.hold(weak.Make(t.storage))
	}
	return t
}

func (s *scope) hold(st weak.Pointer[storage]) {
	if len(s.held) == cap(s.held) {
		s.held = slices.DeleteFunc(s.held, func(p weak.Pointer[storage]) bool {
			st := p.Value()
			return st == nil || st.released()
		})
		s.held = slices.Grow(s.held, len(s.held))
	}
	s.held = append(s.held, st)
}

// Keep lets t outlive the fused functions that it was made in.
func Keep(t *Tensor) {
	if t.unusable() == nil {
		t.root().passed.Store(kept)
		t.eachStorage(func(st *storage) { st.scope.Store(nil) })
	}
}

// passOn gives a result of the call to its caller.
func (s *scope) passOn(t *Tensor) {
	if t.unusable() != nil {
		return
	}
	t = t.root()
	if passed := t.passed.Load(); t.owningScope() == s {
		t.passed.CompareAndSwap(passed, passed+1)
	}
	t.eachStorage(func(st *storage) { st.scope.CompareAndSwap(s, s.parent) })
}

// root returns the handle that an alias stands for, or else t.
func (t *Tensor) root() *Tensor {
	if t.original != nil {
		return t.original
	}
	return t
}

// eachStorage visits the storage that a tensor's elements come from.
func (t *Tensor) eachStorage(visit func(*storage)) {
	if t.deferred == nil {
		visit(t.storage)
		return
	}
	t.walk(func(part *Tensor) {
		if part.deferred == nil {
			visit(part.storage)
		}
	})
}

// end releases what the call has not passed on. The outermost call then queues the work, and returns
// an error that only showed there.
func (s *scope) end() error {
	if s.parent == nil {
		defer s.lockToFlush()()
	} else {
		s.mu.Lock()
		defer s.mu.Unlock()
	}
	s.ended.Store(true)
	for _, p := range s.held {
		switch st := p.Value(); {
		case st == nil:
		case st.scope.Load() == s:
			st.release()
		case s.parent != nil:
			s.parent.hold(p)
		}
	}
	s.held = nil
	if s.draft == nil {
		return nil
	}
	if s.flushesBefore != s.flushes {
		s.firstValue = 0
	}
	values := s.values[s.firstValue:]
	for i := range values {
		if v := &values[i]; v.made && v.storage != nil && v.storage.scope.Load() == s {
			v.storage.release()
		}
	}
	if s.parent != nil {
		return nil
	}
	return s.finish()
}
