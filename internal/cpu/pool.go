package cpu

import (
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/layouttensor/layouttensor/internal/backend"
)

const (
	// alignment is a cache line, and the smallest step between size classes.
	alignment = 64
	// classesPerDoubling makes a class at most an eighth larger than the request.
	classesPerDoubling = 8
	// idlePeriod is how long a buffer stays unused in the pool, give or take as much again.
	idlePeriod = 2 * time.Second
)

// sizeClass rounds a positive size up, so that near sizes share buffers.
func sizeClass(bytes int) (class, capacity int) {
	doublings := bits.Len(uint(bytes-1) / (2 * classesPerDoubling * alignment))
	steps := (bytes-1)/alignment>>doublings + 1
	return doublings*classesPerDoubling + steps - 1, steps * alignment << doublings
}

// A pool keeps freed buffers, whose pages are mapped and may still be in the cache.
type pool struct {
	// held is the capacity of all buffers, in the pool or in use.
	held atomic.Int64

	mu      sync.Mutex
	shelves [bits.UintSize * classesPerDoubling]shelf
	bytes   int
	// ageing says that a timer will call age.
	ageing bool
}

// A shelf holds the buffers of one class, the most recently used last.
type shelf struct {
	buffers []*backend.Buffer
	// idle counts the buffers that have lain there since the last call of age.
	idle int
}

// take returns a buffer of that size, or nil.
func (p *pool) take(bytes int) *backend.Buffer {
	class, capacity := sizeClass(bytes)
	s := &p.shelves[class]
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(s.buffers) - 1
	if last < 0 {
		return nil
	}
	b := s.buffers[last]
	s.buffers[last] = nil // or the pool would keep it from being found dropped
	s.buffers, s.idle = s.buffers[:last], min(s.idle, last)
	p.bytes -= capacity
	b.Bytes = bytes
	return b
}

func (p *pool) keep(b *backend.Buffer) {
	class, capacity := sizeClass(b.Bytes)
	s := &p.shelves[class]
	p.mu.Lock()
	defer p.mu.Unlock()
	s.buffers = append(s.buffers, b)
	p.bytes += capacity
	if !p.ageing {
		p.scheduleAgeing()
	}
}

var started = time.Now()

// scheduleAgeing does nothing under testing/synctest, whose clock is in the past. A timer
// from there would stop for good with its test.
func (p *pool) scheduleAgeing() {
	if p.ageing = p.bytes > 0 && time.Since(started) >= 0; p.ageing {
		time.AfterFunc(idlePeriod, p.age)
	}
}

// writeOff stops counting a buffer that is left to the collector.
func (p *pool) writeOff(block backend.Block) {
	_, capacity := sizeClass(block.Bytes)
	p.held.Add(-int64(capacity))
}

// age gives up the buffers that a whole period did not need.
func (p *pool) age() {
	var unused []*backend.Buffer
	p.mu.Lock()
	for i := range p.shelves {
		s := &p.shelves[i]
		for _, b := range s.buffers[:s.idle] {
			_, capacity := sizeClass(b.Bytes)
			p.bytes -= capacity
			p.writeOff(b.Block)
			unused = append(unused, b)
		}
		s.buffers = slices.Delete(s.buffers, 0, s.idle)
		s.idle = len(s.buffers)
	}
	p.scheduleAgeing()
	p.mu.Unlock()
	// An idle program may not run the collector for minutes.
	for _, b := range unused {
		discardPages(b.HostBytes())
	}
}

// empty leaves every buffer to the collector.
func (p *pool) empty() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.shelves[:])
	p.held.Add(-int64(p.bytes))
	p.bytes = 0
}

func (p *pool) cached() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.bytes
}
