package main

import (
	"fmt"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// AVX-512 compares into opmasks, which have a bit for each lane. A mask stays there for as long
// as it only chooses, clears, or meets other masks.

func isOpmask(v vector) bool {
	r, ok := v.locations[0].(reg.Register)
	return ok && r.Kind() == reg.KindOpmask
}

// intoOpmask is op for an instruction whose result is one.
func (c *x86) intoOpmask(mnemonic string, operands ...vector) vector {
	result := operands[0].step.each(operands[0].kind, func(int) location { return c.K() })
	c.emit(mnemonic, append([]vector{result}, operands...)...)
	return result
}

// opmaskSuffix ends the name of an instruction on all the bits of v's opmasks.
func opmaskSuffix(v vector) string { return laneSuffix[max(v.step.lanes/8, 1)] }

// expanded returns v outside opmasks.
func (c *x86) expanded(v vector) vector {
	if !isOpmask(v) {
		return v
	}
	result := c.registers(v.step, v.kind)
	c.emit("VPMOVM2?", result, v)
	return result
}

// opmask returns the top bits of v.
func (c *x86) opmask(v vector) vector {
	if isOpmask(v) {
		return v
	}
	return c.intoOpmask("VPMOV?2M", v.loaded())
}

func (c *x86) compareIntoOpmask(o operation, v, w vector) vector {
	mnemonic := "VPCMPU?"
	if v.kind.IsFloat() {
		mnemonic = "VCMPP?"
	} else if v.kind.IsSigned() {
		mnemonic = "VPCMP?"
	}
	return c.intoOpmask(mnemonic, c.expanded(v).loaded(), c.expanded(w), v.immediate(predicates[o]))
}

// onOpmasks does an operation if they help with it.
func (c *x86) onOpmasks(o operation, operands []vector) (result vector, ok bool) {
	if !c.wide || len(operands) < 2 {
		return vector{}, false
	}
	v, w := operands[0], operands[1]
	name, isLogic := map[operation]string{opAnd: "KAND", opOr: "KOR", opXor: "KXOR", opAndNot: "KANDN"}[o]
	switch {
	case o == opChoose || o == opChooseBySign:
		return c.blend(c.opmask(operands[2]), w, v), true
	case isLogic && isOpmask(v) && isOpmask(w):
		return c.intoOpmask(name+opmaskSuffix(v), w, v).as(v.kind), true
	case o == opAnd && isOpmask(v):
		return c.kept(w.as(v.kind), v), true
	case o == opAnd && isOpmask(w):
		return c.kept(v, w), true
	case o == opAndNot && isOpmask(w):
		return c.blend(w, v.number(0), v), true
	case o == opOr && isOpmask(w):
		return c.blend(w, v.pattern(1<<64-1), v), true
	}
	return vector{}, false
}

func (c *x86) kept(v, mask vector) vector {
	result := c.registers(v.step, v.kind)
	c.emit(fmt.Sprint("VMOVDQU", 8*v.kind.Size(), "_Z"), result, mask, v)
	return result
}

func (c *x86) blend(mask, yes, no vector) vector {
	result := c.registers(no.step, no.kind)
	if c.emit("VPBLENDM?", result, mask, c.expanded(no).loaded(), c.expanded(yes)); no.step.refused {
		return result
	}
	// avo takes every masked instruction to read its destination, which would keep that alive from the start.
	instructions := c.current().Instructions()
	for _, i := range instructions[len(instructions)-no.step.ways:] {
		i.Inputs = slices.DeleteFunc(i.Inputs, func(o operand.Op) bool { return o == i.Outputs[0] })
	}
	return result
}

func (c *x86) jumpIfAny(mask vector, label string) {
	if mask.step.refused {
		return
	}
	join, test := "VPOR", "VPTEST"
	if c.wide {
		mask, join, test = c.opmask(mask), "KOR"+opmaskSuffix(mask), "KORTEST"+opmaskSuffix(mask)
	}
	all := mask.locations[0].(operand.Op)
	for _, way := range mask.locations[1:] {
		c.do(join, way.(operand.Op), all, all)
	}
	c.do(test, all, all)
	c.JNE(operand.LabelRef(label))
}
