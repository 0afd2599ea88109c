package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// ymmBytes is the width of AVX2's registers.
const ymmBytes = 32

// An avx2Writer takes instructions as they are, for the loops that are peculiar to AVX2.
type avx2Writer struct {
	*writer
	*x86
}

// onlyAVX2 makes a family that the other sets lack.
func onlyAVX2(family func(*avx2Writer)) func(*writer) {
	return func(w *writer) {
		if c, ok := w.machine.(*x86); ok && !c.wide {
			family(&avx2Writer{w, c})
		}
	}
}

func (w *avx2Writer) word(name string) reg.GPVirtual { return w.writer.word(name).(reg.GPVirtual) }

func (w *avx2Writer) copyWord(from scalar) reg.GPVirtual {
	return w.writer.copyWord(from).(reg.GPVirtual)
}

// address returns base + index × scale.
func (w *avx2Writer) address(base, index word, scale int) reg.GPVirtual {
	return w.writer.address(indexed(base, index, scale)).(reg.GPVirtual)
}

// fresh emits an instruction whose result goes to a new register.
func (w *avx2Writer) fresh(opcode string, operands ...operand.Op) reg.VecVirtual {
	result := w.YMM()
	w.do(opcode, append(operands, result)...)
	return result
}

func (w *avx2Writer) zero() reg.VecVirtual {
	result := w.YMM()
	w.VPXOR(result, result, result)
	return result
}

// repeated returns a vector in memory that has a value in each lane.
func (w *avx2Writer) repeated(lane int, value uint64) operand.Mem {
	for bits := 8 * lane; bits < 64; bits *= 2 {
		value |= value << bits
	}
	return w.data(fmt.Sprintf("all%x", value), value, value, value, value)
}

func (w *avx2Writer) spread(lane int, from operand.Op) reg.VecVirtual {
	return w.fresh("VPBROADCAST"+laneSuffix[lane], from)
}
