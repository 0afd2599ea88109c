package cpu

import (
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/fault"
)

// alwaysCacheable is what the pool may hold however little has been in use.
const alwaysCacheable = 64 << 20

// Alloc takes a freed buffer if there is one, and else memory from Go's heap. So the
// collector reclaims a dropped buffer at its own pace, and any pointer keeps one alive.
func (c *Backend) Alloc(bytes int) (*backend.Buffer, error) {
	var b *backend.Buffer
	// The limit comes first, since a heap that cannot grow ends the program.
	if bytes <= c.limit {
		if b = c.pool.take(bytes); b != nil {
			c.ledger.Track(b)
			return b, nil
		}
		b = c.admit(bytes)
	}
	if b == nil {
		return nil, fmt.Errorf("%w: cpu cannot allocate %d bytes with %d in use: the machine has %d",
			fault.ErrOutOfMemory, bytes, c.ledger.Stats().InUse, c.limit)
	}
	_, capacity := sizeClass(bytes)
	b.SetHost(uncleared(min(capacity, c.limit))) // the system may refuse to map more
	preferHugePages(b.HostBytes())
	poison(b.HostBytes())
	return b, nil
}

// admit returns a buffer that is counted and still lacks its memory, or nil.
func (c *Backend) admit(bytes int) *backend.Buffer {
	c.mu.Lock()
	defer c.mu.Unlock()
	if bytes > c.limit-c.resident {
		// The heap has probably reused the same pages many times. What is in use counts
		// again because another goroutine's buffer may still lack its memory.
		c.resident = min(c.resident, mappedBytes()+c.ledger.Stats().InUse)
	}
	if bytes > c.limit-c.resident {
		c.pool.empty()
		c.ledger.Collect(debug.FreeOSMemory)
		c.resident = c.ledger.Stats().InUse + c.pool.cached()
	}
	if bytes > c.limit-c.resident {
		return nil
	}
	// Sizes that never come again must not pile up.
	if c.pool.cached() > max(c.ledger.Stats().Peak, alwaysCacheable) {
		c.pool.empty()
	}
	c.resident += bytes
	b := &backend.Buffer{Block: backend.Block{Bytes: bytes}}
	c.ledger.Track(b)
	return b
}

// mappedBytes returns all the memory that Go's runtime holds.
func mappedBytes() int {
	figures := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(figures)
	return int(figures[0].Value.Uint64() - figures[1].Value.Uint64())
}

// uncleared allocates on Go's heap without the pass of zeros that make costs, on one core.
// A Builder is the standard library's one way to that. The heap aligns a size class to 64.
func uncleared(capacity int) unsafe.Pointer {
	var memory strings.Builder
	memory.Grow(capacity)
	memory.WriteByte(0) // an empty string need not have an address
	return unsafe.Pointer(unsafe.StringData(memory.String()))
}

// Free keeps the buffer for reuse. An exposed one is left to the collector, so that
// the slices that share it stay valid.
func (c *Backend) Free(b *backend.Buffer) {
	c.ledger.Forget(b)
	if !b.Exposed() {
		poison(b.HostBytes())
		c.pool.keep(b)
	}
}

// Memory counts as in use the tensors that the collector has not found dead.
func (c *Backend) Memory() backend.MemoryStats {
	c.ledger.Sweep()
	stats := c.ledger.Stats()
	stats.Cached = c.pool.cached()
	return stats
}
