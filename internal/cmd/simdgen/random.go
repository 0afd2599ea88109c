package main

import "github.com/layouttensor/layouttensor/internal/ir/dtype"

// A wideMultiplier is a machine that multiplies the low halves of lanes of 8 bytes, without signs.
type wideMultiplier interface{ mulLowHalves(a, b vector) vector }

func random(w *writer) {
	m, ok := w.machine.(wideMultiplier)
	if !ok || !w.set.has("Words") {
		return
	}
	w.function("Uniform", "func(out unsafe.Pointer, n int, counter, key, kept uint64)")
	w.list("Uniform")
	philox(w, m, true)
	w.function("Words", "func(out unsafe.Pointer, n int, counter, key uint64)")
	w.list("Words")
	philox(w, m, false)
}

// philox writes Philox4x32-10. Each word of its state is the low half of a lane of eight
// bytes, whose high half does not matter.
func philox(w *writer, m wideMultiplier, fractions bool) {
	const kind = dtype.Uint64
	one := w.whole(kind)
	s := &stepper{w, one.lanes, 2}
	out, n := w.word("out"), w.word("n")
	everyWay := func(v vector) vector { return s.each(kind, func(int) location { return v.locations[0] }) }
	// In this order of counters, zipping within blocks sorts the results.
	offsets := s.each(kind, func(way int) location {
		words := make([]uint64, s.lanes)
		for i := range words {
			words[i] = uint64(way*s.lanes + i/2 + i%2*s.lanes/2)
		}
		return one.table(kind, words...).copy().locations[0]
	})
	counters := s.broadcast(kind, w.word("counter")).add(offsets)

	w.label("step")
	key0 := one.broadcast(kind, w.word("key"))
	key1 := key0.shiftRight(32)
	c0, c1, c2, c3 := counters.copy(), counters.shiftRight(32), s.zero(kind), s.zero(kind)
	w.repeat(w.copyWord(10), func() {
		product0, product2 := m.mulLowHalves(c0, c0.pattern(0xD2511F53)), m.mulLowHalves(c2, c2.pattern(0xCD9E8D57))
		c0.set(c1.xor(everyWay(key0)).xor(product2.shiftRight(32)))
		c2.set(c3.xor(everyWay(key1)).xor(product0.shiftRight(32)))
		c1.set(product2)
		c3.set(product0)
		key0.set(key0.add(key0.pattern(0x9E3779B9)))
		key1.set(key1.add(key1.pattern(0xBB67AE85)))
	})

	join := func(low, high vector) vector { return low.and(low.pattern(1<<32 - 1)).or(high.shiftLeft(32)) }
	first, second := join(c0, c1), join(c2, c3)
	if fractions {
		kept := s.broadcast(kind, w.word("kept"))
		fraction := func(word vector) vector {
			x := word.and(kept).convert(dtype.Float64)
			return x.mul(x.number(0x1p-64))
		}
		first, second = fraction(first), fraction(second)
	}
	for way := range s.ways {
		low, high := w.zip(vector{one, kind, first.locations[way:][:1]}, vector{one, kind, second.locations[way:][:1]}, 8)
		low.storeAt(at(out).plus(2 * way * w.set.bytes))
		high.storeAt(at(out).plus((2*way + 1) * w.set.bytes))
	}
	counters.set(counters.add(counters.number(float64(s.ways * s.lanes))))
	w.advance(out, 2*s.ways*w.set.bytes)
	w.update(opSub, n, 2*s.ways*s.lanes)
	w.jumpIf(n, ifGreater, 0, "step")
	w.end()
}
