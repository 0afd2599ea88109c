package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// scatterRows writes the loops that add rows to the rows of a table, at indices.
func scatterRows(c *avx2Writer) {
	for _, kind := range []struct {
		name, add string
		size      int
	}{{"Float32", "VADDPS", 4}, {"Float64", "VADDPD", 8}, {"Uint32", "VPADDD", 4}, {"Uint64", "VPADDQ", 8}} {
		addRows(c, kind.name, kind.add, kind.size)
		addColumn(c, kind.name, kind.add, kind.size)
	}
}

// addRows has a loop for each number of bytes that whole registers may leave of a row.
func addRows(c *avx2Writer, kind, add string, size int) {
	c.function("addRows"+kind, "func(sums, indices, in unsafe.Pointer, n, bins, rowBytes, step, ahead int) (added int)")
	c.list("Scatters[dtype." + kind + "].Rows")
	sums, indices, in, i := c.word("sums"), c.word("indices"), c.word("in"), c.GP64()
	c.XORQ(i, i)
	rowBytes := c.word("rowBytes")
	later, whole := c.address(indices, c.word("ahead"), 8), c.copyWord(rowBytes)
	c.ANDQ(operand.I8(-ymmBytes), whole)
	rest := c.copyWord(rowBytes)
	c.SUBQ(whole, rest)
	rowAt := func(index operand.Op) reg.GPVirtual {
		row := c.copyWord(index)
		c.IMULQ(rowBytes, row)
		c.ADDQ(sums, row)
		return row
	}
	for tail := 0; tail < ymmBytes; tail += size {
		other, top := c.newLabel("other"), c.newLabel("row")
		c.CMPQ(rest, operand.U8(tail))
		c.JNE(operand.LabelRef(other))
		c.Label(top)
		bin := c.copyWord(operand.Mem{Base: indices, Index: i, Scale: 8})
		c.CMPQ(bin, c.parameter("bins"))
		c.JAE(operand.LabelRef("end"))
		coming := rowAt(operand.Mem{Base: later, Index: i, Scale: 8})
		c.PREFETCHT0(operand.Mem{Base: coming})
		c.PREFETCHT0(operand.Mem{Base: coming, Index: rowBytes, Scale: 1, Disp: -1})
		to, at := rowAt(bin), c.GP64()
		addPiece := func(move string, x, y reg.Register, offset int) {
			sum := operand.Mem{Base: to, Index: at, Scale: 1, Disp: offset}
			c.do(move, sum, x)
			c.do(move, operand.Mem{Base: in, Index: at, Scale: 1, Disp: offset}, y)
			c.do(add, y, x, x)
			c.do(move, x, sum)
		}
		c.XORQ(at, at)
		c.whileBelow(at, whole, func() {
			addPiece("VMOVDQU", c.YMM(), c.YMM(), 0)
			c.ADDQ(operand.U8(ymmBytes), at)
		})
		for k, move := range []string{"VMOVDQU", "VMOVSD", "VMOVSS"} {
			if bytes := 16 >> k; tail&bytes != 0 {
				addPiece(move, c.XMM(), c.XMM(), tail&^(2*bytes-1))
			}
		}
		c.ADDQ(c.parameter("step"), in)
		c.INCQ(i)
		c.CMPQ(i, c.parameter("n"))
		c.JB(operand.LabelRef(top))
		c.JMP(operand.LabelRef("end"))
		c.Label(other)
	}
	c.Label("end")
	c.end(i)
}

// addColumn is so quick that it has to prefetch its own inputs, and that a call for each chunk would show.
func addColumn(c *avx2Writer, kind, add string, size int) {
	const chunkLength, prefetched = 64, 256
	c.function("addColumn"+kind, "func(sums, indices, in, picks, spilled, spilledBins unsafe.Pointer, chunks, bins, step int, empty uint64) (added int)")
	c.list("Scatters[dtype." + kind + "].Column")
	sums, indices, in, bins, step, distance := c.word("sums"), c.word("indices"), c.word("in"), c.word("bins"), c.word("step"), c.word("step")
	c.IMUL3Q(operand.U32(prefetched), distance, distance)
	move, i, chunk, empty := map[int]string{4: "VMOVSS", 8: "VMOVSD"}[size], c.GP64(), c.GP64(), c.XMM()
	sumOf := func(bin reg.Register) operand.Mem { return operand.Mem{Base: sums, Index: bin, Scale: uint8(size)} }
	c.VMOVQ(c.parameter("empty"), empty)
	c.XORQ(i, i)
	c.XORQ(chunk, chunk)

	c.Label("step")
	for k := range chunkLength { // unrolled, since the end of so long a loop is not predicted
		if k%8 == 0 {
			c.PREFETCHT0(operand.Mem{Base: indices, Index: i, Scale: 8, Disp: 8 * prefetched})
			c.PREFETCHT0(operand.Mem{Base: in, Index: distance, Scale: 1})
		}
		bin, x := c.copyWord(operand.Mem{Base: indices, Index: i, Scale: 8}), c.XMM()
		c.CMPQ(bin, bins)
		c.JAE(operand.LabelRef("end"))
		c.do(move, operand.Mem{Base: in}, x)
		if scalar, ok := map[string]string{"VADDPS": "VADDSS", "VADDPD": "VADDSD"}[add]; ok {
			c.do(scalar, sumOf(bin), x, x)
		} else {
			y := c.XMM()
			c.do(move, sumOf(bin), y)
			c.do(add, y, x, x)
		}
		c.do(move, x, sumOf(bin))
		c.ADDQ(step, in)
		c.INCQ(i)
	}

	bin, sum := c.GP64(), c.XMM()
	c.MOVBQZX(operand.Mem{Base: c.word("picks"), Index: chunk, Scale: 1}, bin)
	c.ADDQ(i, bin)
	c.MOVQ(operand.Mem{Base: indices, Index: bin, Scale: 8, Disp: -8 * chunkLength}, bin)
	c.MOVQ(bin, operand.Mem{Base: c.word("spilledBins"), Index: chunk, Scale: 8})
	c.do(move, sumOf(bin), sum)
	c.do(move, sum, operand.Mem{Base: c.word("spilled"), Index: chunk, Scale: uint8(size)})
	c.do(move, empty, sumOf(bin))
	c.INCQ(chunk)
	c.CMPQ(chunk, c.parameter("chunks"))
	c.JB(operand.LabelRef("step"))
	c.Label("end")
	c.end(i)
}
