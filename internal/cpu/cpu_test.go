package cpu

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/fault"
)

const mebibyte = 1 << 20

func TestTheLimitCountsOnlyLiveBuffers(t *testing.T) {
	c := &Backend{limit: 20 * mebibyte}
	kept, err := c.Alloc(12 * mebibyte)
	require.NoError(t, err)
	var (
		workers  sync.WaitGroup
		failures atomic.Int64
	)
	for range 4 {
		workers.Go(func() {
			for range 100 {
				if _, err := c.Alloc(mebibyte); err != nil {
					failures.Add(1)
				}
				c.Memory() // reads the weak pointers, which must not spoil a collection
			}
		})
	}
	workers.Wait()
	assert.Zero(t, failures.Load())

	_, err = c.Alloc(9 * mebibyte)
	require.ErrorIs(t, err, fault.ErrOutOfMemory)
	runtime.KeepAlive(kept)
}

func TestRoundingUpNeverPassesTheLimit(t *testing.T) {
	c := &Backend{limit: 65 * mebibyte} // whose size class has 72
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	c.Free(mustAlloc(t, c, c.limit))
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(66*mebibyte))
	_, err := c.Alloc(c.limit + 1)
	require.ErrorIs(t, err, fault.ErrOutOfMemory)
}

func TestFreedBuffersLeaveTheHeapBeforeTheLimitIsPassed(t *testing.T) {
	c := &Backend{limit: 100 * mebibyte}
	debug.FreeOSMemory()
	before := mappedBytes()
	for range 5 {
		b := mustAlloc(t, c, 60*mebibyte)
		assert.Less(t, mappedBytes()-before, c.limit)
		b.Expose() // so that it is not simply reused
		c.Free(b)
	}
}
