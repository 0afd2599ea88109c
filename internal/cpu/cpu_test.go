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
	c := newBackend(20 * mebibyte)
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
	c := newBackend(71 * mebibyte)
	_, err := c.Alloc(65 * mebibyte)
	require.ErrorIs(t, err, fault.ErrOutOfMemory)
	require.ErrorContains(t, err, "68157440 bytes (75497472 when rounded up) with 0 in use and a limit of 74448896")
	c.Free(mustAlloc(t, c, 64*mebibyte))
}

func TestFreedBuffersLeaveTheHeapBeforeTheLimitIsPassed(t *testing.T) {
	c := newBackend(100 * mebibyte)
	debug.FreeOSMemory()
	before := mappedBytes()
	for range 5 {
		b := mustAlloc(t, c, 60*mebibyte)
		assert.Less(t, mappedBytes()-before, 100*mebibyte)
		b.Expose() // so that it is not simply reused
		c.Free(b)
	}
}
