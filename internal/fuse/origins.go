package fuse

import (
	"math"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// This file keeps from a plan what it need not know of the views of given values. So one plan serves a
// window that moves through a tensor, or that grows under a call.

// alignment is the bytes by which views may move without a change to their kernels.
const alignment = 16

// everything is a size past that of any memory, whose bytes still fit an int.
const everything = math.MaxInt / (4 * dtype.MaxSize)

// anywhereBit marks an operand that keeps its origin.
const anywhereBit = 1 << 31

// Anywhere adds an operand that may read any elements of a given value. The next step is a call
// that is like no other, and that absorbs nothing.
func (t *Tape) Anywhere(value int, kind dtype.Kind) {
	t.words = append(t.words, operandRecord|int64(kind)<<8|1<<16|anywhereBit|int64(value)<<valueShift, 0, everything, 1)
	t.operands++
}

// lower notes the lowest offset of an operand of a given value.
func (t *Tape) lower(value int, kind dtype.Kind, lowest int) {
	t.bases[value] = min(t.bases[value], lowest&^(alignment/kind.Size()-1))
}

// lowestOf returns the lowest offset of some sizes and strides.
func lowestOf(leaves []int64) (lowest int) {
	for ; len(leaves) > 0; leaves = leaves[2:] {
		lowest += int((leaves[0] - 1) * min(leaves[1], 0))
	}
	return lowest
}

// Rebase counts the origins on each given value from its base. No step may follow.
func (t *Tape) Rebase() {
	moved := false
	for value, base := range t.bases {
		if base == unseen {
			t.bases[value] = 0
		} else if base > 0 {
			moved = true
		}
	}
	for words := t.words; moved && len(words) > 0; words = words[lengthOf(words[0]):] {
		if value := words[0] >> valueShift; uint8(words[0]) == operandRecord && value >= 0 && words[0]&anywhereBit == 0 {
			words[1] -= int64(t.bases[value])
		}
	}
	t.rebased = true
}

// Base returns the element of a value from which the plan counts its origins.
func (t *Tape) Base(value int) int {
	if !t.rebased || value < 0 || value >= len(t.bases) {
		return 0
	}
	return t.bases[value]
}

// unseen is the base of a given value that has no operand yet.
const unseen = math.MaxInt

// lengthOf returns the words of a record, given the first.
func lengthOf(word int64) int {
	switch leaves := int(uint8(word >> 16)); uint8(word) {
	case operandRecord:
		return 2 + 2*leaves
	case resultRecord:
		return 1 + leaves
	case givenRecord, neededRecord:
		return 1
	}
	return 2
}
