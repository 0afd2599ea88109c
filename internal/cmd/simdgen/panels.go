package main

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// This file has the loops of simd.ProductLoops that pack.

func widenedPanels(w *writer, stored dtype.Kind) {
	kind := wideKind(stored)
	panels(w.whole(kind), "panelsOf"+stored.Ident(), stored, 1, func(lines []vector) vector { return lines[0].convert(kind) })
	w.list(fmt.Sprintf("Panels[dtype.%s]", stored.Ident()))
}

func groupedPanels(w *writer, stored dtype.Kind, field string) {
	panels(w.whole(dtype.Uint32), "panelsOf"+field, stored, 4/stored.Size(), func(lines []vector) vector {
		group := lines[0].unsigned().convert(dtype.Uint32)
		for i := 1; i < len(lines); i++ {
			group = group.or(lines[i].unsigned().convert(dtype.Uint32).shiftLeft(8 * stored.Size() * i))
		}
		return group
	})
	w.list(field + ".Panels")
}

// panels writes a PanelLoop that makes each vector of the panels from so many lines.
func panels(s *stepper, name string, stored dtype.Kind, group int, combine func(lines []vector) vector) {
	// The processor's own prefetching does not reach from line to line.
	linesAhead := 8 * group
	s.function(name, "func(to, from unsafe.Pointer, toTerm, toNext, fromTerm, columns, terms int)")
	to, from, fromTerm := s.word("to"), s.word("from"), s.word("fromTerm")
	ahead, vectors, bytes := s.combined(opMul, fromTerm, linesAhead), simd.PanelBytes/s.set.bytes, s.lanes*stored.Size()
	s.repeat(s.word("terms"), func() {
		out, columns := s.copyWord(to), s.word("columns")
		starts, cursors := s.lines(from, fromTerm, group)
		move := func(i int, e *edge) {
			lines := make([]vector, group)
			for line, start := range starts {
				lines[line] = e.elements(s, stored, start.plus(i*bytes))
			}
			combine(lines).storeAt(at(out).plus(i * s.set.bytes))
		}
		s.whileAtLeast(columns, vectors*s.lanes, func() {
			for i := range vectors {
				move(i, nil)
			}
			for _, start := range starts {
				s.prefetch(indexed(s.address(start), ahead, 1), 2)
			}
			s.advance(out, argument("toNext"))
			s.advanceAll(cursors, vectors*bytes)
			s.advance(columns, -vectors*s.lanes)
		})
		done := s.newLabel("done")
		for i := range vectors {
			s.jumpIf(columns, ifAtMost, 0, done)
			move(i, s.edgeOf(columns))
			s.advance(columns, -s.lanes)
		}
		s.label(done)
		s.advance(to, argument("toTerm"))
		s.setAddress(from, indexed(from, fromTerm, group))
	})
	s.end()
}

// countTiny looks for numbers of bfloat16 between 0 and 2^-56. Without them, every product and every sum of
// products is a multiple of 2^-126, and so is not subnormal. The count is only 0 or 1.
func countTiny(w *writer) {
	const leastUsual = (127 - 56) << 7
	s := w.whole(dtype.Uint32)
	s.function("countTiny", "func(first unsafe.Pointer, pitch, lines, pairs int) int")
	halves := w.whole(dtype.Uint16)
	// Doubling drops the sign, and taking 1 off makes 0 the greatest.
	ones := halves.table(dtype.Uint16, 1<<64-1).copy()
	least, line := ones.copy(), s.word("first")
	take := func(pairs vector) {
		v := vector{halves, dtype.Uint16, pairs.loaded().locations}
		least.set(least.min(v.add(v).add(ones)))
	}
	s.repeat(s.word("lines"), func() {
		cursor, pairs := s.copyWord(line), s.word("pairs")
		s.whileAtLeast(pairs, s.lanes+1, func() {
			take(s.elements(dtype.Uint32, at(cursor)))
			s.advance(cursor, s.set.bytes)
			s.advance(pairs, -s.lanes)
		})
		take(s.edgeOf(pairs).elements(s, dtype.Uint32, at(cursor)))
		s.advance(line, argument("pitch"))
	})
	count, done := s.copyWord(1), s.newLabel("done")
	s.jumpIfAny(least.less(least.number(2*leastUsual-1)), done)
	s.update(opCopy, count, 0)
	s.label(done)
	s.end(count)
	s.list("CountTiny")
}
