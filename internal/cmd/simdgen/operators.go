package main

import "github.com/layouttensor/layouttensor/internal/ir/dtype"

// The operations of machine.go explain these.

func (v vector) add(w vector) vector { return v.apply(opAdd, w) }
func (v vector) sub(w vector) vector { return v.apply(opSub, w) }
func (v vector) mul(w vector) vector { return v.apply(opMul, w) }
func (v vector) min(w vector) vector { return v.apply(opMin, w) }
func (v vector) max(w vector) vector { return v.apply(opMax, w) }
func (v vector) neg() vector         { return v.apply(opNeg) }
func (v vector) abs() vector         { return v.apply(opAbs) }
func (v vector) sqrt() vector        { return v.apply(opSqrt) }
func (v vector) floor() vector       { return v.apply(opFloor) }
func (v vector) trunc() vector       { return v.apply(opTrunc) }

func (v vector) div(w vector) vector {
	if !v.kind.IsFloat() {
		return v.refuse()
	}
	return v.apply(opDiv, w)
}

func (v vector) plusTimes(a, b vector) vector  { return v.apply(opPlusTimes, a, b) }
func (v vector) minusTimes(a, b vector) vector { return v.apply(opMinusTimes, a, b) }
func (v vector) timesPlus(a, b vector) vector  { return v.apply(opTimesPlus, a, b) }
func (v vector) timesMinus(a, b vector) vector { return v.apply(opTimesMinus, a, b) }

// addBits and subBits take the bits of floats as integers.
func (v vector) addBits(w vector) vector { return v.unsigned().add(w).as(v.kind) }
func (v vector) subBits(w vector) vector { return v.unsigned().sub(w).as(v.kind) }

// atLeast and atMost bound floats by a constant, and keep NaN.
func (v vector) atLeast(bound float64) vector { return v.number(bound).apply(opGreater, v) }
func (v vector) atMost(bound float64) vector  { return v.number(bound).apply(opLesser, v) }

func (v vector) and(w vector) vector     { return v.apply(opAnd, w) }
func (v vector) or(w vector) vector      { return v.apply(opOr, w) }
func (v vector) xor(w vector) vector     { return v.apply(opXor, w) }
func (v vector) not() vector             { return v.xor(v.pattern(1<<64 - 1)) }
func (v vector) signBit() vector         { return v.pattern(v.topBit()).and(v) }
func (v vector) shiftLeft(n int) vector  { return v.step.shift(opShiftLeft, v, n) }
func (v vector) shiftRight(n int) vector { return v.step.shift(opShiftRight, v, n) }

func (v vector) shiftedLeft(counts vector) vector  { return v.apply(opShiftLeft, counts) }
func (v vector) shiftedRight(counts vector) vector { return v.apply(opShiftRight, counts) }

func (v vector) equal(w vector) vector     { return v.apply(opEqual, w) }
func (v vector) notEqual(w vector) vector  { return v.apply(opNotEqual, w) }
func (v vector) less(w vector) vector      { return v.apply(opLess, w) }
func (v vector) lessEqual(w vector) vector { return v.apply(opLessEqual, w) }

// unless returns v with zeros where the mask is set.
func (v vector) unless(mask vector) vector { return v.apply(opAndNot, mask) }

// choose returns yes where the mask v is set, and else no.
func (v vector) choose(yes, no vector) vector { return no.apply(opChoose, yes, v) }

// chooseBySign returns yes where v's top bit is set, and else no.
func (v vector) chooseBySign(yes, no vector) vector { return no.apply(opChooseBySign, yes, v) }

// truth turns a mask into bools.
func (v vector) truth() vector {
	bytes := v.unsigned().convert(dtype.Uint8)
	return bytes.and(bytes.number(1))
}

func (v vector) signum() vector {
	v, zero := v.loaded(), v.number(0)
	if !v.kind.IsFloat() {
		return v.less(zero).sub(zero.less(v))
	}
	return v.signBit().or(v.number(1)).unless(v.equal(zero)).or(v.apply(opUnordered, v))
}
