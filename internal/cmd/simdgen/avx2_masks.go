package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// masks writes the loops that turn bools into bits, and that keep what some bits pick.
func masks(c *avx2Writer) {
	packBools(c)

	for _, size := range []int{4, 8} {
		c.function(fmt.Sprint("Pick", size), "func(out, in, bits unsafe.Pointer, bytes int, lanes unsafe.Pointer) (end uintptr)")
		c.list(fmt.Sprint("Masks.Pick", size))
		in := c.word("in")
		eachGroupOfBits(c, 32/size, size, func(out reg.Register, lanes operand.Mem) {
			v := c.YMM()
			c.VPMOVZXBD(lanes, v)
			c.VPERMD(operand.Mem{Base: in}, v, v)
			c.VMOVDQU(v, operand.Mem{Base: out})
			c.ADDQ(operand.U8(32), in)
		})
	}

	c.function("ListBits", "func(out unsafe.Pointer, first int, bits unsafe.Pointer, bytes int, lanes unsafe.Pointer) (end uintptr)")
	c.list("Masks.List")
	first, eight, step := c.YMM(), c.YMM(), c.GP64()
	c.VMOVQ(c.word("first"), first.AsX())
	c.VPBROADCASTQ(first.AsX(), first)
	c.MOVQ(operand.U32(8), step)
	c.VMOVQ(step, eight.AsX())
	c.VPBROADCASTQ(eight.AsX(), eight)
	eachGroupOfBits(c, 8, 8, func(out reg.Register, lanes operand.Mem) {
		for half := range 2 {
			v := c.YMM()
			c.VPMOVZXBQ(lanes.Offset(4*half), v)
			c.VPADDQ(first, v, v)
			c.VMOVDQU(v, operand.Mem{Base: out, Disp: 32 * half})
		}
		c.VPADDQ(eight, first, first)
	})
}

// eachGroupOfBits has write store a group's elements of some size, and moves on by as many as it has bits set.
func eachGroupOfBits(c *avx2Writer, groupBits, size int, write func(out reg.Register, lanes operand.Mem)) {
	out, bits, bytes, lanes := c.word("out"), c.word("bits"), c.word("bytes"), c.word("lanes")
	c.Label("byte")
	for shift := 0; shift < 8; shift += groupBits {
		group := c.GP64()
		c.MOVBLZX(operand.Mem{Base: bits}, group.As32())
		switch {
		case shift > 0:
			c.SHRL(operand.U8(shift), group.As32())
		case groupBits < 8:
			c.ANDL(operand.U8(1<<groupBits-1), group.As32())
		}
		write(out, operand.Mem{Base: lanes, Index: group, Scale: 8})
		c.POPCNTL(group.As32(), group.As32())
		c.LEAQ(operand.Mem{Base: out, Index: group, Scale: uint8(size)}, out)
	}
	c.INCQ(bits)
	c.DECQ(bytes)
	c.JNZ(operand.LabelRef("byte"))
	c.end(out)
}

func packBools(c *avx2Writer) {
	c.function("PackBools", "func(words, bools unsafe.Pointer, n int) (count int)")
	c.list("Masks.Pack")
	words, bools, n, count, zero := c.word("words"), c.word("bools"), c.word("n"), c.GP64(), c.YMM()
	c.XORL(count.As32(), count.As32())
	c.VPXOR(zero, zero, zero)
	c.Label("word")
	word, high := c.GP64(), c.GP64()
	for half, bits := range []reg.GPVirtual{word, high} {
		v := c.YMM()
		c.VPCMPEQB(operand.Mem{Base: bools, Disp: 32 * half}, zero, v)
		c.VPMOVMSKB(v, bits.As32())
	}
	c.SHLQ(operand.U8(32), high)
	c.ORQ(high, word)
	c.NOTQ(word)
	c.MOVQ(word, operand.Mem{Base: words})
	c.POPCNTQ(word, word)
	c.ADDQ(word, count)
	c.ADDQ(operand.U8(64), bools)
	c.ADDQ(operand.U8(8), words)
	c.DECQ(n)
	c.JNZ(operand.LabelRef("word"))
	c.end(count)
}
