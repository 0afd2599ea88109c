package cpu

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/plan"
)

// streamedBytes is the smallest result that is written past the cache.
const streamedBytes = 8 << 20

// worthStreaming reports whether a result of so many bytes would not stay in the cache anyway.
// A goroutine that streams calls fence when its share is done.
func worthStreaming(bytes int) bool { return bytes >= streamedBytes }

// storeBlock writes a block's packed results to their places.
func storeBlock(size int, block *plan.Nest, memory, packed unsafe.Pointer, streams bool) {
	if streams {
		stream(size, block, memory, packed, [2]uintptr{uintptr(packed), uintptr(packed)})
	} else {
		scatter(size, block, plan.Out, memory, packed)
	}
}
