package inner

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
)

// pickedLanes lists, for each value of some bits, the lanes of the elements that it picks.
func pickedLanes(lanesEach int) unsafe.Pointer {
	lists := make([][8]uint8, 1<<(8/lanesEach))
	for group := range lists {
		list := lists[group][:0]
		for lane := range 8 {
			if group>>(lane/lanesEach)&1 != 0 {
				list = append(list, uint8(lane))
			}
		}
	}
	return unsafe.Pointer(&lists[0])
}

func (t *Table) useMasks(loops *simd.Masks) {
	single, double := pickedLanes(1), pickedLanes(2)
	t.Masks.Pack = func(words []uint64, bools []byte) int {
		return loops.Pack(unsafe.Pointer(&words[0]), unsafe.Pointer(&bools[:64*len(words)][0]), len(words))
	}
	t.Masks.Pick[4] = func(out, in unsafe.Pointer, words []uint64) int {
		return int(loops.Pick4(out, in, unsafe.Pointer(&words[0]), 8*len(words), single)-uintptr(out)) / 4
	}
	t.Masks.Pick[8] = func(out, in unsafe.Pointer, words []uint64) int {
		return int(loops.Pick8(out, in, unsafe.Pointer(&words[0]), 8*len(words), double)-uintptr(out)) / 8
	}
	t.Masks.List = func(out []int64, first int, words []uint64) int {
		start := unsafe.Pointer(&out[0])
		return int(loops.List(start, first, unsafe.Pointer(&words[0]), 8*len(words), single)-uintptr(start)) / 8
	}
}
