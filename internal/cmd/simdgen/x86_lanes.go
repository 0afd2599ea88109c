package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// laneSuffix ends the name of an instruction on integer lanes of so many bytes.
var laneSuffix = map[int]string{1: "B", 2: "W", 4: "D", 8: "Q"}

func (c *x86) spread(s *stepper, kind dtype.Kind, from scalar) vector {
	source, result := c.scalar(from), c.registers(s, kind)
	if !operand.IsMem(source) {
		low := c.XMM()
		c.VMOVQ(source, low)
		source = low
	}
	c.do("VPBROADCAST"+laneSuffix[kind.Size()], source, result.locations[0].(operand.Op))
	return result
}

func (c *x86) storeFirst(to place, from vector) {
	if from.step.refused {
		return
	}
	low, suffix := narrowed(from.locations[0], blockBytes), laneSuffix[from.kind.Size()]
	if from.kind.Size() < 4 {
		c.do("VPEXTR"+suffix, operand.U8(0), low, c.mem(to))
	} else {
		c.do("VMOV"+suffix, low, c.mem(to))
	}
}

func (c *x86) swap(v vector, bytes int) vector {
	// These orders of four units exchange the halves, and the neighbours.
	const halves, neighbours = 0x4e, 0xb1
	switch {
	case bytes == 32:
		return c.op("VSHUFI64X2", v, v, v.immediate(halves))
	case bytes == 16 && c.wide:
		return c.op("VSHUFI64X2", v, v, v.immediate(neighbours))
	case bytes == 16:
		return c.op("VPERM2I128", v, v, v.immediate(1))
	case bytes == 8:
		return c.op("VPSHUFD", v, v.immediate(halves))
	case bytes == 4:
		return c.op("VPSHUFD", v, v.immediate(neighbours))
	}
	return c.op("VPSRLDQ", v, v.immediate(bytes))
}

func (c *x86) slide(v, fill vector, bytes int) vector {
	return c.op("VPALIGNR", v, fill, v.immediate(blockBytes-bytes))
}

func (c *x86) spreadLast(v vector) vector {
	var sources uint64
	for i := range v.kind.Size() {
		sources |= uint64(blockBytes-v.kind.Size()+i) << (8 * i)
	}
	return c.op("VPSHUFB", v, v.pattern(sources))
}

func (c *x86) zip(a, b vector, unit int) (low, high vector) {
	a, suffix := a.loaded(), map[int]string{1: "BW", 2: "WD", 4: "DQ", 8: "QDQ"}[unit]
	return c.op("VPUNPCKL"+suffix, a, b), c.op("VPUNPCKH"+suffix, a, b)
}

func (c *x86) loadBlocks(s *stepper, from ...place) vector {
	result := c.registers(s, signedKinds[s.set.bytes/s.lanes])
	r, suffix := result.locations[0].(reg.VecVirtual), "I128"
	if c.wide {
		suffix = "I32X4"
	}
	c.do("VBROADCAST"+suffix, c.mem(from[0]), r)
	for i := 1; i < len(from); i++ {
		if from[i] != from[0] {
			c.do("VINSERT"+suffix, operand.U8(i), c.mem(from[i]), r, r)
		}
	}
	return result
}

// storeBlocks is for AVX2.
func (c *x86) storeBlocks(v vector, to ...place) {
	r := v.locations[0].(reg.VecVirtual)
	c.VMOVDQU(r.AsX(), c.mem(to[0]))
	c.VEXTRACTI128(operand.U8(1), r, c.mem(to[1]))
}

func (c *x86) pick(v, indices vector) vector { return c.op("VPSHUFB", v, indices) }

// spill moves a vector of one way to the frame.
func (c *x86) spill(v vector) vector {
	slot := c.AllocLocal(v.bytes())
	p := place{base: slot.Base, offset: slot.Disp}
	v.storeAt(p)
	return v.step.elements(v.kind, p)
}
