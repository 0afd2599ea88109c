package main

import (
	"errors"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// An instructionSet is a target of the generator.
type instructionSet struct {
	// name is that of its simd.Set. It ends each symbol, and in lower case each file's name before arch.
	name, arch string
	// bytes is the width of a vector register, and registers how many there are.
	bytes, registers int
	newMachine       func(*instructionSet) machine
	// takes reports whether the set has a loop, by its name. With nil it has all that it can run.
	takes func(name string) bool
}

// A machine turns descriptions into the assembly of one set. It has any number of registers
// until assembly allocates them. Descriptions reach it through a writer and through vectors.
// A family that needs more declares an interface of its own, and asserts that the machine has it.
type machine interface {
	program
	integerUnit
	vectorUnit
}

type program interface {
	// begin starts a function. Its signature is Go's, and may use unsafe.Pointer.
	begin(symbol, signature string)
	// end returns from it, with these results.
	end(results ...word)
	label(name string)
	jump(label string)
	// assembly returns the file's text, or errRegisters if some function needs too many.
	assembly() ([]byte, error)
}

var errRegisters = errors.New("too few registers")

type (
	// A word is an integer register of 64 bits.
	word interface{ Asm() string }
	// A scalar is a word, an int, an argument or a place with 8 bytes.
	scalar any
	// An argument names a parameter. One of less than 8 bytes is extended with zeros.
	argument string
	// A place is the address base + index × scale + offset. The index may be nil, and scale is 1, 2, 4 or 8.
	place struct {
		base, index   word
		scale, offset int
	}
)

type integerUnit interface {
	newWord() word
	// update sets to = to ∘ by, for opCopy, opAdd, opSub, opMul, opAnd, opOr, opXor, and for opShiftLeft
	// and opShiftRight by an int.
	update(o operation, to word, by scalar)
	setAddress(to word, of place)
	storeWord(to place, from word)
	// jumpIf and copyIf compare a with b. No other method leaves or needs flags.
	jumpIf(a word, c condition, b scalar, label string)
	copyIf(a word, c condition, b scalar, to, from word)
	// countDown takes 1 from count, and jumps unless that leaves 0.
	countDown(count word, label string)
	// prefetch asks for a line at any address, into the cache of level 1 or 2.
	prefetch(at place, level int)
}

type condition int

const (
	ifEqual condition = iota
	ifNotEqual
	ifLess
	ifAtMost
	ifGreater
	ifAtLeast
	// These two compare without a sign.
	ifBelow
	ifNotBelow
)

type (
	// A location has one way of a vector. It is a place, a *constant, or a register of the machine's own type.
	location any
	// A constant fills a register with its words, repeated as needed.
	constant struct{ words []uint64 }
)

// A vectorUnit writes each instruction for every way of its operands, which may lie in any location.
// Of a place it reads only lanes × size bytes. Results lie in new registers. Where it has no good
// instructions, or a result is wider than a register, it returns v.refuse(), and from then on it is
// free to write nothing.
//
// A mask has all of a lane's bits set or clear, and is a vector like any other to a description.
type vectorUnit interface {
	// compute has the kind of its first operand, whose size the others have.
	compute(o operation, operands ...vector) vector
	// shift takes opShiftLeft or opShiftRight, which brings in zeros, for lanes of 2 bytes or more.
	shift(o operation, v vector, bits int) vector
	// cast converts between integers, between them and float32 or float64, between those two, and between
	// float32 and float16. It rounds once, to even. Integers wrap, and floats that become integers
	// are truncated and saturate, with 0 for NaN.
	cast(v vector, to dtype.Kind) vector
	// assign overwrites the registers of to. Where from was just computed, and is not used
	// again, it should cost nothing.
	assign(to, from vector)
	// store writes lanes × size bytes of each way to its place.
	store(to, from vector)
	// jumpIfAny tests all ways of a mask, and may overwrite it.
	jumpIfAny(mask vector, label string)

	// The rest are for steps of one way.

	// spread fills each lane from a word's low bits, or from one element at a place.
	spread(s *stepper, kind dtype.Kind, from scalar) vector
	storeFirst(to place, from vector)
	// swap exchanges neighbouring groups of so many bytes, up to half a register. For
	// groups of less than 4, only the first need be right.
	swap(v vector, bytes int) vector
	// slide moves each block up by so many bytes, and fills it from below with the top of fill's.
	slide(v, fill vector, bytes int) vector
	// spreadLast fills each block with its last lane.
	spreadLast(v vector) vector
	// zip alternates the units of so many bytes in each block of a and b: those of the low halves, and of the high ones.
	zip(a, b vector, unit int) (low, high vector)
	// loadBlocks reads each block of a register from a place of its own.
	loadBlocks(s *stepper, from ...place) vector
}

// blockBytes is the size of the parts of a register within which lanes move cheaply.
const blockBytes = 16

// An operation works lane by lane. Unless it says otherwise it gives the bits of Go's operator
// or function, NaN payloads aside, for integers and for float32 and float64.
type operation int

const (
	// opCopy also loads.
	opCopy operation = iota
	opAdd
	opSub
	opMul
	// opDiv and opSqrt take floats.
	opDiv
	opSqrt
	opNeg
	opAbs
	// opTimesSign negates signed integers where the second operand is negative. They are 0 where that is 0.
	opTimesSign
	opMin
	opMax
	// opLesser and opGreater are quicker, for floats. They give NaN where the second operand is NaN.
	// They may give either operand for two zeros, and where only the first is NaN.
	opLesser
	opGreater
	// opGreaterNumber gives the second operand, which is a number, where the first is NaN.
	opGreaterNumber

	opToEven
	opFloor
	opCeil
	opTrunc
	// opToInt32 truncates floats in [-2^31, 2^31] to int32, and the last float64 of those wraps.
	opToInt32
	// opHighHalves gives the upper 16 bits of lanes of 32, as uint16.
	opHighHalves

	// These round once. The first two work in place if v lies in registers: v + a × b and v - a × b.
	opPlusTimes
	opMinusTimes
	// These may overwrite v: v × a + b and v × a - b.
	opTimesPlus
	opTimesMinus

	// These take the bits of any kind. opAndNot is a &^ b.
	opAnd
	opOr
	opXor
	opAndNot
	// In compute, the shifts take a count without a sign for each lane of integers, and past the width
	// shift everything out. opShiftRight then keeps the sign of a signed kind.
	opShiftLeft
	opShiftRight

	// These give masks. The last two take floats: opUnordered holds where either is NaN, and opNotAtLeast is !(a >= b).
	opEqual
	opNotEqual
	opLess
	opLessEqual
	opUnordered
	opNotAtLeast
	// opChoose takes no, yes and a mask. opChooseBySign looks only at the top bits of the third, in lanes of 4 or 8 bytes.
	opChoose
	opChooseBySign
)
