package backend

import (
	"cmp"
	"errors"
	"slices"
	"sync/atomic"
)

// A Check is the outcome of queued work that can fault. The back end settles it once the
// work has run.
type Check struct {
	// Harmless says that the work leaves its destination as it was if it faults.
	Harmless bool

	number uint64
	// inputs and explain serve until the check is settled, and fault from then on.
	inputs  Checks
	explain func(cause error) error
	fault   error

	settled, read atomic.Bool
}

// A Checker makes the check of a task. A back end that returns the task's fault at once
// does not call it.
type Checker func() *Check

var checksMade atomic.Uint64

// NewCheck returns the check of work whose inputs are valid only if other checks pass.
func NewCheck(inputs Checks, explain func(cause error) error) *Check {
	return &Check{number: checksMade.Add(1), inputs: inputs, explain: explain}
}

// Settle takes what the work reported. A fault that follows one of its inputs does not
// count, since the work ran on garbage. But a harmless fault may be forgiven, and so hides no other kind.
func (c *Check) Settle(cause error) {
	hides := func(input *Check) bool { return input.failed() && (c.Harmless || !input.Harmless) }
	if cause != nil && !slices.ContainsFunc(c.inputs, hides) {
		c.fault = c.explain(cause)
	}
	c.inputs, c.explain = nil, nil
	c.settled.Store(true)
}

// Unread returns the fault, if there is one that no tensor has given yet.
func (c *Check) Unread() error {
	if !c.settled.Load() || c.read.Load() {
		return nil
	}
	return c.fault
}

func (c *Check) failed() bool { return c.settled.Load() && c.fault != nil }
func (c *Check) passed() bool { return c.settled.Load() && c.fault == nil }

// MaxListed is the most faults that one error lists.
const MaxListed = 16

// Checks is a set, sorted from the oldest to the newest. It is shared, and so never changed.
type Checks []*Check

// Pending reports whether some check is not settled.
func (cs Checks) Pending() bool {
	return slices.ContainsFunc(cs, func(c *Check) bool { return !c.settled.Load() })
}

// A Settler is a queue that can wait for some checks, without waiting for all its work.
type Settler interface{ Settle(Checks) error }

// Await returns once the checks are settled. They are of work on the queue's device.
func (cs Checks) Await(q Queue) error {
	if !cs.Pending() {
		return nil
	}
	if settler, ok := q.(Settler); ok {
		return settler.Settle(cs)
	}
	return q.Wait()
}

// Failed reports whether Read would return a fault.
func (cs Checks) Failed() bool { return slices.ContainsFunc(cs, (*Check).failed) }

// Read returns the faults that are known, which Sync then need not give.
func (cs Checks) Read() error {
	var faults []error
	for _, c := range cs {
		if c.failed() && len(faults) < MaxListed {
			c.read.Store(true)
			faults = append(faults, c.fault)
		}
	}
	if len(faults) == 1 {
		return faults[0]
	}
	return errors.Join(faults...)
}

// Covers reports whether the set has all of another.
func (cs Checks) Covers(other Checks) bool {
	for len(other) > 0 && len(other) <= len(cs) {
		if cs[0] == other[0] {
			other = other[1:]
		}
		cs = cs[1:]
	}
	return len(other) == 0
}

// Has reports whether a check is in the set.
func (cs Checks) Has(c *Check) bool {
	_, found := slices.BinarySearchFunc(cs, c.number, func(own *Check, number uint64) int { return cmp.Compare(own.number, number) })
	return found
}

// Pruned leaves out the checks that have passed, and the faults that Read would not list. That
// keeps a set about as small as the number of pending checks. The first fault that is not harmless stays.
func (cs Checks) Pruned() Checks {
	// Checks are settled in about the order of their numbers, so if the first few need no pruning,
	// the rest seldom do.
	front := cs[:min(len(cs), MaxListed+1)]
	if !slices.ContainsFunc(front, (*Check).passed) && (len(front) <= MaxListed || front.Pending()) {
		return cs
	}
	faults, harmed := 0, false
	return slices.DeleteFunc(slices.Clone(cs), func(c *Check) bool {
		if !c.failed() {
			return c.passed()
		}
		firstHarm := !harmed && !c.Harmless
		faults, harmed = faults+1, harmed || firstHarm
		return faults > MaxListed && !firstHarm
	})
}

// Union returns the checks that are in either set.
func (cs Checks) Union(other Checks) Checks {
	switch {
	case len(other) == 0:
		return cs
	case len(cs) == 0, len(cs) == len(other) && &cs[0] == &other[0], other.Covers(cs):
		return other
	case cs.Covers(other):
		return cs
	}
	both := make(Checks, 0, len(cs)+len(other))
	for len(cs) > 0 && len(other) > 0 {
		if other[0].number < cs[0].number {
			cs, other = other, cs
		}
		if cs[0] == other[0] {
			other = other[1:]
		}
		both, cs = append(both, cs[0]), cs[1:]
	}
	return append(append(both, cs...), other...)
}

// UnionOf joins many sets, by halves.
func UnionOf(sets []Checks) Checks {
	switch len(sets) {
	case 0:
		return nil
	case 1:
		return sets[0]
	}
	return UnionOf(sets[:len(sets)/2]).Union(UnionOf(sets[len(sets)/2:]))
}

// An Alarm is a fault if the bool at the start of Flag is true.
type Alarm struct {
	Flag  *Buffer
	Fault error
	Check Checker
}
