package main

import (
	"fmt"
	"math/bits"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
)

// selects writes the loops of selection. They work on the keys of simd.Order, of four or eight bytes.
func selects(w *avx2Writer) {
	for _, size := range []int{1, 2, 4, 8} {
		orderKeys(w, size)
	}
	for _, lane := range []int{4, 8} {
		splitKeys(w, lane)
		keysAtLeast(w, lane)
	}
}

func orderKeys(w *avx2Writer, size int) {
	name, lane := fmt.Sprint("Keys", 8*size), max(size, 4)
	w.function(name, "func(keys, elements unsafe.Pointer, n int, order *[3]int64) (nans int)")
	w.list("Selects." + name)
	keys, elements, order := w.word("keys"), w.word("elements"), w.word("order")
	end := w.address(elements, w.word("n"), size)
	word := func(i int) reg.VecVirtual { return w.spread(lane, operand.Mem{Base: order, Disp: 8 * i}) }
	flip, magnitude, infinity := word(simd.Flip), word(simd.Magnitude), word(simd.Infinity)
	top, zero, nans := w.fresh("VMOVDQU", w.repeated(lane, 1<<(8*lane-1)-1)), w.zero(), w.zero()
	greater, load := "VPCMPGT"+laneSuffix[lane], "VMOVDQU"
	if size < lane {
		load = "VPMOVSX" + laneSuffix[size] + "D"
	}
	w.whileBelow(elements, end, func() {
		w.PREFETCHT0(operand.Mem{Base: elements, Disp: 2048})
		x := w.fresh("VPXOR", flip, w.fresh(load, operand.Mem{Base: elements}))
		isNaN := w.fresh(greater, infinity, w.fresh("VPAND", magnitude, x))
		turn := w.fresh("VPAND", magnitude, w.fresh(greater, x, zero))
		key := w.fresh("VPADD"+laneSuffix[lane], w.fresh("VPAND", w.repeated(lane, 1), turn), w.fresh("VPXOR", turn, x))
		w.VMOVDQU(w.fresh("VPBLENDVB", isNaN, top, key), operand.Mem{Base: keys})
		w.VPOR(isNaN, nans, nans)
		w.ADDQ(operand.U8(ymmBytes), keys)
		w.ADDQ(operand.U8(ymmBytes/lane*size), elements)
	})
	mask := w.GP64()
	w.VPMOVMSKB(nans, mask.As32())
	w.end(mask)
}

// setLanes returns the address of a table that lists, for each mask of eight bits, those that are set.
func (w *avx2Writer) setLanes() reg.GPVirtual {
	rows := make([]uint64, 256)
	for mask := range rows {
		for rest, shift := uint(mask), 0; rest != 0; rest, shift = rest&(rest-1), shift+8 {
			rows[mask] |= uint64(bits.TrailingZeros(rest)) << shift
		}
	}
	table := w.GP64()
	w.LEAQ(w.data("setLanes", rows...), table)
	return table
}

// compress stores at the cursor the words that pick makes of a mask's set lanes, and moves it past them.
func (w *avx2Writer) compress(cursor, mask, table reg.GPVirtual, pick func(lanes reg.VecVirtual) reg.VecVirtual) {
	w.VMOVDQU(pick(w.fresh("VPMOVZXBD", operand.Mem{Base: table, Index: mask, Scale: 8})), operand.Mem{Base: cursor})
	w.POPCNTL(mask.As32(), mask.As32())
	w.LEAQ(operand.Mem{Base: cursor, Index: mask, Scale: 4}, cursor)
}

// itemsFrom turns a cursor into how many items of a size lie between a parameter and it.
func (w *avx2Writer) itemsFrom(parameter string, cursor reg.GPVirtual, size int) word {
	w.SUBQ(w.parameter(parameter), cursor)
	w.SHRQ(operand.U8(bits.TrailingZeros(uint(size))), cursor)
	return cursor
}

func splitKeys(w *avx2Writer, lane int) {
	name := fmt.Sprint("Split", 8*lane)
	w.function(name, "func(greater, less, keys unsafe.Pointer, n int, pivot int64) (above, below int)")
	w.list("Selects." + name)
	greater, less, keys := w.word("greater"), w.word("less"), w.word("keys")
	end, pivot, table := w.address(keys, w.word("n"), lane), w.spread(lane, w.parameter("pivot")), w.setLanes()
	w.whileBelow(keys, end, func() {
		x := w.fresh("VMOVDQU", operand.Mem{Base: keys})
		keep := func(cursor reg.GPVirtual, low, high reg.VecVirtual) {
			mask := w.GP64()
			w.VMOVMSKPS(w.fresh("VPCMPGT"+laneSuffix[lane], low, high), mask.As32()) // a key of eight bytes is two lanes
			w.compress(cursor, mask, table, func(lanes reg.VecVirtual) reg.VecVirtual { return w.fresh("VPERMD", x, lanes) })
		}
		keep(greater, pivot, x)
		keep(less, x, pivot)
		w.ADDQ(operand.U8(ymmBytes), keys)
	})
	w.end(w.itemsFrom("greater", greater, lane), w.itemsFrom("less", less, lane))
}

func keysAtLeast(w *avx2Writer, lane int) {
	name := fmt.Sprint("AtLeast", 8*lane)
	w.function(name, "func(places, keys unsafe.Pointer, n int, least int64) (count int)")
	w.list("Selects." + name)
	places, keys := w.word("places"), w.word("keys")
	end, least, table, first := w.address(keys, w.word("n"), lane), w.spread(lane, w.parameter("least")), w.setLanes(), w.zero()
	w.whileBelow(keys, end, func() {
		less := func(vector int) reg.GPVirtual {
			mask, compared := w.GP64(), w.fresh("VPCMPGT"+laneSuffix[lane], operand.Mem{Base: keys, Disp: vector * ymmBytes}, least)
			w.do(map[int]string{4: "VMOVMSKPS", 8: "VMOVMSKPD"}[lane], compared, mask.As32())
			return mask
		}
		mask := less(0)
		if lane == 8 {
			upper := less(1)
			w.SHLL(operand.U8(4), upper.As32())
			w.ORL(upper.As32(), mask.As32())
		}
		w.XORL(operand.U32(0xff), mask.As32())
		w.compress(places, mask, table, func(lanes reg.VecVirtual) reg.VecVirtual { return w.fresh("VPADDD", first, lanes) })
		w.VPADDD(w.repeated(4, 8), first, first)
		w.ADDQ(operand.U8(8*lane), keys)
	})
	w.end(w.itemsFrom("places", places, 4))
}
