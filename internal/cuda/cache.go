package cuda

import (
	"math/bits"
	"sync"

	"github.com/layouttensor/layouttensor/internal/backend"
)

const (
	// minGranule is far more than the aligned vector that a kernel may read around
	// a tensor's last element.
	minGranule = 512
	maxGranule = 32 << 20
)

// sizeClass rounds up by at most an eighth, so that near sizes share buffers.
func sizeClass(bytes int) int {
	granule := min(max(1<<bits.Len(uint(bytes))/16, minGranule), maxGranule)
	return (bytes + granule - 1) &^ (granule - 1)
}

// A cache holds free buffers, on a shelf for each size class.
type cache struct {
	mu      sync.Mutex
	shelves map[int]*shelf
	bytes   int
}

type shelf struct{ buffers []*backend.Buffer }

func (c *cache) keep(buffer *backend.Buffer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	free := c.shelves[buffer.Bytes]
	if free == nil {
		free = new(shelf)
		c.shelves[buffer.Bytes] = free
	}
	free.buffers = append(free.buffers, buffer)
	c.bytes += buffer.Bytes
}

// take returns a buffer of that class, or nil.
func (c *cache) take(size int) *backend.Buffer {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pop(size)
}

func (c *cache) pop(size int) *backend.Buffer {
	free := c.shelves[size]
	if free == nil || len(free.buffers) == 0 {
		return nil
	}
	last := len(free.buffers) - 1
	buffer := free.buffers[last]
	free.buffers[last] = nil // or the cache would keep it from being found dropped
	free.buffers = free.buffers[:last]
	c.bytes -= size
	return buffer
}

// takeSurplus removes that many bytes, or all that there are, each time from the fullest shelf.
func (c *cache) takeSurplus(bytes int) (buffers []*backend.Buffer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for keep := max(c.bytes-bytes, 0); c.bytes > keep; {
		fullest, most := 0, 0
		for size, free := range c.shelves {
			if holds := size * len(free.buffers); holds > most {
				fullest, most = size, holds
			}
		}
		buffers = append(buffers, c.pop(fullest))
	}
	return buffers
}

func (c *cache) size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes
}
