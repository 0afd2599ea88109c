package main

import (
	"slices"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// plainMnemonics has the operations that are one instruction: on floats, and on integers.
var plainMnemonics = map[operation][2]string{
	opAdd: {"VADDP?", "VPADD?"}, opSub: {"VSUBP?", "VPSUB?"}, opDiv: {"VDIVP?"}, opSqrt: {"VSQRTP?"},
	// VMINPS and VMAXPS give their second operand for NaN and for two zeros.
	opLesser: {"VMINP?"}, opGreater: {"VMAXP?"}, opGreaterNumber: {"VMAXP?"},
	opAnd: {"VPAND", "VPAND"}, opOr: {"VPOR", "VPOR"}, opXor: {"VPXOR", "VPXOR"},
}

func (c *x86) compute(o operation, operands ...vector) vector {
	operands = slices.Clone(operands)
	for i := range operands {
		operands[i] = c.contained(operands[i])
	}
	if result, ok := c.onOpmasks(o, operands); ok {
		return result
	}
	v, w := operands[0], operands[min(1, len(operands)-1)]
	switch o {
	case opCopy:
		return c.copy(v)
	case opMul:
		return c.mul(v, w)
	case opNeg:
		if v.kind.IsFloat() {
			return v.xor(v.pattern(v.topBit()))
		}
		return v.number(0).sub(v)
	case opAbs:
		return c.abs(v)
	case opTimesSign:
		if v.kind.Size() < 8 && !c.wide {
			return c.op("VPSIGN?", v, w)
		}
		return w.chooseBySign(v.neg(), v)
	case opMin, opMax:
		return c.extreme(o, v, w)
	case opToEven, opFloor, opCeil, opTrunc:
		return c.op("VROUNDP?", v, v.immediate(int(o-opToEven)))
	case opToInt32:
		return c.converted(v, dtype.Int32)
	case opHighHalves:
		return c.packed(v, dtype.Uint16, 2)
	case opPlusTimes, opMinusTimes, opTimesPlus, opTimesMinus:
		return c.fused(o, c.expanded(v).owned(), c.expanded(w), c.expanded(operands[2]))
	case opAndNot:
		return c.into(v.kind, "VPANDN", w, v)
	case opShiftLeft, opShiftRight:
		return c.shifted(o, v, w)
	case opEqual, opNotEqual, opLess, opLessEqual, opUnordered, opNotAtLeast:
		return c.compare(o, v, w)
	case opChoose:
		if mask, ok := operands[2].locations[0].(*constant); ok && v.kind.Size() >= 4 {
			return c.op("VPBLENDD", v, w, v.immediate(topBits(mask)))
		}
		return c.op("VPBLENDVB", v, w, operands[2].loaded())
	case opChooseBySign:
		return c.op("VBLENDVP?", v, w, operands[2].loaded())
	}
	if v.kind.IsFloat() {
		return c.op(plainMnemonics[o][0], v, operands[1:]...)
	}
	return c.op(plainMnemonics[o][1], v, operands[1:]...)
}

// topBits gathers those of a constant's first eight lanes of 4 bytes.
func topBits(k *constant) (bits int) {
	for lane := range 8 {
		bits |= int(k.words[lane/2%len(k.words)]>>(31+lane%2*32)&1) << lane
	}
	return bits
}

func (c *x86) mul(v, w vector) vector {
	switch {
	case v.kind.IsFloat():
		return c.op("VMULP?", v, w)
	case v.kind.Size() == 1:
		// Bytes are multiplied as the even and the odd halves of words.
		x, y := v.loaded(), w.loaded()
		odd := c.op("VPMULLW", c.op("VPSRLW", x, x.immediate(8)), y.and(y.step.table(y.kind, 0xff00ff00ff00ff00)))
		return c.op("VPMULLW", x, y).and(x.step.table(x.kind, 0x00ff00ff00ff00ff)).or(odd)
	case v.kind.Size() == 8 && !c.wide:
		return v.refuse()
	}
	return c.op("VPMULL?", v, w)
}

func (c *x86) abs(v vector) vector {
	switch {
	case v.kind.IsFloat():
		return v.pattern(v.topBit() - 1).and(v)
	case v.kind == dtype.Int64 && !c.wide:
		return v.max(v.neg())
	case v.kind.IsSigned():
		return c.op("VPABS?", v)
	}
	return v
}

// extreme runs the instruction for floats both ways round, for the sake of NaN and of zeros.
func (c *x86) extreme(o operation, v, w vector) vector {
	name := map[operation]string{opMin: "MIN", opMax: "MAX"}[o]
	switch {
	case v.kind.IsFloat():
		v, w = v.loaded(), w.loaded()
		one, other := c.op("V"+name+"P?", v, w), c.op("V"+name+"P?", w, v)
		if o == opMin {
			return one.or(other)
		}
		return one.and(other).or(v.apply(opUnordered, w))
	case v.kind.Size() == 8 && !c.wide && o == opMin:
		return v.less(w).choose(v, w)
	case v.kind.Size() == 8 && !c.wide:
		return v.less(w).choose(w, v)
	case v.kind.IsSigned():
		return c.op("VP"+name+"S?", v, w)
	}
	return c.op("VP"+name+"U?", v, w)
}

// fused overwrites v. Only the last operand of an instruction may lie in memory.
func (c *x86) fused(o operation, v, a, b vector) vector {
	name := map[operation]string{opPlusTimes: "VFMADD", opMinusTimes: "VFNMADD", opTimesPlus: "VFMADD", opTimesMinus: "VFMSUB"}[o]
	switch {
	case o == opPlusTimes || o == opMinusTimes:
		c.emit(name+"231P?", v, a.loaded(), b)
	case a.inMemory():
		c.emit(name+"132P?", v, b.loaded(), a)
	default:
		c.emit(name+"213P?", v, a, b)
	}
	return v
}

func (c *x86) shift(o operation, v vector, bits int) vector {
	return c.op(map[operation]string{opShiftLeft: "VPSLL?", opShiftRight: "VPSRL?"}[o], c.contained(v), v.immediate(bits))
}

// shifted widens the lanes that have no shift by a count of their own.
func (c *x86) shifted(o operation, v, counts vector) vector {
	mnemonic := "VPSLLV?"
	switch {
	case o == opShiftLeft:
	case v.kind == dtype.Int64 && !c.wide:
		negative := v.less(v.number(0))
		return c.op("VPSRLV?", v.xor(negative), counts).xor(negative)
	case v.kind.IsSigned():
		mnemonic = "VPSRAV?"
	default:
		mnemonic = "VPSRLV?"
	}
	least := dtype.Int32
	if c.wide {
		least = dtype.Int16
	}
	if v.kind.Size() >= least.Size() {
		return c.op(mnemonic, v, counts)
	}
	return c.op(mnemonic, v.convert(least), counts.convert(least)).convert(v.kind)
}

// predicates has the immediates of VCMPPS. The first four are also those of AVX-512's VPCMPD.
var predicates = map[operation]int{opEqual: 0, opLess: 1, opLessEqual: 2, opNotEqual: 4, opUnordered: 3, opNotAtLeast: 9}

func (c *x86) compare(o operation, v, w vector) vector {
	switch {
	case c.wide:
		return c.compareIntoOpmask(o, v, w)
	case v.kind.IsFloat():
		return c.op("VCMPP?", v, w, v.immediate(predicates[o]))
	case o == opEqual:
		return c.op("VPCMPEQ?", v, w)
	case o == opNotEqual:
		return v.equal(w).not()
	case o == opLessEqual:
		return w.less(v).not()
	case !v.kind.IsSigned():
		top := v.pattern(v.topBit()).loaded()
		v, w = top.xor(v), top.xor(w)
	}
	return c.op("VPCMPGT?", w, v)
}

func (c *x86) mulLowHalves(a, b vector) vector { return c.op("VPMULUDQ", a, b) }
