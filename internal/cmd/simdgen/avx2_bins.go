package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A binWriter emits an inner.BinFinder, for floats of one size.
type binWriter struct {
	*avx2Writer
	size            int
	slots, in, bins reg.GPVirtual
	// at is the first element of a step.
	at reg.GPVirtual
}

// The predicates of a comparison, and the mode that rounds down.
const (
	binLess       = operand.U8(0x11)
	binNotGreater = operand.U8(0x12)
	binFloor      = operand.U8(0x09)
)

// binStep is inner.BinStep.
const binStep = 8

func findBins(c *avx2Writer) {
	(&binWriter{avx2Writer: c, size: 4}).write("Float32")
	(&binWriter{avx2Writer: c, size: 8}).write("Float64")
}

// field broadcasts a float64 of inner.Bins.
func (c *binWriter) field(i int) reg.VecVirtual {
	v := c.YMM()
	c.VBROADCASTSD(operand.Mem{Base: c.bins, Disp: 8 * i}, v)
	return v
}

// narrowed is field in the elements' kind.
func (c *binWriter) narrowed(i int) reg.VecVirtual {
	v := c.field(i)
	if c.size == 4 {
		c.VCVTPD2PSY(v, v.AsX())
		c.VBROADCASTSS(v.AsX(), v)
	}
	return v
}

func (c *binWriter) write(kind string) {
	const prefetched = 512
	c.function("findBins"+kind, "func(slots, doubts, in unsafe.Pointer, n int, bins unsafe.Pointer)")
	c.list("FindBins[dtype." + kind + "]")
	c.slots, c.in, c.bins = c.word("slots"), c.word("in"), c.word("bins")
	n, scale, offset, doubt, above := c.word("n"), c.narrowed(6), c.narrowed(7), c.narrowed(8), c.YMM()
	c.VPBROADCASTD(operand.Mem{Base: c.bins, Disp: 8 * 9}, above)
	suffix, lanes := map[int]string{4: "PS", 8: "PD"}[c.size], ymmBytes/c.size

	// Doubtful steps are listed for later, since a branch on them would be mispredicted.
	doubts, listed := c.word("doubts"), c.GP64()
	c.at = c.GP64()
	c.XORQ(c.at, c.at)
	c.XORQ(listed, listed)
	c.Label("step")
	c.PREFETCHT0(c.element(prefetched))
	var doubtful reg.VecVirtual
	for first := 0; first < binStep; first += lanes {
		position, whole := c.YMM(), c.YMM()
		c.VMOVDQU(c.element(first), position)
		c.do("VFMADD213"+suffix, offset, scale, position)
		c.do("VROUND"+suffix, binFloor, position, whole)
		c.do("VSUB"+suffix, whole, position, position)
		c.do("VCMP"+suffix, binLess, doubt, position, position)
		if doubtful != nil {
			c.VPOR(doubtful, position, position)
		}
		doubtful = position
		slots, limit := reg.Register(whole), reg.Register(above)
		if c.size == 4 {
			c.VCVTTPS2DQ(whole, slots)
		} else {
			slots, limit = whole.AsX(), above.AsX()
			c.VCVTTPD2DQY(whole, slots)
		}
		c.VPMINUD(limit, slots, slots)
		c.VMOVDQU(slots, c.slot(first))
	}
	mask := c.GP32()
	c.VMOVMSKPS(doubtful, mask)
	c.MOVL(c.at.As32(), operand.Mem{Base: doubts, Index: listed, Scale: 4})
	c.NEGL(mask) // carries unless it is 0
	c.ADCQ(operand.U8(0), listed)
	c.ADDQ(operand.U8(binStep), c.at)
	c.CMPQ(c.at, n)
	c.JLT(operand.LabelRef("step"))

	c.exactly(doubts, listed)
	c.end()
}

func (c *binWriter) element(i int) operand.Mem {
	return operand.Mem{Base: c.in, Index: c.at, Scale: uint8(c.size), Disp: i * c.size}
}

func (c *binWriter) slot(i int) operand.Mem {
	return operand.Mem{Base: c.slots, Index: c.at, Scale: 4, Disp: i * 4}
}

// exactly does the listed steps again in float64, and compares each element with the lower edge of its estimate.
func (c *binWriter) exactly(doubts, listed reg.Register) {
	const lanes = ymmBytes / 8
	scale, offset, last, width, low, high := c.field(0), c.field(1), c.field(2), c.field(3), c.field(4), c.field(5)
	zero, one := c.YMM(), c.YMM()
	c.VXORPD(scale, scale, zero)
	c.VBROADCASTSD(c.data("oneAsFloat64", 0x3FF<<52), one)
	c.times(listed, func() {
		c.MOVL(operand.Mem{Base: doubts, Index: listed, Scale: 4, Disp: -4}, c.at.As32())
		for first := 0; first < binStep; first += lanes {
			x, bin, edge := c.YMM(), c.YMM(), c.YMM()
			c.do(map[int]string{4: "VCVTPS2PD", 8: "VMOVUPD"}[c.size], c.element(first), x)
			c.VMOVAPD(offset, bin)
			c.VFMADD231PD(scale, x, bin)
			c.VMAXPD(zero, bin, bin)
			c.VMINPD(last, bin, bin)
			c.VROUNDPD(binFloor, bin, bin)
			c.VMULPD(width, bin, edge)
			c.VADDPD(low, edge, edge)
			if c.size == 4 {
				c.VCVTPD2PSY(edge, edge.AsX())
				c.VCVTPS2PD(edge.AsX(), edge)
			}
			c.VCMPPD(binLess, edge, x, edge)
			c.VANDNPD(one, edge, edge)
			c.VADDPD(edge, bin, bin)
			c.VCMPPD(binNotGreater, high, x, x)
			c.VANDPD(x, bin, bin)
			c.VCVTTPD2DQY(bin, bin.AsX())
			c.VMOVDQU(bin.AsX(), c.slot(first))
		}
	})
}
