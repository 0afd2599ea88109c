package main

import (
	"math/bits"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

const (
	// foldStreams is how many rows are read at a time, one from each quarter of the rows.
	// A core gets more from memory through several long streams than through one.
	foldStreams = 4
	// foldStretch is how many vectors are added in a row, where that could drift.
	foldStretch = 128
)

// A tally is what a fold keeps in each lane: a vector for each plane of the states.
type tally []vector

// A fold is the arithmetic of a reduction on one type, for the traversals here.
type fold struct {
	*stepper
	// kind is that of an element, and lane that of a state.
	kind, lane dtype.Kind
	// A pivoted fold reads a pivot from the third plane. A positioned one counts its steps.
	pivoted, positioned bool
	drifts              bool
	// plain marks one that only repeats an operation.
	plain bool
	// term returns the tally of some elements in registers of its own, given the pivots or the
	// positions. Lanes that are clear in mask, if there is one, must then count for nothing.
	term func(x, side vector, mask *vector) tally
	// extend takes in elements that come later. By default, it combines with their term.
	extend func(into tally, x, side vector)
	// combine takes in a tally from anywhere.
	combine func(into, other tally)
	// collapse takes all lanes into one state. By default, it combines them.
	collapse func(lanes tally, state place)
	// enter and leave convert from and to the states in memory, if those differ.
	enter, leave func(vector) vector
}

func generateFolds(w *writer) {
	for _, named := range folds() {
		for i, traverse := range []func(*fold){(*fold).along, (*fold).across, (*fold).short} {
			direction := []string{"Along", "Across", "Short"}[i]
			write := func(w *writer) {
				w.function(named.name+direction, "func(states, in unsafe.Pointer, length, rows, pitch, ahead int, order *[3]int64)")
				f := named.begin(w)
				f.setDefaults()
				traverse(&f)
				w.end()
			}
			if !w.set.has(named.name + direction) {
				continue
			}
			if _, trial := w.set.trial(write); trial.refused {
				continue
			}
			write(w)
			for _, kind := range named.kinds {
				w.list(named.field + "[dtype." + kind.Ident() + "]." + direction)
			}
		}
	}
}

func (f *fold) setDefaults() {
	if f.enter == nil {
		f.enter = func(v vector) vector { return v }
		f.leave = f.enter
	}
	if f.extend == nil {
		f.extend = func(into tally, x, side vector) { f.combine(into, f.term(x, side, nil)) }
	}
	if f.collapse != nil {
		return
	}
	f.collapse = func(lanes tally, state place) {
		for plane, v := range lanes {
			v.halve(func(upper vector) { f.combine(tally{v}, tally{upper}) })
			p := state.plus(plane * simd.FoldPlane)
			f.combine(tally{v}, tally{f.enter(f.broadcast(f.lane, p))})
			f.storeFirst(p, f.leave(v))
		}
	}
}

// halve brings all lanes of v together in the first. Lanes of four bytes or more all get the result.
func (v vector) halve(takeIn func(upper vector)) {
	for bytes := v.bytes() / 2; bytes >= v.kind.Size(); bytes /= 2 {
		takeIn(v.step.swap(v, bytes))
	}
}

// quarters are the distances from a row in the first quarter to its like in the others.
type quarters struct{ one, three word }

func (f *fold) quarters(perRow scalar) quarters {
	one := f.combined(opShiftRight, argument("rows"), 2)
	f.update(opMul, one, perRow)
	return quarters{one, f.address(indexed(one, one, 2))}
}

func (q quarters) of(first word, stream int) place {
	return []place{at(first), indexed(first, q.one, 1), indexed(first, q.one, 2), indexed(first, q.three, 1)}[stream]
}

// eachRowGroup runs body on four rows at a time, and then on each row that is left.
// between skips the three quarters that were read beside the first.
func (f *fold) eachRowGroup(body func(streams int), between func()) {
	f.times(f.combined(opShiftRight, argument("rows"), 2), func() { body(foldStreams) })
	between()
	f.times(f.combined(opAnd, argument("rows"), foldStreams-1), func() { body(1) })
}

// head returns how many elements a row has before its whole vectors, from one to a vector of them.
func (f *fold) head() word {
	head := f.combined(opSub, argument("length"), 1)
	f.update(opAnd, head, f.lanes-1)
	f.advance(head, 1)
	return head
}

// along starts each row with a partial vector, so that whole ones reach its end.
func (f *fold) along() {
	size, position := f.kind.Size(), signedKinds[f.lane.Size()]
	state, row := f.word("states"), f.word("in")
	inputs, states := f.quarters(argument("pitch")), f.quarters(f.lane.Size())
	head, ahead := f.head(), f.word("ahead")
	var mask, second vector
	if f.positioned {
		second = f.broadcast(position, head).add(f.counting(position))
	} else {
		mask = f.counting(position).less(f.broadcast(position, head))
	}
	f.eachRowGroup(func(streams int) {
		tallies, sides, later := make([]tally, streams), make([]vector, streams), f.address(indexed(row, ahead, 1))
		for i := range streams {
			if f.pivoted {
				sides[i] = f.broadcast(f.lane, states.of(state, i).plus(2*simd.FoldPlane))
			} else if f.positioned {
				sides[i] = f.counting(position).copy()
			}
			f.prefetch(inputs.of(later, i), 1)
			tallies[i] = f.term(f.elements(f.kind, inputs.of(row, i)), sides[i], &mask)
		}
		if f.positioned {
			positions := second.copy()
			for i := range sides {
				sides[i] = positions
			}
		}
		cursor, end := f.address(indexed(row, head, size)), f.address(indexed(row, f.word("length"), size))
		run := func(stop word) {
			f.whileBelow(cursor, stop, func() {
				later := f.address(indexed(cursor, ahead, 1))
				for i := range streams {
					f.prefetch(inputs.of(later, i), 1)
					f.extend(tallies[i], f.elements(f.kind, inputs.of(cursor, i)), sides[i])
				}
				if f.positioned {
					sides[0].set(sides[0].add(sides[0].number(float64(f.lanes))))
				}
				f.advance(cursor, f.lanes*size)
			})
			for i := range streams {
				f.collapse(tallies[i], states.of(state, i))
			}
		}
		if f.drifts {
			f.inStretches(cursor, end, tallies, run)
		} else {
			run(end)
		}
		f.advance(row, argument("pitch"))
		f.advance(state, f.lane.Size())
	}, func() {
		f.advance(row, inputs.three)
		f.advance(state, states.three)
	})
}

// short is along for four neighbouring rows at a time, whose lanes it collapses together. It
// combines the same terms in the same order.
func (f *fold) short() {
	if !f.plain || f.lanes != foldStreams || f.set.bytes != 2*blockBytes {
		f.refused = true
		return
	}
	size, position := f.kind.Size(), signedKinds[f.lane.Size()]
	state, row, head, pitch := f.word("states"), f.word("in"), f.head(), f.word("pitch")
	rows, mask := quarters{pitch, f.address(indexed(pitch, pitch, 2))}, f.counting(position).less(f.broadcast(position, head))
	length, both := f.word("length"), func(a, b vector) vector {
		f.combine(tally{a}, tally{b})
		return a
	}
	f.repeat(f.combined(opShiftRight, argument("rows"), 2), func() {
		var t [foldStreams]vector
		later := f.combined(opAdd, row, argument("ahead"))
		for i := range t {
			f.prefetch(rows.of(later, i), 1)
			t[i] = f.term(f.elements(f.kind, rows.of(row, i)), vector{}, &mask)[0]
		}
		cursor := f.address(indexed(row, head, size))
		f.whileBelow(cursor, f.address(indexed(row, length, size)), func() {
			for i := range t {
				f.extend(tally{t[i]}, f.elements(f.kind, rows.of(cursor, i)), vector{})
			}
			f.advance(cursor, f.lanes*size)
		})
		halved := func(a, b vector) vector {
			return both(f.upper(b, a, blockBytes), f.swap(f.upper(a, b, blockBytes), blockBytes))
		}
		totals := both(f.zip(halved(t[0], t[2]), halved(t[1], t[3]), f.lane.Size()))
		both(totals, f.load(f.lane, at(state))).storeAt(at(state))
		f.setAddress(row, indexed(row, pitch, foldStreams))
		f.advance(state, f.set.bytes)
	})
}

// inStretches runs up to end a stretch at a time, and starts the sums anew for each.
func (f *fold) inStretches(cursor, end word, sums []tally, run func(stop word)) {
	top := f.newLabel("stretch")
	f.label(top)
	stop := f.address(at(cursor).plus(foldStretch * f.lanes * f.kind.Size()))
	f.copyIf(end, ifBelow, stop, stop, end)
	run(stop)
	for _, planes := range sums {
		for _, sum := range planes {
			sum.set(f.zero(f.lane))
		}
	}
	f.jumpIf(cursor, ifBelow, end, top)
}

// across loads the states of the last vector first, since it may overlap the one before.
func (f *fold) across() {
	states, row, inputs := f.word("states"), f.word("in"), f.quarters(argument("pitch"))
	last := f.combined(opSub, argument("length"), f.lanes)
	lastState := f.address(indexed(states, last, f.lane.Size()))
	f.update(opShiftLeft, last, bits.TrailingZeros(uint(f.kind.Size())))
	ahead := f.word("ahead")
	var number word
	var numbers quarters
	if f.positioned {
		number, numbers = f.copyWord(0), f.quarters(1)
	}
	f.eachRowGroup(func(streams int) {
		sides := make([]vector, streams)
		for i := 0; i < streams && f.positioned; i++ {
			sides[i] = f.broadcast(f.lane, f.address(numbers.of(number, i)))
		}
		load := func(state place) tally {
			before := tally{f.load(f.lane, state)}
			if f.pivoted || f.positioned {
				before = append(before, f.load(f.lane, state.plus(simd.FoldPlane)))
			}
			return before
		}
		update := func(cursor word, state place, before tally) {
			if f.pivoted {
				pivots := f.load(f.lane, state.plus(2*simd.FoldPlane))
				for i := range sides {
					sides[i] = pivots
				}
			}
			total := f.term(f.elements(f.kind, at(cursor)), sides[0], nil)
			if f.positioned {
				total[1] = total[1].copy()
			}
			for i := 1; i < streams; i++ {
				f.extend(total, f.elements(f.kind, inputs.of(cursor, i)), sides[i])
			}
			before[0] = f.enter(before[0])
			f.combine(total, before)
			total[0] = f.leave(total[0])
			for plane, v := range total {
				v.storeAt(state.plus(plane * simd.FoldPlane))
			}
		}
		end := f.address(indexed(row, last, 1))
		tail := load(at(lastState))
		cursor, state := f.copyWord(row), f.copyWord(states)
		f.whileBelow(cursor, end, func() {
			later := f.address(indexed(cursor, ahead, 1))
			for i := range streams {
				f.prefetch(inputs.of(later, i), 1)
			}
			update(cursor, at(state), load(at(state)))
			f.advance(cursor, f.lanes*f.kind.Size())
			f.advance(state, f.set.bytes)
		})
		update(end, at(lastState), tail)
		f.advance(row, argument("pitch"))
		if f.positioned {
			f.advance(number, 1)
		}
	}, func() {
		f.advance(row, inputs.three)
		if f.positioned {
			f.advance(number, numbers.three)
		}
	})
}
