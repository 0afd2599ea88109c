package main

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

func (c *x86) lowPart(v vector, s *stepper) vector {
	return s.each(v.kind, func(way int) location { return narrowed(v.locations[way], s.lanes*v.kind.Size()) })
}

func (c *x86) masksLoads(kind dtype.Kind) bool { return c.wide || kind.Size() >= 4 }

// masksStores is false for AVX2, whose masked store is far slower on AMD's processors.
func (c *x86) masksStores() bool { return c.wide }

func (c *x86) leadingMask(s *stepper, count word) location {
	bits := c.GP64()
	if c.wide {
		mask := c.K()
		c.MOVQ(operand.I32(-1), bits)
		c.BZHIQ(count, bits, bits)
		c.KMOVQ(bits, mask)
		return mask
	}
	const all = 1<<64 - 1
	back, mask := c.GP64(), c.YMM()
	c.LEAQ(c.data("leadingBytes", all, all, all, all, 0, 0, 0, 0).Offset(32), bits)
	c.IMUL3Q(operand.I32(-32/s.lanes), count, back)
	c.VMOVDQU(operand.Mem{Base: bits, Index: back, Scale: 1}, mask)
	return mask
}

func (c *x86) loadMasked(from vector, mask location) vector {
	result, mnemonic := c.registers(from.step, from.kind), "VMASKMOVPS"
	if c.wide {
		mnemonic = fmt.Sprint("VMOVDQU", 8*from.kind.Size(), "_Z")
	}
	c.do(mnemonic, c.mem(from.locations[0].(place)), mask.(reg.Register), result.locations[0].(reg.Register))
	return result
}

func (c *x86) storeMasked(to place, from vector, mask location) {
	c.do(fmt.Sprint("VMOVDQU", 8*from.kind.Size()), from.locations[0].(reg.Register), mask.(reg.Register), c.mem(to))
}

func (c *x86) hasDots() bool { return c.wide }

func (c *x86) addQuads(sum, a, b vector) { c.emit("VPDPBUSD", sum, a, b) }

// addPairs borrows an instruction with the same operands, since neither avo nor Go's assembler knows its own.
func (c *x86) addPairs(sum, a, b vector) {
	c.emit("VPDPWSSD", sum, a, b)
	c.lastInstruction().Opcode = "VDPBF16PS"
}

var pairsInstruction = regexp.MustCompile(`VDPBF16PS +Z(\d+), Z(\d+), Z(\d+)`)

// encodePairs writes each VDPBF16PS as its bytes: EVEX.512.F3.0F38.W0 52 /r.
func encodePairs(assembly []byte) []byte {
	return pairsInstruction.ReplaceAllFunc(assembly, func(text []byte) []byte {
		var numbers [3]int
		for i, digits := range pairsInstruction.FindSubmatch(text)[1:] {
			numbers[i], _ = strconv.Atoi(string(digits))
		}
		b, a, sum := numbers[0], numbers[1], numbers[2]
		inverse := func(number, bit int) int { return ^number >> bit & 1 }
		first := inverse(sum, 3)<<7 | inverse(b, 4)<<6 | inverse(b, 3)<<5 | inverse(sum, 4)<<4 | 0x02
		prefix := 0x62 | first<<8 | (^a&15<<3|0x06)<<16 | (0x40|inverse(a, 4)<<3)<<24
		return fmt.Appendf(nil, "LONG $%#08x; WORD $%#04x // %s", prefix, 0x52|(0xc0|sum&7<<3|b&7)<<8, text)
	})
}
