package core

import (
	"sync/atomic"

	"github.com/layouttensor/layouttensor/internal/ir/loop"
)

// A placeholder stands for a tensor that a short cut made, in a fraction of its memory. Most are only
// ever given to further short cuts. Any other use makes the tensor, which then takes its place.
type placeholder struct {
	// typed is the first handle. It is never read from here, since a user may overwrite it and keep a copy.
	typed Handle
	full  atomic.Pointer[Tensor]
	scope *scope
	form  *form
	// result is the placeholder itself or the one that it is a view of, unless that is a tensor.
	result *placeholder
	// value is the number of a result on the tape.
	origin, value int
}

func newResult(s *scope, f *form, value int) *placeholder {
	p := &placeholder{scope: s, form: f, value: value}
	p.typed.placeholder, p.result = p, p
	return p
}

func (p *placeholder) tensor(viewed *Tensor) *Tensor {
	switch {
	case p.full.Load() != nil:
	case p.result != p:
		if viewed == nil {
			viewed = p.result.tensor(nil)
		}
		p.become(&Tensor{source: source{viewed.storage, loop.View{Layout: p.form.layout, Origin: p.origin}, p.form.kind}})
	default:
		if !p.scope.ended.Load() {
			p.scope.mu.Lock()
			p.pend()
			p.scope.mu.Unlock()
		}
		if p.full.Load() == nil {
			gone := newTensor(nil, nil, p.form.kind, loop.View{Layout: p.form.layout})
			gone.storage.scope.Store(p.scope)
			gone.storage.release()
			p.become(gone)
		}
	}
	return p.full.Load()
}

func (p *placeholder) become(t *Tensor) {
	t.knownForm.Store(p.form)
	p.full.CompareAndSwap(nil, t.within(p.scope))
}

// pend gives a result its storage, unless its call has returned. The caller holds the recording's lock.
func (p *placeholder) pend() {
	if s := p.scope; p.full.Load() == nil && !s.ended.Load() {
		t := s.newPending(s.device, p.form.kind, p.form.layout)
		t.storage.claims.Load().value = int32(p.value)
		s.values[p.value].storage, s.values[p.value].placeholder = t.storage, nil
		p.become(t)
	}
}

// pendAll comes before a flush, after which a placeholder's value would mean nothing.
func (d *draft) pendAll() {
	for i := range d.values {
		if p := d.values[i].placeholder; p != nil {
			p.pend()
		}
	}
}
