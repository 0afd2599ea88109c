package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func shufflesAndStreams(m *avx2Writer) {
	for held := range 5 {
		m.shuffle(held)
	}
	m.stream()

	m.function("Fence", "func()")
	m.list("Moves.Fence")
	m.SFENCE()
	m.end()
}

// pair loads 16 bytes into each half of a vector.
func (m *avx2Writer) pair(low, high operand.Mem) reg.VecVirtual {
	v := m.YMM()
	m.VBROADCASTI128(low, v)
	m.VINSERTI128(operand.U8(1), high, v, v)
	return v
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

// windowBytes is the size of a window of a recipe: an offset, and 16 numbers of bytes from there.
const windowBytes = 24

// shuffle holds a recipe of so many windows in registers. With 0 it takes any number.
func (m *avx2Writer) shuffle(held int) {
	m.function(fmt.Sprint("Shuffle", held), "func(dst, src, recipes unsafe.Pointer, count, windows, pairs, srcGroup int)")
	m.list(fmt.Sprintf("Moves.Shuffles[%d]", held))
	dst, recipe, count, srcGroup := m.word("dst"), m.word("recipes"), m.word("count"), m.word("srcGroup")
	dstGroup, recipeBytes := m.combined(opMul, count, 16).(reg.Register), m.combined(opMul, argument("windows"), windowBytes)
	load := func(window operand.Mem) (offset, mask reg.Register) {
		offset, mask = m.GP64(), m.YMM()
		m.MOVQ(window, offset)
		m.VBROADCASTI128(window.Offset(8), mask)
		return offset, mask
	}
	m.repeat(count, func() {
		offsets, masks := make([]reg.Register, held), make([]reg.Register, held)
		for i := range held {
			offsets[i], masks[i] = load(operand.Mem{Base: recipe, Disp: windowBytes * i})
		}
		to, from := m.copyWord(dst), m.word("src")
		m.repeat(m.word("pairs"), func() {
			second, result := m.address(from, srcGroup, 1, 0), m.YMM()
			pick := func(offset, mask reg.Register) reg.VecVirtual {
				v := m.pair(operand.Mem{Base: from, Index: offset, Scale: 1}, operand.Mem{Base: second, Index: offset, Scale: 1})
				m.VPSHUFB(mask, v, v)
				return v
			}
			if held == 0 {
				window := m.copyWord(recipe)
				m.VPXOR(result, result, result)
				m.repeat(m.word("windows"), func() {
					m.VPOR(pick(load(operand.Mem{Base: window})), result, result)
					m.ADDQ(operand.U8(windowBytes), window)
				})
			} else {
				result = pick(offsets[0], masks[0])
			}
			for i := 1; i < held; i++ {
				m.VPOR(pick(offsets[i], masks[i]), result, result)
			}
			m.VMOVDQU(result.AsX(), operand.Mem{Base: to})
			m.VEXTRACTI128(operand.U8(1), result, operand.Mem{Base: to, Index: dstGroup, Scale: 1})
			m.LEAQ(operand.Mem{Base: to, Index: dstGroup, Scale: 2}, to)
			m.LEAQ(operand.Mem{Base: from, Index: srcGroup, Scale: 2}, from)
		})
		m.ADDQ(operand.U8(16), dst)
		m.ADDQ(recipeBytes, recipe)
	})
	m.end()
}
