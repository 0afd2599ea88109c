// Package cpu is the back end that runs on the host's cores.
//
// Its inner loops see only adjacent elements. A traversal cuts the planner's nest
// into blocks that fit the cache, and copies an operand to or from a scratch block
// where its layout has gaps.
package cpu

//go:generate go run ../../cmd/loopgen

import (
	"cmp"
	"math"
	"runtime"
	"sync"

	"github.com/pbnjay/memory"

	"github.com/layouttensor/layouttensor/internal/backend"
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
	pool   pool
	tracer backend.Tracer

	mu sync.Mutex
	// resident bounds the bytes that buffers may still occupy. Freed and dropped
	// ones count until their pages have gone back to the system.
	resident int
}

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
