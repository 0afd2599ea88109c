package fuse

import (
	"slices"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// A Phrase is the words of a step and its results, without its family and its operands' places.
type Phrase struct {
	words    []int64
	operands []blank
	// step is where the step's own record starts.
	step, results int
}

// A blank is an operand of a phrase.
type blank struct {
	at int
	// lowest is its lowest offset from its origin.
	lowest int
	kind   dtype.Kind
}

// A Place is where an operand has its coordinate zero.
type Place struct{ Value, Origin int }

// Phrase returns the tape's one step.
func (t *Tape) Phrase() *Phrase {
	p := &Phrase{words: slices.Clone(t.words), results: len(t.bases)}
	for at := 0; at < len(p.words); at += lengthOf(p.words[at]) {
		switch words := p.words[at:][:lengthOf(p.words[at])]; uint8(words[0]) {
		case operandRecord:
			words[0] &= 1<<valueShift - 1
			p.operands = append(p.operands, blank{at, lowestOf(words[2:]), dtype.Kind(words[0] >> 8)})
		case stepRecord:
			words[0] &= 1<<familyShift - 1
			p.step = at
		}
	}
	return p
}

// Repeat adds a phrase, with a place for each of its operands.
func (t *Tape) Repeat(p *Phrase, family int, places []Place) {
	first := len(t.words)
	t.words = append(t.words, p.words...)
	words := t.words[first:]
	for i := range p.operands {
		o, place := &p.operands[i], places[i]
		words[o.at+1] = int64(place.Origin)
		words[o.at] |= int64(place.Value) << valueShift
		if uint(place.Value) < uint(len(t.bases)) && t.bases[place.Value] > 0 {
			t.lower(place.Value, o.kind, place.Origin+o.lowest)
		}
	}
	words[p.step] |= int64(family) << familyShift
	for range p.results {
		t.bases = append(t.bases, 0)
	}
	t.steps, t.operands = t.steps+1, t.operands+len(p.operands)
}
