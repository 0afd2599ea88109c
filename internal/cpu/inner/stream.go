package inner

import (
	"cmp"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu/blocking"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/layout"
)

// StreamedBytes is the smallest result that is written past the cache.
const StreamedBytes = 8 << 20

// PrefetchedBytes is the smallest array that is unlikely to be in a core's own caches.
const PrefetchedBytes = 1 << 20

// WorthStreaming reports whether a result of so many bytes would not stay in the cache anyway. A
// goroutine that streams calls Fence when its share is done.
func WorthStreaming(bytes int) bool { return bytes >= StreamedBytes }

// StoreBlock writes a block's packed results to their places.
func (t *Table) StoreBlock(size int, block *loop.Nest, memory, packed unsafe.Pointer, streams bool) {
	if streams {
		t.Stream(size, block, memory, packed, Upcoming{})
	} else {
		t.Unpack(size, block, loop.Out, memory, packed)
	}
}

// streamedRowBytes is the shortest row that gains by streaming.
const streamedRowBytes = 4 * blocking.LineBytes

// partialLinesAhead is how many rows ahead Stream asks for the partial lines at their ends.
const partialLinesAhead = 12

// Upcoming names the rows of up to two inputs, which need not exist. An entry of zeros is empty.
type Upcoming [2]struct {
	First uintptr
	Pitch int
}

// Stream is Unpack with non-temporal stores, for a result that will not stay in the cache: they do
// not read its cache lines first. Meanwhile it prefetches the upcoming memory. Call Fence before
// others read the result.
func (t *Table) Stream(size int, block *loop.Nest, memory, packed unsafe.Pointer, upcoming Upcoming) {
	var room [layout.MaxLeaves]Span
	spans := packingSpans(size, block, loop.Out, room[:0])
	bytes := spans[0].Size * size
	if t.moves == nil || t.moves.Stream == nil || spans[0].From != size || bytes < streamedRowBytes {
		t.Unpack(size, block, loop.Out, memory, packed)
		return
	}
	ahead := uintptr(bytes)
	if len(spans) > 1 {
		ahead = uintptr(partialLinesAhead * spans[1].From)
	}
	eachStep(spans[1:], packed, unsafe.Add(memory, block.Origins[loop.Out]*size), func(values, row unsafe.Pointer) {
		// The partial lines at a row's ends take ordinary stores, which read the line first. Those
		// of a later row are prefetched, so that they do not stall.
		later := uintptr(row) + ahead
		if later%blocking.LineBytes != 0 {
			t.moves.Prefetch(later, 1)
		}
		later += uintptr(bytes)
		if later%blocking.LineBytes != 0 {
			t.moves.Prefetch(later, 1)
		}
		head := int(-uintptr(row) % blocking.LineBytes)
		lines := (bytes - head) &^ (blocking.LineBytes - 1)
		x, y := &upcoming[0], &upcoming[1]
		t.moves.Stream(unsafe.Add(row, head), unsafe.Add(values, head), lines, cmp.Or(x.First, uintptr(values)), cmp.Or(y.First, uintptr(values)))
		x.First, y.First = x.First+uintptr(x.Pitch), y.First+uintptr(y.Pitch)
		if lines < bytes {
			to, from := BytesAt(row, bytes), BytesAt(values, bytes)
			copy(to[:head], from)
			copy(to[head+lines:], from[head+lines:])
		}
	})
}

// pieceBytes is the most streamed stores that drain while a core computes. More would stall it.
const pieceBytes = 2 << 10

// StreamInPieces is Stream for adjacent bytes, which compute puts in packed a piece at a time.
func (t *Table) StreamInPieces(dst, packed unsafe.Pointer, bytes int, compute func(start, bytes int)) {
	if t.moves == nil || t.moves.Stream == nil || bytes < streamedRowBytes {
		compute(0, bytes)
		CopyBytes(dst, packed, bytes)
		return
	}
	if end := uintptr(dst) + uintptr(bytes); end%blocking.LineBytes != 0 {
		t.moves.Prefetch(end, 1)
	}
	head := int(-uintptr(dst) % blocking.LineBytes)
	done := head
	for start := 0; start < bytes; start += pieceBytes {
		end := min(start+pieceBytes, bytes)
		compute(start, end-start)
		if lines := (end - done) &^ (blocking.LineBytes - 1); lines > 0 {
			t.moves.Stream(unsafe.Add(dst, done), unsafe.Add(packed, done), lines, uintptr(packed), uintptr(packed))
			done += lines
		}
	}
	to, from := BytesAt(dst, bytes), BytesAt(packed, bytes)
	copy(to[:head], from)
	copy(to[done:], from[done:])
}

// StreamScaled writes n floats times a factor past the cache, if the table has a loop for that, and
// reports whether it did. The factor is repeated, as for Table.Repeating.
func (t *Table) StreamScaled(kind dtype.Kind, dst, src, factor unsafe.Pointer, n int) bool {
	size, multiply := kind.Size(), t.Repeating[op.Mul][kind]
	bytes := n * size
	if t.moves == nil || t.moves.StreamScaled[size] == nil || bytes < streamedRowBytes {
		return false
	}
	head := int(-uintptr(dst) % blocking.LineBytes)
	end := head + (bytes-head)&^(blocking.LineBytes-1)
	if end < bytes {
		t.moves.Prefetch(uintptr(dst)+uintptr(end), 1)
	}
	if head > 0 {
		multiply(dst, src, factor, nil, head/size)
	}
	t.moves.StreamScaled[size](unsafe.Add(dst, head), unsafe.Add(src, head), factor, end-head)
	if end < bytes {
		multiply(unsafe.Add(dst, end), unsafe.Add(src, end), factor, nil, (bytes-end)/size)
	}
	return true
}

// Prefetch asks for some memory, which need not exist.
func (t *Table) Prefetch(address uintptr, bytes int) {
	if t.moves != nil {
		t.moves.Prefetch(address, bytes)
	}
}

// Fence waits for this goroutine's streamed stores.
func (t *Table) Fence() {
	if t.moves != nil && t.moves.Fence != nil {
		t.moves.Fence()
	}
}
