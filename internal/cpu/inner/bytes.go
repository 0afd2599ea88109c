package inner

import (
	"math"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// BytesAt returns memory as a slice.
func BytesAt(memory unsafe.Pointer, bytes int) []byte { return unsafe.Slice((*byte)(memory), bytes) }

// CopyBytes copies memory, and does nothing if dst is src.
func CopyBytes(dst, src unsafe.Pointer, bytes int) {
	if dst != src {
		copy(BytesAt(dst, bytes), BytesAt(src, bytes))
	}
}

// RepeatFirst fills count adjacent items of any size with the first of them.
func RepeatFirst(memory unsafe.Pointer, size, count int) {
	for all := BytesAt(memory, size*count); size < len(all); size *= 2 {
		copy(all[size:], all[:size])
	}
}

// Repeat fills RepeatedBytes with an element of 4 or 8 bytes.
func Repeat(memory, element unsafe.Pointer, size int) {
	word := uint64(*(*uint32)(element)) * (1<<32 + 1)
	if size == 8 {
		word = *(*uint64)(element)
	}
	for i := range RepeatedBytes / 8 {
		(*[RepeatedBytes / 8]uint64)(memory)[i] = word
	}
}

// FillWith writes count copies of a value of size bytes. It needs room for a whole Value, however
// few the elements.
func FillWith(memory unsafe.Pointer, value dtype.Value, size, count int) {
	if value == (dtype.Value{}) {
		clear(BytesAt(memory, count*size))
		return
	}
	*(*dtype.Value)(memory) = value
	RepeatFirst(memory, size, count)
}

// RowAt returns one of some rows that are pitch bytes apart.
func RowAt[E dtype.Number](first unsafe.Pointer, row, pitch, length int) []E {
	return unsafe.Slice((*E)(unsafe.Add(first, row*pitch)), length)
}

// IsFinite reports whether x is neither infinite nor NaN.
func IsFinite[F dtype.Float](x F) bool { return math.Abs(float64(x)) <= math.MaxFloat64 }
