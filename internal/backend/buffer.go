package backend

import (
	"fmt"
	"math"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// Buffer is one allocation.
type Buffer struct {
	// Host is the memory of a CPU buffer.
	Host unsafe.Pointer
	Block
	// Usage is set for memory from a GPU's allocator.
	Usage   *Usage
	claim   *claim
	exposed atomic.Bool
	// Choice is for the batch that has allocated it.
	Choice int32
}

// MaxStreams is the most streams that a GPU has.
const MaxStreams = 10

// Usage says how far each stream of a GPU must have run to be done with a block. It stays with the
// block after Free, since queued work may still use the memory when it is handed out again.
type Usage struct {
	// Streams has a bit for each stream that has used the block.
	Streams atomic.Uint32
	// Written and Used have each stream's epoch at its last write, and at its last read or write.
	Written, Used [MaxStreams]atomic.Uint64
}

// Block is a range of a device's addresses.
type Block struct {
	Address uint64
	Bytes   int
}

// AllocArray allocates at least one element.
func AllocArray(b Backend, kind dtype.Kind, elements int) (*Buffer, error) {
	carry, bytes := bits.Mul(uint(elements), uint(kind.Size()))
	if carry != 0 || bytes > math.MaxInt {
		return nil, fmt.Errorf("%w: %d elements of %v overflow the address space", fault.ErrOutOfMemory, elements, kind)
	}
	return b.Alloc(int(bytes))
}

// HostBuffer returns a CPU buffer over memory that no back end accounts for.
func HostBuffer(memory []byte) *Buffer {
	b := &Buffer{Block: Block{Bytes: len(memory)}}
	b.SetHost(unsafe.Pointer(unsafe.SliceData(memory)))
	return b
}

// From returns the memory from a byte on, for a task of a batch. Nobody frees it.
func (b *Buffer) From(offset int) *Buffer {
	rest := &Buffer{Block: Block{b.Address + uint64(offset), b.Bytes - offset}, Usage: b.Usage}
	if b.Host != nil {
		rest.Host = unsafe.Add(b.Host, offset)
	}
	return rest
}

// SetHost gives a CPU buffer its memory.
func (b *Buffer) SetHost(memory unsafe.Pointer) { b.Host, b.Address = memory, uint64(uintptr(memory)) }

// HostBytes returns the memory of a CPU buffer.
func (b *Buffer) HostBytes() []byte { return unsafe.Slice((*byte)(b.Host), b.Bytes) }

// Expose is HostBytes for a slice that may outlive the buffer, which is then never reused.
func (b *Buffer) Expose() []byte {
	b.exposed.Store(true)
	return b.HostBytes()
}

// Exposed reports whether Expose was called.
func (b *Buffer) Exposed() bool { return b.exposed.Load() }

// MemoryStats counts a device's bytes.
type MemoryStats struct{ InUse, Cached, Peak, Limit int }

// OutOfMemory returns the error for a request, which with its rounding would have taken size bytes.
func OutOfMemory(device string, bytes, size int, stats MemoryStats) error {
	rounding := ""
	if size > bytes {
		rounding = fmt.Sprintf(" (%d when rounded up)", size)
	}
	return fmt.Errorf("%w: %s cannot allocate %d bytes%s with %d in use and a limit of %d",
		fault.ErrOutOfMemory, device, bytes, rounding, stats.InUse, stats.Limit)
}
