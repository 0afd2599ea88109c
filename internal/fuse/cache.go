package fuse

import (
	"container/list"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/layouttensor/layouttensor/internal/backend"
)

// A cache keeps at most maxPlans plans, whose tapes have maxTapeBytes in all. A plan takes a few
// times the memory of its tape.
const maxPlans, maxTapeBytes = 1024, 32 << 20

// A Prepared is a plan with a pass for each of its groups.
type Prepared struct {
	*Plan
	Passes []backend.Pass
	// Number is that of no other.
	Number uint64
	key    cacheKey
}

var plansPrepared atomic.Uint64

type cacheKey struct {
	on   backend.Backend
	tape string
}

// A Cache keeps the plans that were used last. Its zero value is empty.
type Cache struct {
	mu     sync.Mutex
	places map[cacheKey]*list.Element
	recent list.List
	bytes  int
}

// Get returns a tape's plan for a back end.
func (c *Cache) Get(t *Tape, on backend.Backend) (*Prepared, error) {
	if known := c.find(cacheKey{on, t.key()}); known != nil {
		return known, nil
	}
	plan := NewPlan(t)
	passes, err := on.Prepare(plan.Groups)
	if err != nil {
		return nil, err
	}
	prepared := &Prepared{plan, passes, plansPrepared.Add(1), cacheKey{on, strings.Clone(t.key())}}
	c.add(prepared)
	return prepared, nil
}

func (c *Cache) find(key cacheKey) *Prepared {
	c.mu.Lock()
	defer c.mu.Unlock()
	place := c.places[key]
	if place == nil {
		return nil
	}
	c.recent.MoveToFront(place)
	return place.Value.(*Prepared)
}

func (c *Cache) add(p *Prepared) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.places == nil {
		c.places = map[cacheKey]*list.Element{}
	}
	if c.places[p.key] != nil {
		return
	}
	c.places[p.key] = c.recent.PushFront(p)
	c.bytes += len(p.key.tape)
	for len(c.places) > maxPlans || c.bytes > maxTapeBytes {
		oldest := c.recent.Remove(c.recent.Back()).(*Prepared)
		delete(c.places, oldest.key)
		c.bytes -= len(oldest.key.tape)
	}
}
