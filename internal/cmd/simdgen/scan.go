package main

import (
	"math"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// A scan is the running sum of one kind, kept in lanes of another. For float64, a second plane of
// the carries has the excess that rounding has put into the first, and ends with an alarm: a vector
// to which the loop adds each result times zero.
type scan struct {
	*stepper
	kind, lane dtype.Kind
}

func generateScans(w *writer) {
	for _, kind := range []dtype.Kind{dtype.Uint8, dtype.Uint16, dtype.Uint32, dtype.Uint64, dtype.Float32, dtype.Float64} {
		lane := kind
		if kind.IsFloat() {
			lane = dtype.Float64
		}
		s := scan{w.whole(lane), kind, lane}
		s.write("Along", s.along)
		s.write("Across", s.across)
	}
	if c, ok := w.machine.(*x86); ok && c.wide {
		c.pairedScan(w)
	}
}

func (s scan) write(direction string, body func()) {
	if name := "scan" + s.kind.Ident() + direction; s.set.has(name) {
		s.function(name, "func(out, in, carries unsafe.Pointer, length, rows, pitch int, upcoming uintptr)")
		s.list("Scans[dtype." + s.kind.Ident() + "]." + direction)
		body()
		s.end()
	}
}

func (s scan) planes() int {
	if s.kind == dtype.Float64 {
		return 2
	}
	return 1
}

// carried returns the carry plus some terms, and then adds a total to the carry.
func carried(carry tally, terms, total vector) vector {
	if len(carry) == 1 {
		results := carry[0].add(terms)
		if total.locations[0] == terms.locations[0] {
			carry[0].set(results)
		} else {
			carry[0].set(carry[0].add(total))
		}
		return results
	}
	results := carry[0].add(terms.sub(carry[1]))
	sum, lost := carry[0].twoSum(total)
	// The rounding error of an infinite sum comes out as NaN.
	carry[1].set(carry[1].sub(lost.and(lost.equal(lost))))
	carry[0].set(sum)
	return results
}

// eachRow takes each row through body in vectors, and then element by element. The loop
// calls begin before each row, and prefetches rows like its own from upcoming.
func (s scan) eachRow(begin func(), body func(x vector, whole bool) vector) {
	in, out, size := s.word("in"), s.word("out"), s.kind.Size()
	length, whole := s.word("length"), s.combined(opAnd, argument("length"), -s.lanes)
	upcoming := s.combined(opSub, argument("upcoming"), in)
	var alarm vector
	alarmAt := func() place { return at(s.word("carries")).plus(2*simd.FoldPlane - s.set.bytes) }
	if s.planes() == 2 {
		alarm = s.load(s.lane, alarmAt())
		unwatched, zero := body, s.zero(s.lane)
		body = func(x vector, whole bool) vector {
			results := unwatched(x, whole)
			alarm.plusTimes(results, zero)
			return results
		}
	}
	row := s.copyWord(in)
	next := func(bytes int) {
		s.advance(in, bytes)
		s.advance(out, bytes)
	}
	s.times(s.word("rows"), func() {
		begin()
		vectorsEnd, end := s.address(indexed(in, whole, size)), s.address(indexed(in, length, size))
		s.whileBelow(in, vectorsEnd, func() {
			s.prefetch(indexed(in, upcoming, 1), 1)
			body(s.elements(s.kind, at(in)).convert(s.lane).loaded(), true).convert(s.kind).storeAt(at(out))
			next(s.lanes * size)
		})
		s.whileBelow(in, end, func() {
			s.storeFirst(at(out), body(s.broadcast(s.kind, at(in)).convert(s.lane), false).convert(s.kind))
			next(size)
		})
		s.advance(row, argument("pitch"))
		s.update(opCopy, in, row)
	})
	if s.planes() == 2 {
		alarm.storeAt(alarmAt())
	}
}

func (s scan) along() {
	carries, carry := at(s.word("carries")), make(tally, s.planes())
	// Adding a positive zero would lose the sign of a negative one.
	nothing := s.table(s.lane, 0).number(math.Copysign(0, -1)).copy()
	s.eachRow(func() {
		for plane := range carry {
			carry[plane] = s.broadcast(s.lane, carries.plus(plane*simd.FoldPlane))
		}
	}, func(x vector, whole bool) vector {
		if !whole {
			return carried(carry, x, x)
		}
		for bytes := s.lane.Size(); bytes < blockBytes; bytes *= 2 {
			x = x.add(s.slide(x, nothing, bytes))
		}
		totals := s.spreadLast(x)
		for bytes := blockBytes; bytes < s.set.bytes; bytes *= 2 {
			others := s.swap(totals, bytes)
			x, totals = x.add(s.upper(others, nothing, bytes)), totals.add(others)
		}
		return carried(carry, x, totals)
	})
	for plane, v := range carry {
		s.storeFirst(carries.plus(plane*simd.FoldPlane), v)
	}
}

// upper returns v in the upper one of each two groups of so many bytes, and rest in the lower.
func (s *stepper) upper(v, rest vector, bytes int) vector {
	words := make([]uint64, 2*bytes/8)
	for i := bytes / 8; i < len(words); i++ {
		words[i] = math.MaxUint64
	}
	const kind = dtype.Uint64
	return s.whole(kind).table(kind, words...).choose(v.filling(kind), rest.filling(kind)).filling(v.kind)
}

func (s scan) across() {
	cursor := s.newWord()
	s.eachRow(func() { s.update(opCopy, cursor, argument("carries")) }, func(x vector, whole bool) vector {
		carry, bytes := make(tally, s.planes()), s.lane.Size()
		for plane := range carry {
			if p := at(cursor).plus(plane * simd.FoldPlane); whole {
				carry[plane], bytes = s.load(s.lane, p), s.set.bytes
			} else {
				carry[plane] = s.broadcast(s.lane, p)
			}
		}
		results := carried(carry, x, x)
		for plane, v := range carry {
			if p := at(cursor).plus(plane * simd.FoldPlane); whole {
				v.storeAt(p)
			} else {
				s.storeFirst(p, v)
			}
		}
		s.advance(cursor, bytes)
		return results
	})
}
