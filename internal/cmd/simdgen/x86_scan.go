package main

import (
	"github.com/mmcloughlin/avo/reg"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// pairedScan takes two of AVX2's vectors in a step, and adds the same terms in the same order.
func (c *x86) pairedScan(w *writer) {
	w.function("pairedScan", "func(out, in, carry unsafe.Pointer, n int, upcoming uintptr)")
	w.list("PairedScan")
	s := w.whole(dtype.Float64)
	lanes := func(bits int) vector {
		mask := c.K()
		c.KMOVB(w.copyWord(bits).(reg.GPVirtual).As32(), mask)
		return s.each(dtype.Float64, func(int) location { return mask })
	}
	odd, upperPairs, upperHalf := lanes(0xaa), lanes(0xcc), lanes(0xf0)
	lane3, lane7 := s.table(dtype.Float64, 3).copy(), s.table(dtype.Float64, 7).copy()
	out, in, upcoming, n, i := w.word("out"), w.word("in"), w.word("upcoming"), w.word("n"), w.copyWord(0)
	carry := s.broadcast(dtype.Float64, at(w.word("carry")))
	w.whileBelow(i, n, func() {
		const second = 0x55 // gives all four lanes of a half its second
		w.prefetch(indexed(upcoming, i, 4), 1)
		x := s.elements(dtype.Float32, indexed(in, i, 4)).convert(dtype.Float64)
		c.emit("VADDPD", x, odd, x, c.op("VMOVDDUP", x))
		c.emit("VADDPD", x, upperPairs, x, c.op("VPERMPD", x, x.immediate(second)))
		middle := carry.add(c.op("VPERMPD", lane3, x))
		c.blend(upperHalf, middle, carry).add(x).convert(dtype.Float32).storeAt(indexed(out, i, 4))
		carry.set(middle.add(c.op("VPERMPD", lane7, x)))
		w.advance(i, s.lanes)
	})
	s.storeFirst(at(w.word("carry")), carry)
	w.end()
}
