package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
)

func streams(m *avx2Writer) {
	m.stream()
	m.streamScaled(4, "S")
	m.streamScaled(8, "D")

	m.function("Fence", "func()")
	m.list("Moves.Fence")
	m.SFENCE()
	m.end()
}

func (m *avx2Writer) streamScaled(size int, suffix string) {
	m.function(fmt.Sprint("StreamScaled", size), "func(dst, src, factor unsafe.Pointer, bytes int)")
	m.list(fmt.Sprintf("Moves.StreamScaled[%d]", size))
	dst, src, bytes, at, factor := m.word("dst"), m.word("src"), m.word("bytes"), m.GP64(), m.YMM()
	m.do("VBROADCASTS"+suffix, operand.Mem{Base: m.word("factor")}, factor)
	m.XORL(at.As32(), at.As32())
	m.Label("line")
	for _, half := range []int{0, 32} {
		v := m.YMM()
		m.do("VMULP"+suffix, operand.Mem{Base: src, Index: at, Scale: 1, Disp: half}, factor, v)
		m.VMOVNTDQ(v, operand.Mem{Base: dst, Index: at, Scale: 1, Disp: half})
	}
	m.ADDQ(operand.U8(64), at)
	m.CMPQ(at, bytes)
	m.JLT(operand.LabelRef("line"))
	m.end()
}

func (m *avx2Writer) stream() {
	m.function("Stream", "func(dst, src unsafe.Pointer, bytes int, x, y uintptr)")
	m.list("Moves.Stream")
	dst, src, bytes, x, y, at := m.word("dst"), m.word("src"), m.word("bytes"), m.word("x"), m.word("y"), m.GP64()
	m.XORL(at.As32(), at.As32())
	m.Label("line")
	m.PREFETCHT0(operand.Mem{Base: x, Index: at, Scale: 1})
	m.PREFETCHT0(operand.Mem{Base: y, Index: at, Scale: 1})
	for _, half := range []int{0, 32} {
		v := m.YMM()
		m.VMOVDQU(operand.Mem{Base: src, Index: at, Scale: 1, Disp: half}, v)
		m.VMOVNTDQ(v, operand.Mem{Base: dst, Index: at, Scale: 1, Disp: half})
	}
	m.ADDQ(operand.U8(64), at)
	m.CMPQ(at, bytes)
	m.JLT(operand.LabelRef("line"))
	m.end()
}
