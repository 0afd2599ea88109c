// Package cpu is the back end that runs on the host's cores.
//
// Package blocking cuts a task's nest into blocks that fit the cache, and package parallel shares
// those among the cores. The loops of package inner see only adjacent elements, so an operand whose
// layout has gaps is packed into a scratch block, or unpacked from one.
package cpu

import (
	"cmp"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pbnjay/memory"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
)

const deviceName = "cpu"

// Device returns the one CPU device.
var Device = sync.OnceValue(func() *backend.Device {
	tables, err := inner.Chosen()
	device := New(deviceName, tables[0])
	device.Info().Err = err
	return device
})

// New returns a device with memory of its own, that runs the loops of one instruction set.
func New(name string, table *inner.Table) *backend.Device {
	// Each figure is 0 where there is none.
	container, _ := memlimit.FromCgroup()
	bytes := int(min(cmp.Or(memory.TotalMemory(), math.MaxInt), cmp.Or(container, math.MaxInt), math.MaxInt))
	if runtime.GOARCH == "wasm" {
		bytes = math.MaxInt32 // half of what it can address, since Go's heap needs room to spare
	}
	q := &Queue{Table: table, memory: newBackend(bytes)}
	q.memory.table = table
	return backend.NewDevice(&backend.Info{
		Name:       name,
		Properties: backend.Properties{Model: runtime.GOARCH, Memory: bytes, Processors: runtime.NumCPU()},
		Host:       true,
		Backend:    q.memory,
		Queue:      q,
		Tracer:     &q.Tracer,
	})
}

// Backend implements backend.Backend on Go's heap.
type Backend struct {
	table  *inner.Table
	limit  atomic.Int64
	ledger backend.Ledger
	pool   pool
	space  addressSpace

	mu sync.Mutex
	// resident bounds the bytes that buffers may still occupy. Freed and dropped
	// ones count until their pages have gone back to the system.
	resident int
}

func newBackend(limit int) *Backend {
	b := new(Backend)
	b.limit.Store(int64(limit))
	b.pool.Classes = sizeClasses
	b.ledger.Reclaim = func(block backend.Block, _ *backend.Usage) { b.pool.writeOff(block) }
	return b
}
