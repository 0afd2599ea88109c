package main

import (
	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// filters writes the FilterLoop of internal/cpu/inner, which explains it.
func filters(w *writer) {
	for _, kind := range []dtype.Kind{dtype.Float32, dtype.Float64} {
		w.function("filter"+kind.Ident(), "func(out, in, weights, starts unsafe.Pointer, terms, steps int, add bool)")
		s := &stepper{writer: w, lanes: w.set.bytes / kind.Size(), ways: simd.FilterBytes / w.set.bytes}
		out, in, add := w.word("out"), w.word("in"), w.word("add")
		w.repeat(w.word("steps"), func() {
			sums, weight, start := s.zero(kind), w.word("weights"), w.word("starts")
			w.repeat(w.word("terms"), func() {
				sums.plusTimes(s.broadcast(kind, at(weight)), s.elements(kind, at(w.combined(opAdd, at(start), in))))
				w.advance(weight, kind.Size())
				w.advance(start, 8)
			})
			store := w.newLabel("store")
			w.jumpIf(add, ifEqual, 0, store)
			sums.set(sums.add(s.elements(kind, at(out))))
			w.label(store)
			sums.storeAt(at(out))
			w.advance(out, simd.FilterBytes)
			w.advance(in, simd.FilterBytes)
		})
		w.end()
		w.list("Filters[dtype." + kind.Ident() + "]")
	}
}
