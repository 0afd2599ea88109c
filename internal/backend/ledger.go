package backend

import (
	"runtime"
	"slices"
	"sync"
	"weak"
)

// Ledger counts the buffers that a back end has handed out, and finds those that
// the program dropped without freeing. It uses weak pointers because they are
// clear when runtime.GC returns, while cleanups may still be waiting to run.
type Ledger struct {
	// Reclaim, if set, is given the memory of each dropped buffer.
	Reclaim func(Block)

	mu          sync.Mutex
	leases      []*lease
	inUse, peak int
	// A sweep is due when either figure has doubled since the last, which keeps
	// its cost constant for each allocation.
	sweptLeases, sweptBytes int
}

type lease struct {
	buffer weak.Pointer[Buffer]
	block  Block
	index  int
}

const (
	minSweepLeases = 1 << 10
	minSweepBytes  = 16 << 20
)

// Track starts counting b, unless that would take the bytes in use past limit.
func (l *Ledger) Track(b *Buffer, limit int) bool {
	if b.lease == nil {
		b.lease = &lease{buffer: weak.Make(b), block: b.Block}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.leases) > 2*l.sweptLeases+minSweepLeases || l.inUse > 2*l.sweptBytes+minSweepBytes {
		l.sweep()
	}
	if b.Bytes > limit-l.inUse {
		return false
	}
	b.lease.index = len(l.leases)
	l.leases = append(l.leases, b.lease)
	l.inUse += b.Bytes
	l.peak = max(l.peak, l.inUse)
	return true
}

// Forget stops counting b. It may be tracked again.
func (l *Ledger) Forget(b *Buffer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.remove(b.lease)
	runtime.KeepAlive(b) // or a sweep could remove it first
}

func (l *Ledger) remove(gone *lease) {
	last := len(l.leases) - 1
	l.leases[gone.index] = l.leases[last]
	l.leases[last].index = gone.index
	l.leases[last] = nil
	l.leases = l.leases[:last]
	l.inUse -= gone.block.Bytes
}

// Sweep reclaims the buffers that the collector has already found dropped.
func (l *Ledger) Sweep() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sweep()
}

func (l *Ledger) sweep() {
	for _, lease := range slices.Backward(l.leases) {
		if lease.buffer.Value() == nil {
			l.remove(lease)
			if l.Reclaim != nil {
				l.Reclaim(lease.block)
			}
		}
	}
	l.sweptLeases, l.sweptBytes = len(l.leases), l.inUse
}

// Collect runs the collector and reclaims every dropped buffer.
func (l *Ledger) Collect() {
	runtime.GC()
	l.Sweep()
}

// Stats returns the bytes in use now and at most.
func (l *Ledger) Stats() MemoryStats {
	l.mu.Lock()
	defer l.mu.Unlock()
	return MemoryStats{InUse: l.inUse, Peak: l.peak}
}
