package main

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

func softening(w *writer) {
	soften(w, dtype.Float32)
	soften(w, dtype.Float64)
}

// soften writes a simd.SoftenLoop.
func soften(w *writer, kind dtype.Kind) {
	s, size := w.whole(kind), kind.Size()
	s.function("soften"+kind.Ident(), "func(scores, sums, states, scale unsafe.Pointer, scoresRow, sumsRow, rows, scoreBytes int)")
	scores, sums, state := s.word("scores"), s.word("sums"), s.word("states")
	scale := s.broadcast(kind, at(s.word("scale")))
	along := func(first word, bytes argument, body func(p place)) {
		cursor := s.copyWord(first)
		s.whileBelow(cursor, s.combined(opAdd, first, bytes), func() {
			body(at(cursor))
			s.advance(cursor, s.set.bytes)
		})
	}
	// all gives each lane the result of all.
	all := func(v vector, o operation) vector {
		for bytes := s.set.bytes / 2; bytes >= size; bytes /= 2 {
			v = v.apply(o, s.swap(v, bytes))
		}
		return v
	}
	s.repeat(s.word("rows"), func() {
		old := s.broadcast(kind, at(state))
		greatest := old.copy()
		along(scores, "scoreBytes", func(p place) { greatest.set(s.load(kind, p).apply(opGreaterNumber, greatest)) })
		peak, total := all(greatest, opGreater), s.zero(kind)
		// The scale comes last, so that a score overflows just where it does on a GPU.
		weigh := func(score vector) vector { return score.sub(peak).mul(scale).expWithoutOverflow() }
		decay := weigh(old)
		along(scores, "scoreBytes", func(p place) {
			weight := weigh(s.elements(kind, p))
			weight.storeAt(p)
			total.set(total.add(weight))
		})
		along(sums, "sumsRow", func(p place) { decay.mul(s.elements(kind, p)).storeAt(p) })
		s.storeFirst(at(state), peak)
		s.storeFirst(at(state).plus(size), all(total, opAdd).plusTimes(decay, s.broadcast(kind, at(state).plus(size))))
		s.storeFirst(at(state).plus(2*size), decay)
		s.advance(scores, argument("scoresRow"))
		s.advance(sums, argument("sumsRow"))
		s.advance(state, 3*size)
	})
	s.end()
	s.list(fmt.Sprintf("Soften[dtype.%s]", kind.Ident()))
}
