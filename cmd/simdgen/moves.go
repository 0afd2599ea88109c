package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A mover emits the loops that move bits and compute nothing.
type mover struct{ *build.Context }

func moves(c *build.Context) {
	m := mover{c}
	m.rows("CopyRows", "copies rows of at least 32 bytes, and prefetches those that lie ahead bytes on.", nil)
	for log, broadcast := range []func(...operand.Op){c.VPBROADCASTB, c.VPBROADCASTW, c.VPBROADCASTD, c.VPBROADCASTQ} {
		m.rows(fmt.Sprint("FillRows", 1<<log), "fills rows of at least 32 bytes with an element each.", broadcast)
		m.transpose(1 << log)
	}
	for windows := 1; windows <= 4; windows++ {
		m.shuffle(windows)
	}
	m.stream()

	m.begin("Prefetch", "func(address uintptr)", "asks for a cache line, at any address.")
	c.PREFETCHT0(operand.Mem{Base: m.word("address")})
	c.RET()

	m.begin("Fence", "func()", "puts what Stream wrote before any later store, as other cores see it.")
	c.SFENCE()
	c.RET()
}

func (m mover) begin(name, signature, doc string) {
	function(m.Context, name, signature)
	m.Doc(name + " " + doc)
}

func (m mover) word(name string) reg.GPVirtual { return word(m.Context, name) }

func (m mover) end() {
	m.VZEROUPPER()
	m.RET()
}

func (m mover) sum(base, index reg.Register, scale uint8, offset int) reg.GPVirtual {
	sum := m.GP64()
	m.LEAQ(operand.Mem{Base: base, Index: index, Scale: scale, Disp: offset}, sum)
	return sum
}

func (m mover) clone(r reg.Register) reg.GPVirtual {
	clone := m.GP64()
	m.MOVQ(r, clone)
	return clone
}

// times runs a body as often as count says, at least once, and uses count up.
func (m mover) times(label string, count reg.Register, body func()) {
	m.Label(label)
	body()
	m.DECQ(count)
	m.JNZ(operand.LabelRef(label))
}

// overlapping covers [0, length) with steps of a width. The last one moves back to fit.
func (m mover) overlapping(label string, length reg.Register, width int, body func(at reg.Register)) {
	at, last := m.GP64(), m.sum(length, nil, 0, -width)
	m.XORL(at.As32(), at.As32())
	m.Label(label)
	m.CMPQ(at, last)
	m.CMOVQGT(last, at)
	body(at)
	m.CMPQ(at, last)
	m.LEAQ(operand.Mem{Base: at, Disp: width}, at)
	m.JLT(operand.LabelRef(label))
}

// walk returns a function that gives the address of one row after another.
func (m mover) walk(first, step reg.Register) func() operand.Mem {
	row := -1
	return func() operand.Mem {
		if row++; row%2 == 1 {
			return operand.Mem{Base: first, Index: step, Scale: 1}
		}
		if row > 0 {
			first = m.sum(first, step, 2, 0)
		}
		return operand.Mem{Base: first}
	}
}

// pair loads 16 bytes into each half of a vector.
func (m mover) pair(low, high operand.Mem) reg.VecVirtual {
	v := m.YMM()
	m.VBROADCASTI128(low, v)
	m.VINSERTI128(operand.U8(1), high, v, v)
	return v
}

func (m mover) rows(name, doc string, broadcast func(...operand.Op)) {
	m.begin(name, "func(dst, src unsafe.Pointer, bytes, rows, dstRow, srcRow, ahead int)", doc)
	dst, src, bytes, dstRow, srcRow, ahead := m.word("dst"), m.word("src"), m.word("bytes"), m.word("dstRow"), m.word("srcRow"), m.word("ahead")
	last, v := m.sum(bytes, nil, 0, -32), m.YMM()
	m.times("row", m.word("rows"), func() {
		later, at := m.sum(src, ahead, 1, 0), m.GP64()
		vector := func(at reg.Register) {
			if broadcast == nil {
				m.PREFETCHT0(operand.Mem{Base: later, Index: at, Scale: 1, Disp: 31})
				m.VMOVDQU(operand.Mem{Base: src, Index: at, Scale: 1}, v)
			}
			m.VMOVDQU(v, operand.Mem{Base: dst, Index: at, Scale: 1})
		}
		m.PREFETCHT0(operand.Mem{Base: later})
		if broadcast != nil {
			broadcast(operand.Mem{Base: src}, v)
		}
		m.XORL(at.As32(), at.As32())
		m.Label("vector")
		vector(at)
		m.ADDQ(operand.U8(32), at)
		m.CMPQ(at, last)
		m.JLT(operand.LabelRef("vector"))
		vector(last)
		m.ADDQ(dstRow, dst)
		m.ADDQ(srcRow, src)
	})
	m.end()
}

// transpose works on two squares of 16 bytes a side, one in each half of the vectors.
func (m mover) transpose(size int) {
	side := 16 / size
	m.begin(fmt.Sprint("Transpose", size), "func(dst, src unsafe.Pointer, columns, rows, dstRow, srcColumn int)",
		"makes rows of at least 32 bytes from columns of at least 16.")
	dstRow, srcColumn := m.word("dstRow"), m.word("srcColumn")
	m.overlapping("strip", m.word("columns"), 2*side, func(column reg.Register) {
		src := m.clone(column)
		m.IMULQ(srcColumn, src)
		m.ADDQ(m.word("src"), src)
		dst := m.sum(m.word("dst"), column, uint8(size), 0)
		m.overlapping("squares", m.word("rows"), side, func(row reg.Register) {
			first := m.sum(src, row, uint8(size), 0)

			// Four steps use up a cache line of each column, so each asks for a quarter of the next strip.
			later := m.clone(row)
			m.SHRQ(operand.U8(1), later)
			m.ANDQ(operand.U8(3*side/2), later)
			m.ADDQ(operand.U8(2*side), later)
			m.IMULQ(srcColumn, later)
			m.ADDQ(first, later)
			next := m.walk(later, srcColumn)
			for range side / 2 {
				m.PREFETCHT1(next())
			}

			second := m.GP64()
			m.IMUL3Q(operand.U8(side), srcColumn, second)
			m.ADDQ(first, second)
			nextFirst, nextSecond := m.walk(first, srcColumn), m.walk(second, srcColumn)
			var lows, highs []operand.Op
			for range side / 2 {
				a, b := m.pair(nextFirst(), nextSecond()), m.pair(nextFirst(), nextSecond())
				l, h := m.zip(a, b, size)
				if side == 16 { // the registers would not hold one more
					spilled := m.AllocLocal(32)
					m.VMOVDQU(h, spilled)
					h = spilled
				}
				lows, highs = append(lows, l), append(highs, h)
			}

			to := m.clone(row)
			m.IMULQ(dstRow, to)
			m.ADDQ(dst, to)
			nextRow := m.walk(to, dstRow)
			m.zipAll(lows, 2*size, nextRow)
			m.zipAll(highs, 2*size, nextRow)
		})
	})
	m.end()
}

// zip alternates the units of two vectors, in each of their halves.
func (m mover) zip(a, b operand.Op, unit int) (low, high operand.Op) {
	if operand.IsMem(a) {
		loaded := m.YMM()
		m.VMOVDQU(a, loaded)
		a = loaded
	}
	low, high = m.YMM(), m.YMM()
	map[int]func(...operand.Op){1: m.VPUNPCKLBW, 2: m.VPUNPCKLWD, 4: m.VPUNPCKLDQ, 8: m.VPUNPCKLQDQ}[unit](b, a, low)
	map[int]func(...operand.Op){1: m.VPUNPCKHBW, 2: m.VPUNPCKHWD, 4: m.VPUNPCKHDQ, 8: m.VPUNPCKHQDQ}[unit](b, a, high)
	return low, high
}

// zipAll zips neighbours, with units that double, until each vector is a row.
func (m mover) zipAll(vectors []operand.Op, unit int, nextRow func() operand.Mem) {
	if len(vectors) == 1 {
		m.VMOVDQU(vectors[0], nextRow())
		return
	}
	lows, highs := make([]operand.Op, len(vectors)/2), make([]operand.Op, len(vectors)/2)
	for i := range lows {
		lows[i], highs[i] = m.zip(vectors[2*i], vectors[2*i+1], unit)
	}
	m.zipAll(lows, 2*unit, nextRow)
	m.zipAll(highs, 2*unit, nextRow)
}

// shuffle reads a recipe as an offset and 16 byte numbers for each of four windows.
func (m mover) shuffle(windows int) {
	m.begin(fmt.Sprint("Shuffle", windows), "func(dst, src unsafe.Pointer, recipes unsafe.Pointer, count, pairs, srcGroup int)",
		"fills pairs of adjacent groups, each with 16 bytes for each of count recipes.")
	dst, recipe, count, srcGroup := m.word("dst"), m.word("recipes"), m.word("count"), m.word("srcGroup")
	dstGroup := m.clone(count)
	m.SHLQ(operand.U8(4), dstGroup)
	m.times("recipe", count, func() {
		offsets, masks := make([]reg.Register, windows), make([]reg.Register, windows)
		for i := range windows {
			offsets[i], masks[i] = m.GP64(), m.YMM()
			m.MOVQ(operand.Mem{Base: recipe, Disp: 24 * i}, offsets[i])
			m.VBROADCASTI128(operand.Mem{Base: recipe, Disp: 24*i + 8}, masks[i])
		}
		to, from := m.clone(dst), m.word("src")
		m.times("pair", m.word("pairs"), func() {
			second := m.sum(from, srcGroup, 1, 0)
			var result reg.VecVirtual
			for i, offset := range offsets {
				v := m.pair(operand.Mem{Base: from, Index: offset, Scale: 1}, operand.Mem{Base: second, Index: offset, Scale: 1})
				m.VPSHUFB(masks[i], v, v)
				if i > 0 {
					m.VPOR(result, v, v)
				}
				result = v
			}
			m.VMOVDQU(result.AsX(), operand.Mem{Base: to})
			m.VEXTRACTI128(operand.U8(1), result, operand.Mem{Base: to, Index: dstGroup, Scale: 1})
			m.LEAQ(operand.Mem{Base: to, Index: dstGroup, Scale: 2}, to)
			m.LEAQ(operand.Mem{Base: from, Index: srcGroup, Scale: 2}, from)
		})
		m.ADDQ(operand.U8(16), dst)
		m.ADDQ(operand.U8(4*24), recipe)
	})
	m.end()
}

func (m mover) stream() {
	m.begin("Stream", "func(dst, src unsafe.Pointer, bytes int, x, y uintptr)",
		"writes one or more whole cache lines past the cache, and prefetches as much from x and y.")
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
