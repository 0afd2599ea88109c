package main

import (
	"errors"
	"fmt"
	"strings"
)

// A writer emits the functions of one family for one set.
type writer struct {
	machine
	set *instructionSet
	// declarations and entries are the Go that goes with the assembly.
	declarations, entries []string
	// symbol is the current function's, and labels counts those that newLabel has made in it.
	symbol string
	labels int
	// refused is set if the set has no good instructions for something that was asked of it.
	refused bool
	// arithmetic counts the sums and products of floats. A machine may count its vector instructions.
	arithmetic, instructions int
}

func newWriter(set *instructionSet) *writer { return &writer{machine: set.newMachine(set), set: set} }

// function starts a function, whose symbol is its name and the set's. Call end after its body.
func (w *writer) function(name, signature string) {
	w.symbol, w.labels = strings.ToLower(name[:1])+name[1:]+w.set.name, 0
	w.declarations = append(w.declarations, "//go:noescape\nfunc "+w.symbol+strings.TrimPrefix(signature, "func"))
	w.begin(w.symbol, signature)
}

// trial returns the assembly of what describe writes, or "" if the set cannot run it, and the writer with its counts.
func (set *instructionSet) trial(describe func(*writer)) (string, *writer) {
	w := newWriter(set)
	if describe(w); w.refused {
		return "", w
	}
	text, err := w.assembly()
	if err != nil && !errors.Is(err, errRegisters) {
		panic(fmt.Errorf("%s: %w", w.symbol, err))
	}
	return string(text), w
}

func (set *instructionSet) has(name string) bool { return set.takes == nil || set.takes(name) }

// list puts the current function in a field of the set's simd.Set, such as "Scans[dtype.Int8].Along".
func (w *writer) list(field string) { w.listValue(field, w.symbol) }

// listValue sets a field to a Go expression.
func (w *writer) listValue(field string, value any) {
	w.entries = append(w.entries, fmt.Sprintf("%s.%s = %v", w.set.name, field, value))
}

// word loads a parameter.
func (w *writer) word(name string) word { return w.copyWord(argument(name)) }

func (w *writer) copyWord(from scalar) word {
	result := w.newWord()
	w.update(opCopy, result, from)
	return result
}

// combined returns a ∘ b in a new word.
func (w *writer) combined(o operation, a, b scalar) word {
	result := w.copyWord(a)
	w.update(o, result, b)
	return result
}

func (w *writer) advance(cursor word, by scalar) { w.update(opAdd, cursor, by) }

func at(base word) place { return place{base: base} }

func indexed(base, index word, scale int) place { return place{base, index, scale, 0} }

func (p place) plus(bytes int) place {
	p.offset += bytes
	return p
}

func (w *writer) address(of place) word {
	result := w.newWord()
	w.setAddress(result, of)
	return result
}

func (w *writer) newLabel(name string) string {
	w.labels++
	return fmt.Sprint(name, w.labels)
}

// whileBelow repeats body while the address in cursor is below the one in end.
func (w *writer) whileBelow(cursor word, end scalar, body func()) {
	top, done := w.newLabel("step"), w.newLabel("done")
	w.jumpIf(cursor, ifNotBelow, end, done)
	w.label(top)
	body()
	w.jumpIf(cursor, ifBelow, end, top)
	w.label(done)
}

// times repeats body while it counts a word down to zero.
func (w *writer) times(count word, body func()) {
	done := w.newLabel("done")
	w.jumpIf(count, ifEqual, 0, done)
	w.repeat(count, body)
	w.label(done)
}

// repeat is times for a count of one or more.
func (w *writer) repeat(count word, body func()) {
	top := w.newLabel("again")
	w.label(top)
	body()
	w.countDown(count, top)
}

// overlapping covers [0, length) with steps of a width. The last one moves back to fit.
func (w *writer) overlapping(length word, width int, body func(start word)) {
	top, next, last := w.newLabel("step"), w.copyWord(0), w.address(at(length).plus(-width))
	w.label(top)
	w.copyIf(next, ifGreater, last, next, last)
	body(next)
	w.advance(next, width)
	w.jumpIf(next, ifLess, length, top)
}
