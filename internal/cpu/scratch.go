package cpu

import (
	"sync"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cpu/parallel"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// Scratch counts towards the memory limit.
func (q *Queue) Scratch(kind dtype.Kind, elements int) (*backend.Buffer, error) {
	return backend.AllocArray(q.memory, kind, elements)
}

// FreeScratch keeps the buffer for reuse.
func (q *Queue) FreeScratch(b *backend.Buffer) { q.memory.Free(b) }

// ForWithScratch is parallel.For for work that needs so many bytes on each core. They start at a cache line, and are not cleared.
// Items whose core finds no room wait for the others to end, so one core's scratch is all that the limit must allow.
func (q *Queue) ForWithScratch(items, elementsEach, bytes int, work func(scratch []byte, first, end int)) error {
	if bytes == 0 {
		parallel.For(items, elementsEach, func(first, end int) { work(nil, first, end) })
		return nil
	}
	var waiting struct {
		sync.Mutex
		ranges [][2]int
	}
	parallel.For(items, elementsEach, func(first, end int) {
		waiting.Lock()
		full := len(waiting.ranges) > 0 // each failure costs a collection
		waiting.Unlock()
		if full || q.withScratch(bytes, work, first, end) != nil {
			waiting.Lock()
			defer waiting.Unlock()
			waiting.ranges = append(waiting.ranges, [2]int{first, end})
		}
	})
	for _, r := range waiting.ranges {
		if err := q.withScratch(bytes, work, r[0], r[1]); err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) withScratch(bytes int, work func(scratch []byte, first, end int), first, end int) error {
	scratch, err := q.Scratch(dtype.Uint8, bytes+alignment)
	if err != nil {
		return err
	}
	defer q.FreeScratch(scratch)
	work(scratch.HostBytes()[-uintptr(scratch.Host)%alignment:][:bytes], first, end)
	return nil
}

// A Carver cuts scratch into arrays that start at cache lines. Without Memory it only counts their Bytes.
type Carver struct {
	Memory []byte
	Bytes  int
}

// Carve returns the next array, of a type without pointers.
func Carve[E any](c *Carver, count int) []E {
	start := c.Bytes
	c.Bytes += (count*int(unsafe.Sizeof(*new(E))) + alignment - 1) &^ (alignment - 1)
	if c.Memory == nil || count == 0 {
		return nil
	}
	return unsafe.Slice((*E)(unsafe.Pointer(&c.Memory[start:c.Bytes][0])), count)
}
