package main

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// A mapLoop is an elementwise loop, as simd.Loop describes it.
type mapLoop struct {
	name string
	// row and column are its place in its set.
	row         string
	column      dtype.Kind
	inputs      []dtype.Kind
	body        func(inputs []vector) vector
	lanes, ways int
	// prefetches is set for a long loop of one input, which would leave memory idle.
	prefetches bool
	// repeats makes every step read the start of y.
	repeats bool
}

const (
	cacheLineBytes = 64
	prefetchBytes  = 4096
)

func (l *mapLoop) write(w *writer, name string) {
	w.function(name, "func(out, x, y, z unsafe.Pointer, n int) int")
	s, i, out := &stepper{w, l.lanes, l.ways}, w.copyWord(0), w.word("out")
	var inputs []vector
	for j, kind := range l.inputs {
		base := w.word("xyz"[j : j+1])
		input := s.elements(kind, indexed(base, i, kind.Size()))
		if l.repeats && j == 1 {
			input = s.each(kind, func(int) location { return at(base) })
		}
		inputs = append(inputs, input)
	}
	var hints []place
	if l.prefetches {
		for _, parameter := range []string{"y", "z"} {
			hint := inputs[0].locations[0].(place)
			x := hint.base
			hint.base = w.word(parameter)
			w.copyIf(hint.base, ifEqual, 0, hint.base, x)
			for line := 0; line < l.ways*inputs[0].bytes(); line += cacheLineBytes {
				hints = append(hints, hint.plus(prefetchBytes+line))
			}
		}
	}
	n := w.word("n")

	w.label("step")
	for _, hint := range hints {
		w.prefetch(hint, 2)
	}
	result := l.body(inputs)
	result.storeAt(indexed(out, i, result.kind.Size()))
	w.advance(i, l.lanes*l.ways)
	w.jumpIf(i, ifLess, n, "step")

	w.label("stop")
	w.end(i)
}

// stopAt ends the loop before this step's stores if any lane of the mask is set.
func (v vector) stopAt(mask vector) { v.step.jumpIfAny(mask, "stop") }

// Steps have two ways, which keeps the text short. These need four: one of few instructions,
// beside which the loop's own count, and one of much arithmetic, which waits for its results.
const (
	shortStep = 3
	longStep  = 6
)

// fit gives the loop as many lanes as fit a register. It returns the text without the loop's
// name, or "" if the set cannot run it.
func (l *mapLoop) fit(set *instructionSet) string {
	try := func() (string, *writer) { return set.trial(func(w *writer) { l.write(w, "trial") }) }
	for l.lanes, l.ways = set.bytes/l.inputs[len(l.inputs)-1].Size(), 2; l.lanes >= set.bytes/8; l.lanes /= 2 {
		text, counts := try()
		if text == "" {
			continue
		}
		long := counts.arithmetic/l.ways > longStep
		l.prefetches = long && len(l.inputs) == 1
		if long || counts.instructions/l.ways <= shortStep {
			l.ways = 4
			if wide, _ := try(); wide != "" {
				return wide
			}
			l.ways = 2
		}
		return text
	}
	if l.column != dtype.Float32 && l.column != dtype.Float64 {
		return ""
	}
	// Only one way may fit the registers.
	l.lanes, l.ways = set.bytes/8, 1
	text, _ := try()
	return text
}

// mapLoops writes those that the set takes and can run. Loops that come out the same, such as
// signed and unsigned sums, share the first one's function.
func (w *writer) mapLoops(loops []mapLoop) {
	symbols := map[string]string{}
	for _, l := range loops {
		if !w.set.has(l.name) {
			continue
		}
		text := l.fit(w.set)
		if text == "" {
			continue
		}
		if symbols[text] == "" {
			l.write(w, l.name)
			symbols[text] = w.symbol
		}
		l.list(w, symbols[text])
	}
}

func (l *mapLoop) list(w *writer, symbol string) {
	w.listValue(fmt.Sprintf("%s[dtype.%s]", l.row, l.column.Ident()), fmt.Sprintf("Loop{%s, %d}", symbol, l.lanes*l.ways))
}
