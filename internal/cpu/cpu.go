// Package cpu is the back end that runs on the host's cores.
//
// Its inner loops see only adjacent elements. A traversal cuts the planner's nest
// into blocks that fit the cache, and copies an operand to or from a scratch block
// where its layout has gaps.
package cpu

//go:generate go run ../../cmd/loopgen

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"sync"
	"unsafe"

	"github.com/pbnjay/memory"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/plan"
)

// Device returns the one CPU device.
var Device = sync.OnceValue(func() *backend.Device {
	// TotalMemory gives 0 on a system that it cannot ask.
	host := &Backend{limit: cmp.Or(int(min(memory.TotalMemory(), math.MaxInt)), math.MaxInt)}
	return backend.NewDevice(&backend.Info{
		Name:       "cpu",
		Properties: backend.Properties{Model: runtime.GOARCH, Memory: host.limit, Processors: runtime.NumCPU()},
		Backend:    host,
		Tracer:     &host.tracer,
	})
})

// Backend implements backend.Backend on Go's heap.
type Backend struct {
	limit  int
	ledger backend.Ledger
	tracer backend.Tracer

	mu sync.Mutex
	// resident bounds the bytes that buffers may still occupy. Freed and dropped
	// ones count until their pages have gone back to the system.
	resident int
}

// Alloc checks the limit first, since a make that fails ends the program.
func (c *Backend) Alloc(bytes int) (*backend.Buffer, error) {
	b := &backend.Buffer{Block: backend.Block{Bytes: bytes}}
	if !c.admit(b) {
		return nil, fmt.Errorf("%w: cpu cannot allocate %d bytes with %d in use: the machine has %d",
			fault.ErrOutOfMemory, bytes, c.ledger.Stats().InUse, c.limit)
	}
	b.SetHost(unsafe.Pointer(unsafe.SliceData(make([]uint64, plan.CeilDiv(bytes, 8)))))
	return b, nil
}

func (c *Backend) admit(b *backend.Buffer) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if b.Bytes > c.limit-c.resident && b.Bytes <= c.limit {
		c.ledger.Collect(debug.FreeOSMemory)
		c.resident = c.ledger.Stats().InUse
	}
	if b.Bytes > c.limit-c.resident {
		return false
	}
	c.resident += b.Bytes
	c.ledger.Track(b)
	return true
}

// Free leaves the memory to the collector, so a slice that shares it stays valid.
func (c *Backend) Free(b *backend.Buffer) { c.ledger.Forget(b) }

func (*Backend) Write(dst *backend.Buffer, offset int, src []byte) error {
	parallelCopy(dst.HostBytes()[offset:], src)
	return nil
}

func (*Backend) Read(dst []byte, src *backend.Buffer, offset int) error {
	parallelCopy(dst, src.HostBytes()[offset:][:len(dst)])
	return nil
}

// Sync has nothing to wait for: tasks finish before their calls return.
func (*Backend) Sync() error { return nil }

// Memory returns the bytes of the tensors that the collector has not found dead.
func (c *Backend) Memory() backend.MemoryStats {
	c.ledger.Sweep()
	return c.ledger.Stats()
}
