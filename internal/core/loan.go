package core

import (
	"sync"
	"sync/atomic"

	"github.com/layouttensor/layouttensor/internal/goroutine"
)

// A loan makes a parameter stand for a proxy in a call's scope, on that call's goroutine alone. So the function
// has the caller's own pointers, which it may compare or use as keys, while other goroutines go on using them.
type loan struct {
	handle *Handle
	// lent is what the handle held when the call began. It has the loan in its list if there is a proxy.
	lent, proxy *Tensor
	next        atomic.Pointer[loan]
}

// lending guards changes to the lists of loans. A reader needs no lock, since a loan that leaves a list still leads on.
var lending sync.Mutex

// asBorrowed returns the proxy of the goroutine's innermost call that has t as a parameter, or else t.
func (t *Tensor) asBorrowed() *Tensor {
	if t == nil || t.loans.Load() == nil {
		return t
	}
	return t.proxyOn(goroutine.ID())
}

func (t *Tensor) proxyOn(id uintptr) *Tensor {
	for l := t.loans.Load(); l != nil; l = l.next.Load() {
		if l.proxy.made.goroutine == id {
			return l.proxy
		}
	}
	return t
}

// borrow begins the loans, which have only their handles. A Scalar needs no proxy, since ops on it alone are no work.
func (s *scope) borrow(loans []loan) {
	for i := range loans {
		l := &loans[i]
		l.lent = l.handle.own()
		if t := l.lent; t.unusable() == nil && !t.portable {
			l.proxy = t.alias().within(s)
			l.proxy.knownForm.Store(t.knownForm.Load())
		}
	}
	lending.Lock()
	defer lending.Unlock()
	for i := range loans {
		if l := &loans[i]; l.proxy != nil {
			l.next.Store(l.lent.loans.Load())
			l.lent.loans.Store(l)
		}
	}
}

// giveBack ends the loans, and keeps any tensor with which the function has overwritten a parameter.
func giveBack(loans []loan) {
	lending.Lock()
	for i := len(loans) - 1; i >= 0; i-- { // the last is nearest to the head of its list
		if l := &loans[i]; l.proxy != nil {
			link := &l.lent.loans
			for link.Load() != l {
				link = &link.Load().next
			}
			link.Store(l.next.Load())
		}
	}
	lending.Unlock()
	for i := range loans {
		if t := loans[i].handle.own(); t != loans[i].lent {
			Keep(t)
		}
	}
}
