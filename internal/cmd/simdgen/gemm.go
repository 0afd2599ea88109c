package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// gemmSignature is that of a GemmLoop in internal/cpu/inner, which explains it.
const gemmSignature = "func(out, a, b unsafe.Pointer, outRow, aRow, aTerm, bTerm, bNext, rows, columns, terms int, add bool)"

// A product emits the loops of MatMul for one type.
type product struct {
	*avx2Writer
	size      int
	masks     operand.Mem
	broadcast func(from, to operand.Op)
	fma, sum  func(...operand.Op)
	pairs     func(x, y, to operand.Op)
}

func gemm(c *avx2Writer) {
	masks := c.StaticGlobal("leadingBytes")
	c.DataAttributes(attr.RODATA | attr.NOPTR)
	for _, fill := range []operand.I64{-1, -1, -1, -1, 0, 0, 0, 0} {
		c.AppendDatum(fill)
	}
	for _, p := range []product{
		{c, 4, masks, func(from, to operand.Op) { c.VBROADCASTSS(from, to) }, c.VFMADD231PS, c.VADDPS, c.VHADDPS},
		{c, 8, masks, func(from, to operand.Op) { c.VBROADCASTSD(from, to) }, c.VFMADD231PD, c.VADDPD, c.VHADDPD},
	} {
		p.tiles()
		p.dots()
	}
}

func (p product) zeros(count int) []reg.VecVirtual {
	vectors := make([]reg.VecVirtual, count)
	for i := range vectors {
		vectors[i] = p.YMM()
		p.VXORPS(vectors[i], vectors[i], vectors[i])
	}
	return vectors
}

// maskOf selects a vector's first elements.
func (p product) maskOf(elements reg.Register) reg.VecVirtual {
	table, back, mask := p.GP64(), p.copyWord(elements), p.YMM()
	p.LEAQ(p.masks.Offset(32), table)
	p.NEGQ(back)
	p.VMOVUPS(operand.Mem{Base: table, Index: back, Scale: uint8(p.size)}, mask)
	return mask
}

// load reads all of a vector if mask is nil.
func (p product) load(from, mask, to operand.Op) {
	if mask == nil {
		p.VMOVUPS(from, to)
	} else {
		p.VMASKMOVPS(from, mask, to)
	}
}

// lines addresses evenly spaced lines with a pointer for each three.
func (p product) lines(first operand.Op, step reg.Register, count int) (starts []operand.Mem, pointers []reg.GPVirtual) {
	for i := range count {
		switch {
		case i == 0:
			pointers = append(pointers, p.copyWord(first))
		case i%3 == 0:
			pointers = append(pointers, p.GP64())
			p.LEAQ(starts[i-1], pointers[i/3])
			p.ADDQ(step, pointers[i/3])
		}
		start := operand.Mem{Base: pointers[i/3]}
		if i%3 > 0 {
			start = start.Idx(step, uint8(i%3))
		}
		starts = append(starts, start)
	}
	return starts, pointers
}

// A strip is the registers that last while a loop goes along the columns.
type strip struct{ out, b, columns, outRow, aRow, aTerm, bTerm reg.GPVirtual }

func (p product) tiles() {
	name := fmt.Sprint("MultiplyTiles", 8*p.size)
	p.function(name, gemmSignature)
	p.list(fmt.Sprintf("Gemms[dtype.Float%d].Tiles", 8*p.size))
	s := strip{p.word("out"), p.word("b"), p.word("columns"), p.word("outRow"), p.word("aRow"), p.word("aTerm"), p.word("bTerm")}
	lanes := operand.U8(32 / p.size)
	for rows := 6; rows > 0; rows-- {
		label := func(name string) string { return fmt.Sprint(name, rows) }
		if rows > 1 {
			p.CMPQ(p.parameter("rows"), operand.U8(rows))
			p.JNE(operand.LabelRef(label("fewer")))
		}
		p.Label(label("panel"))
		p.CMPQ(s.columns, 2*lanes)
		p.JLT(operand.LabelRef(label("edge")))
		p.prefetch(s, rows)
		sums, outs, _ := p.tile(s, rows, 2, nil, label("whole"))
		for i, sum := range sums {
			p.VMOVUPS(sum, outs[i])
		}
		p.ADDQ(operand.U8(64), s.out)
		p.ADDQ(p.parameter("bNext"), s.b)
		p.SUBQ(2*lanes, s.columns)
		p.JNE(operand.LabelRef(label("panel")))
		p.JMP(operand.LabelRef("done"))

		p.Label(label("edge"))
		width := p.GP64()
		p.MOVQ(operand.U32(lanes), width)
		p.CMPQ(s.columns, width)
		p.CMOVQLT(s.columns, width)
		sums, outs, pointers := p.tile(s, rows, 1, p.maskOf(width), label("part"))
		p.storeLeading(sums, outs, pointers, width, label("store"))
		p.ADDQ(operand.U8(32), s.out)
		p.ADDQ(operand.U8(32), s.b)
		p.SUBQ(lanes, s.columns)
		p.JGT(operand.LabelRef(label("edge")))
		if rows > 1 {
			p.JMP(operand.LabelRef("done"))
			p.Label(label("fewer"))
		}
	}
	p.Label("done")
	p.end()
}

// prefetch asks for a whole tile's results, and for a share of the next six rows of a.
func (p product) prefetch(s strip, rows int) {
	if rows < 6 {
		return
	}
	outs, _ := p.lines(s.out, s.outRow, rows)
	for _, out := range outs {
		p.PREFETCHT0(out.Offset(63))
	}
	ahead := p.GP64()
	p.IMUL3Q(operand.U8(6), s.aRow, ahead)
	p.ADDQ(p.parameter("a"), ahead)
	// A block of 256 terms is 16 panels wide, so this covers the rows.
	for range p.size / 4 {
		p.LEAQ(operand.Mem{Base: ahead, Index: s.columns, Scale: uint8(p.size), Disp: -64}, ahead)
	}
	as, _ := p.lines(ahead, s.aRow, rows)
	for _, a := range as {
		for line := range p.size / 4 {
			p.PREFETCHT1(a.Offset(64 * line))
		}
	}
}

// storeLeading writes the first elements of vectors in pieces. A masked store is far slower on AMD's processors.
func (p product) storeLeading(sums []reg.VecVirtual, outs []operand.Mem, pointers []reg.GPVirtual, elements reg.Register, label string) {
	for bytes := 32; bytes >= p.size; bytes /= 2 {
		skip := fmt.Sprint(label, "_", bytes)
		p.TESTQ(operand.U32(bytes/p.size), elements)
		p.JEQ(operand.LabelRef(skip))
		for i, sum := range sums {
			switch bytes {
			case 32:
				p.VMOVUPS(sum, outs[i])
			case 16:
				p.VMOVUPS(sum.AsX(), outs[i])
				p.VPERM2F128(operand.U8(1), sum, sum, sum)
			case 8:
				p.VMOVQ(sum.AsX(), outs[i])
				p.VUNPCKHPD(sum, sum, sum)
			case 4:
				p.VMOVD(sum.AsX(), outs[i])
			}
		}
		for _, pointer := range pointers {
			p.ADDQ(operand.U8(bytes), pointer)
		}
		p.Label(skip)
	}
}

// tile keeps rows × vectors sums in registers while it goes through the terms. It returns
// them with their places, and the pointers that those use.
func (p product) tile(s strip, rows, vectors int, mask operand.Op, label string) (sums []reg.VecVirtual, outs []operand.Mem, pointers []reg.GPVirtual) {
	sums = p.zeros(rows * vectors)
	as, pointers := p.lines(p.parameter("a"), s.aRow, rows)
	b, terms := p.copyWord(s.b), p.word("terms")
	p.Label(label)
	ys := make([]reg.VecVirtual, vectors)
	for i := range ys {
		ys[i] = p.YMM()
		p.load(operand.Mem{Base: b, Disp: 32 * i}, mask, ys[i])
	}
	for row, a := range as {
		x := p.YMM()
		p.broadcast(a, x)
		for i, y := range ys {
			p.fma(y, x, sums[row*vectors+i])
		}
	}
	for _, pointer := range pointers {
		p.ADDQ(s.aTerm, pointer)
	}
	p.ADDQ(s.bTerm, b)
	p.DECQ(terms)
	p.JNE(operand.LabelRef(label))

	starts, pointers := p.lines(s.out, s.outRow, rows)
	p.CMPB(p.parameter("add"), operand.U8(0))
	p.JEQ(operand.LabelRef(label + "_store"))
	for i, sum := range sums {
		old := p.YMM()
		outs = append(outs, starts[i/vectors].Offset(i%vectors*32))
		p.load(outs[i], mask, old)
		p.sum(old, sum, sum)
	}
	p.Label(label + "_store")
	return sums, outs, pointers
}

func (p product) dots() {
	name := fmt.Sprint("MultiplyDots", 8*p.size)
	p.function(name, gemmSignature)
	p.list(fmt.Sprintf("Gemms[dtype.Float%d].Dots", 8*p.size))
	out, b, bNext, columns := p.word("out"), p.word("b"), p.word("bNext"), p.word("columns")
	spare := p.word("terms")
	p.ANDQ(operand.U8(32/p.size-1), spare)
	mask := p.maskOf(spare)
	for _, width := range []int{4, 1} {
		label := func(name string) string { return fmt.Sprint(name, width) }
		p.Label(label("columns"))
		p.SUBQ(operand.U8(width), columns)
		p.JLT(operand.LabelRef(label("done")))
		a, to, rows := p.word("a"), p.copyWord(out), p.word("rows")
		p.Label(label("row"))
		p.settle(p.laneSums(a, b, bNext, width, mask, label("terms")), to, label("store"))
		p.ADDQ(p.parameter("aRow"), a)
		p.ADDQ(p.parameter("outRow"), to)
		p.DECQ(rows)
		p.JNE(operand.LabelRef(label("row")))
		p.ADDQ(operand.U8(width*p.size), out)
		p.LEAQ(operand.Mem{Base: b, Index: bNext, Scale: uint8(width)}, b)
		p.JMP(operand.LabelRef(label("columns")))
		p.Label(label("done"))
		p.ADDQ(operand.U8(width), columns)
	}
	p.end()
}

// laneSums returns a vector for each of some columns, whose lanes add up to its product with a row.
func (p product) laneSums(row, b, bNext reg.Register, width int, lastMask operand.Op, label string) []reg.VecVirtual {
	sums, a, terms := p.zeros(width), p.copyWord(row), p.word("terms")
	bs, pointers := p.lines(b, bNext, width)
	step := func(mask operand.Op) {
		x := p.YMM()
		p.load(operand.Mem{Base: a}, mask, x)
		for i, sum := range sums {
			y := p.YMM()
			p.load(bs[i], mask, y)
			p.fma(y, x, sum)
		}
	}
	lanes := operand.U8(32 / p.size)
	p.SUBQ(lanes, terms)
	p.JLT(operand.LabelRef(label + "_last"))
	p.Label(label)
	step(nil)
	if width == 1 { // one chain of sums keeps too few loads under way
		p.PREFETCHT0(operand.Mem{Base: a, Disp: 1024})
		p.PREFETCHT0(bs[0].Offset(1024))
	}
	for _, pointer := range append(pointers, a) {
		p.ADDQ(operand.U8(32), pointer)
	}
	p.SUBQ(lanes, terms)
	p.JGE(operand.LabelRef(label))
	p.Label(label + "_last")
	p.ADDQ(lanes, terms)
	p.JEQ(operand.LabelRef(label + "_done"))
	step(lastMask)
	p.Label(label + "_done")
	return sums
}

// settle writes the total of each vector's lanes, by the same tree for one vector as for several.
func (p product) settle(sums []reg.VecVirtual, to reg.Register, label string) {
	move := func(from, to operand.Op) { p.VMOVUPS(from, to) }
	if len(sums) == 1 {
		move = map[int]func(from, to operand.Op){4: p.VMOVD, 8: p.VMOVQ}[p.size]
	}
	for range 8 / p.size {
		var paired []reg.VecVirtual
		for i := 0; i < len(sums); i += 2 {
			p.pairs(sums[min(i+1, len(sums)-1)], sums[i], sums[i])
			paired = append(paired, sums[i])
		}
		sums = paired
	}
	for i, sum := range sums {
		total, other, out := sum.AsX(), p.XMM(), operand.Mem{Base: to, Disp: 16 * i}
		p.VEXTRACTF128(operand.U8(1), sum, other)
		p.sum(other, total, total)
		p.CMPB(p.parameter("add"), operand.U8(0))
		p.JEQ(operand.LabelRef(fmt.Sprint(label, "_", i)))
		move(out, other)
		p.sum(other, total, total)
		p.Label(fmt.Sprint(label, "_", i))
		move(total, out)
	}
}
