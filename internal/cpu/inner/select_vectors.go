package inner

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
)

// selectStep is the keys that the vector loops take at a time. Their twins finish the rest.
const selectStep = 8

func (t *Table) useSelects(loops *simd.Selects) {
	t.Select32.Keys[1], t.Select32.Keys[2] = vectorKeys[int8, int32](loops.Keys8), vectorKeys[int16, int32](loops.Keys16)
	t.Select32.Keys[4], t.Select64.Keys[8] = vectorKeys[int32, int32](loops.Keys32), vectorKeys[int64, int64](loops.Keys64)
	t.Select32.Split, t.Select32.AtLeast = vectorSplit[int32](loops.Split32), vectorAtLeast[int32](loops.AtLeast32)
	t.Select64.Split, t.Select64.AtLeast = vectorSplit[int64](loops.Split64), vectorAtLeast[int64](loops.AtLeast64)
}

// roomOf returns the memory of a slice, which must have n items.
func roomOf[K Key](items []K, n int) unsafe.Pointer {
	return unsafe.Pointer(unsafe.SliceData(items[:n]))
}

func vectorKeys[E signed, K Key](run func(keys, elements unsafe.Pointer, n int, order *simd.Order) int) func([]K, unsafe.Pointer, *simd.Order) bool {
	return func(keys []K, elements unsafe.Pointer, order *simd.Order) bool {
		n := len(keys) &^ (selectStep - 1)
		hasNaN := n < len(keys) && fillKeys[E](keys[n:], unsafe.Add(elements, n*int(unsafe.Sizeof(E(0)))), order)
		return n > 0 && run(roomOf(keys, n), elements, n, order) != 0 || hasNaN
	}
}

func vectorSplit[K Key](run func(greater, less, keys unsafe.Pointer, n int, pivot int64) (int, int)) func(greater, less, keys []K, pivot K) (int, int) {
	return func(greater, less, keys []K, pivot K) (above, below int) {
		n := len(keys) &^ (selectStep - 1)
		if n > 0 {
			above, below = run(roomOf(greater, n), roomOf(less, n), roomOf(keys, n), n, int64(pivot))
		}
		moreAbove, moreBelow := split(greater[above:], less[below:], keys[n:], pivot)
		return above + moreAbove, below + moreBelow
	}
}

func vectorAtLeast[K Key](run func(places, keys unsafe.Pointer, n int, least int64) int) func([]int32, []K, K) int {
	return func(places []int32, keys []K, least K) int {
		n := len(keys) &^ (selectStep - 1)
		count := run(roomOf(places, n), roomOf(keys, n), n, int64(least))
		rest := places[count:][:atLeast(places[count:], keys[n:], least)]
		for i := range rest {
			rest[i] += int32(n)
		}
		return count + len(rest)
	}
}
