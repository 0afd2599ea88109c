package main

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// This file has the loops of simd.ProductLoops that multiply.

const gemmSignature = "func(out, a, b unsafe.Pointer, outRow, aRow, aTerm, bTerm, bNext, rows, columns, terms int, add bool)"

// A dotUnit has instructions that add, in each lane of 4 bytes, the products of all the elements that fill it.
type dotUnit interface {
	hasDots() bool
	// addPairs takes bfloat16, and adds the upper product first. addQuads takes a of uint8 and b of int8. Both work in place.
	addPairs(sum, a, b vector)
	addQuads(sum, a, b vector)
}

// A product writes the loops for one way to multiply.
type product struct {
	*stepper
	// The lanes have kind, and so has a. b is stored in memory, and result is the kind of out.
	kind, stored, result dtype.Kind
	// passes each make a part of every product.
	passes []productPass
}

// A productPass prepares the elements of a and of b, and adds their product to a sum.
type productPass struct {
	a, b func(vector) vector
	add  func(sum, a, b vector)
}

func fusedAdd(sum, a, b vector) { sum.plusTimes(a, b) }

func gemm(w *writer) {
	floats := func(stored, result dtype.Kind, field string) {
		kind := wideKind(stored)
		p := product{w.whole(kind), kind, stored, result, []productPass{{vector.loaded, func(b vector) vector { return b.convert(kind).loaded() }, fusedAdd}}}
		name, field := stored.Ident()+"To"+result.Ident(), fmt.Sprintf("%s[dtype.%s]", field, stored.Ident())
		p.tiles("tiles"+name, field+".Tiles")
		p.dots("dots"+name, field+".Dots")
	}
	for _, stored := range []dtype.Kind{dtype.Float32, dtype.Float64, dtype.Float16, dtype.BFloat16, dtype.Int8} {
		floats(stored, wideKind(stored), "Gemms")
		widenedPanels(w, stored)
	}
	floats(dtype.Float32, dtype.Int32, "IntegerGemms")
	floats(dtype.Int8, dtype.Int32, "IntegerGemms")

	unit, ok := w.machine.(dotUnit)
	if !ok || !unit.hasDots() {
		return
	}
	groups := func(kind dtype.Kind, passes ...productPass) product {
		return product{w.whole(kind), kind, kind, kind, passes}
	}
	upper := func(v vector) vector { return v.and(v.pattern(0xffff0000)) }
	lower := func(v vector) vector { return v.loaded().unsigned().shiftLeft(16).as(v.kind) }
	unsigned := func(v vector) vector { return v.xor(v.pattern(0x80808080)) }
	groups(dtype.Float32, productPass{vector.loaded, vector.loaded, unit.addPairs}).tiles("tilesOfPairs", "Pairs.Tiles")
	groups(dtype.Float32, productPass{upper, upper, fusedAdd}, productPass{lower, lower, fusedAdd}).tiles("tilesOfExactPairs", "ExactPairs")
	groups(dtype.Int32, productPass{unsigned, vector.loaded, unit.addQuads}).tiles("tilesOfQuads", "Quads.Tiles")
	product{w.whole(dtype.Int8), dtype.Int8, dtype.Int8, dtype.Int32, []productPass{{
		vector.loaded, func(b vector) vector { return b.xor(b.pattern(0x80)) }, func(sum, a, b vector) { unit.addQuads(sum, b, a) },
	}}}.dots("dotsOfQuads", "Quads.Dots")
	groupedPanels(w, dtype.BFloat16, "Pairs")
	groupedPanels(w, dtype.Int8, "Quads")
	countTiny(w)
}

func wideKind(stored dtype.Kind) dtype.Kind {
	if stored == dtype.Float64 {
		return stored
	}
	return dtype.Float32
}

// ofBytes reports whether four lanes of the factors add up in one of the sums, with 128 added to those of b.
func (p product) ofBytes() bool { return p.kind == dtype.Int8 }

func (p product) zeros(count int) []vector {
	sums := make([]vector, count)
	for i := range sums {
		if sums[i] = p.zero(p.kind); p.ofBytes() {
			sums[i] = sums[i].filling(p.result)
		}
	}
	return sums
}

// lines addresses evenly spaced lines with a cursor for each three.
func (w *writer) lines(first scalar, step word, count int) (starts []place, cursors []word) {
	for i := range count {
		switch {
		case i == 0:
			cursors = append(cursors, w.copyWord(first))
		case i%3 == 0:
			cursors = append(cursors, w.address(starts[i-1]))
			w.advance(cursors[i/3], step)
		}
		if starts = append(starts, at(cursors[i/3])); i%3 > 0 {
			starts[i] = indexed(cursors[i/3], step, i%3)
		}
	}
	return starts, cursors
}

func (w *writer) advanceAll(cursors []word, by scalar) {
	for _, cursor := range cursors {
		w.advance(cursor, by)
	}
}

// whileAtLeast repeats body, which must lessen the count.
func (w *writer) whileAtLeast(count word, least int, body func()) {
	top, done := w.newLabel("again"), w.newLabel("fewer")
	w.jumpIf(count, ifLess, least, done)
	w.label(top)
	body()
	w.jumpIf(count, ifAtLeast, least, top)
	w.label(done)
}

// ifAdding skips body where a loop's results replace those in out.
func (w *writer) ifAdding(body func()) {
	done := w.newLabel("replace")
	w.jumpIf(w.word("add"), ifEqual, 0, done)
	body()
	w.label(done)
}

// asResult is exact, since the sums of integers are small.
func (p product) asResult(sum vector) vector {
	if p.result == sum.kind {
		return sum
	}
	return sum.apply(opToInt32).as(p.result)
}

// A strip is the words that last while Tiles goes along the columns.
type strip struct{ out, b, columns, aRow, aTerm, bTerm word }

func (p product) tiles(name, field string) {
	p.function(name, gemmSignature)
	s := strip{p.word("out"), p.word("b"), p.word("columns"), p.word("aRow"), p.word("aTerm"), p.word("bTerm")}
	done := p.newLabel("done")
	for rows := simd.StripRows; rows > 0; rows-- {
		fewer := p.newLabel("fewer")
		if rows > 1 {
			p.jumpIf(p.word("rows"), ifNotEqual, rows, fewer)
		}
		// The sums take three quarters of the registers.
		for vectors := p.set.registers / 8; vectors > 1; vectors /= 2 {
			prefetch := p.prefetcher(s, rows, vectors)
			p.whileAtLeast(s.columns, vectors*p.lanes, func() {
				p.prefetchFor(s, rows, vectors)
				p.tile(s, rows, vectors, nil, prefetch)
			})
		}
		top := p.newLabel("edge")
		p.label(top)
		p.jumpIf(s.columns, ifAtMost, 0, done)
		p.tile(s, rows, 1, p.edgeOf(s.columns), func(word) {})
		p.jump(top)
		if rows > 1 {
			p.label(fewer)
		}
	}
	p.label(done)
	p.end()
	p.list(field)
}

// prefetchFor asks for a whole tile's results, and for a share of the next strip of a.
func (p product) prefetchFor(s strip, rows, vectors int) {
	if rows < simd.StripRows || p.stored != p.kind {
		return
	}
	size, panels := p.kind.Size(), vectors*p.set.bytes/simd.PanelBytes
	outs, _ := p.lines(s.out, p.word("outRow"), rows)
	for _, out := range outs {
		for panel := range panels {
			p.prefetch(out.plus(simd.PanelBytes*(panel+1)-1), 1)
		}
	}
	// A block of 256 terms is 16 panels wide, so this covers the rows.
	ahead, lines := p.combined(opMul, s.aRow, rows), panels*size/4
	p.advance(ahead, argument("a"))
	for range size / 4 {
		p.setAddress(ahead, indexed(ahead, s.columns, size).plus(-simd.PanelBytes*panels))
	}
	as, _ := p.lines(ahead, s.aRow, rows)
	for _, a := range as {
		for line := range lines {
			p.prefetch(a.plus(simd.PanelBytes*line), 2)
		}
	}
}

// tile keeps rows × vectors sums in registers while it goes through the terms. Then it moves the strip on.
func (p product) tile(s strip, rows, vectors int, e *edge, prefetch func(b word)) {
	sums, bytes := p.zeros(rows*vectors), p.lanes*p.stored.Size()
	as, aCursors := p.lines(argument("a"), s.aRow, rows)
	bs, bCursors := p.vectorsOfB(s.b, vectors)
	p.repeat(p.word("terms"), func() {
		for _, pass := range p.passes {
			ys := make([]vector, vectors)
			for i := range ys {
				ys[i] = pass.b(e.elements(p.stepper, p.stored, bs[i]))
			}
			for row, a := range as {
				x := pass.a(p.broadcast(p.kind, a))
				for i, y := range ys {
					pass.add(sums[row*vectors+i], x, y)
				}
			}
		}
		prefetch(bCursors[0])
		p.advanceAll(aCursors, s.aTerm)
		p.advanceAll(bCursors, s.bTerm)
	})

	starts, cursors := p.lines(s.out, p.word("outRow"), rows)
	outs := make([]place, len(sums))
	for i, sum := range sums {
		sums[i], outs[i] = p.asResult(sum), starts[i/vectors].plus(i%vectors*p.set.bytes)
	}
	p.ifAdding(func() {
		for i, sum := range sums {
			sum.set(sum.add(e.elements(p.stepper, p.result, outs[i])))
		}
	})
	e.storeAll(sums, outs, cursors)

	p.advance(s.out, vectors*p.set.bytes)
	p.advance(s.columns, -vectors*p.lanes)
	if p.stored != p.kind || vectors*bytes < simd.PanelBytes {
		p.advance(s.b, vectors*bytes)
		return
	}
	for range vectors * bytes / simd.PanelBytes {
		p.advance(s.b, argument("bNext"))
	}
}

// prefetcher returns the step of a tile's loop that asks for its share of the lines of b that the next call takes. It does so
// where b is likely to be read in place.
func (p product) prefetcher(s strip, rows, vectors int) func(b word) {
	if vectors < p.set.registers/8 || rows == simd.StripRows && p.stored == p.kind {
		return func(word) {}
	}
	bytes, ahead := vectors*p.lanes*p.stored.Size(), p.combined(opMul, s.bTerm, argument("terms"))
	if rows > 1 {
		return func(b word) { p.prefetchBytes(indexed(b, ahead, 1), bytes, 2) }
	}
	// One row waits for memory, which is quickest in its own order: line by line.
	p.advance(ahead, s.b)
	length := p.combined(opMul, p.combined(opAnd, s.columns, -vectors*p.lanes), p.stored.Size())
	end, gap := p.combined(opAdd, ahead, length), p.combined(opSub, s.bTerm, length)
	return func(word) {
		within := p.newLabel("within")
		p.prefetchBytes(at(ahead), bytes, 1)
		p.advance(ahead, bytes)
		p.jumpIf(ahead, ifNotEqual, end, within)
		p.advance(ahead, gap)
		p.advance(end, s.bTerm)
		p.label(within)
	}
}

func (p product) prefetchBytes(first place, bytes, level int) {
	for offset := 0; offset < bytes; offset += cacheLineBytes {
		p.prefetch(first.plus(offset), level)
	}
}

// vectorsOfB returns where a tile's first term lies.
func (p product) vectorsOfB(first word, vectors int) (places []place, cursors []word) {
	bytes := p.lanes * p.stored.Size()
	if vectors > 1 && bytes == simd.PanelBytes {
		return p.lines(first, p.word("bNext"), vectors)
	}
	cursor := p.copyWord(first)
	for i := range vectors {
		places = append(places, at(cursor).plus(i*bytes))
	}
	return places, []word{cursor}
}

func (p product) dots(name, field string) {
	p.function(name, gemmSignature)
	out, b, bNext, columns := p.word("out"), p.word("b"), p.word("bNext"), p.word("columns")
	for _, width := range []int{4, 1} {
		p.whileAtLeast(columns, width, func() {
			a, to, rows := p.word("a"), p.copyWord(out), p.word("rows")
			for height := 1 + p.set.registers/16; height > 0; height-- {
				p.whileAtLeast(rows, height, func() {
					sums := p.laneSums(a, b, bNext, height, width)
					for row := range height {
						p.settle(sums[row*width:][:width], to)
						p.advance(a, argument("aRow"))
						p.advance(to, argument("outRow"))
					}
					p.advance(rows, -height)
				})
			}
			p.advance(out, width*p.result.Size())
			p.setAddress(b, indexed(b, bNext, width))
			p.advance(columns, -width)
		})
	}
	p.end()
	p.list(field)
}

// laneSums returns a vector for each of height × width results, whose lanes add up to that.
func (p product) laneSums(a, b, bNext word, height, width int) []vector {
	sums, terms, pass, bytes := p.zeros(height*width), p.word("terms"), p.passes[0], p.lanes*p.stored.Size()
	as, aCursors := p.lines(a, p.word("aRow"), height)
	bs, bCursors := p.lines(b, bNext, width)
	// biases has what a column of zeros gives each row.
	var biases []vector
	var zeroColumn vector
	if p.ofBytes() {
		biases, zeroColumn = p.zeros(height), pass.b(p.zero(p.stored))
	}
	step := func(sums []vector, way int, e *edge) {
		xs := make([]vector, height)
		for row := range xs {
			xs[row] = pass.a(e.elements(p.stepper, p.kind, as[row].plus(way*p.set.bytes)))
		}
		for row, bias := range biases {
			pass.add(bias, xs[row], zeroColumn)
		}
		for column, b := range bs {
			y := pass.b(e.elements(p.stepper, p.stored, b.plus(way*bytes)))
			for row, x := range xs {
				pass.add(sums[row*width+column], x, y)
			}
		}
	}
	steps := func(ways int, body func()) {
		p.whileAtLeast(terms, ways*p.lanes, func() {
			body()
			p.advanceAll(aCursors, ways*p.set.bytes)
			p.advanceAll(bCursors, ways*bytes)
			p.advance(terms, -ways*p.lanes)
		})
	}
	prefetch := func() {}
	switch {
	case len(sums) == 1: // One chain of sums would wait for itself.
		chains := append(p.zeros(3), sums[0])
		steps(len(chains), func() {
			for way := range chains {
				step(chains[way:], way, nil)
			}
			p.prefetchBytes(as[0].plus(1024), len(chains)*p.set.bytes, 1)
			p.prefetchBytes(bs[0].plus(1024), len(chains)*bytes, 1)
		})
		sums[0].set(chains[0].add(chains[1]).add(chains[2].add(chains[3])))
	case height == 1: // It asks for the next columns in the order of memory, if they have no gaps.
		ahead, by := p.address(indexed(b, bNext, width)), p.copyWord(0)
		p.copyIf(p.combined(opMul, terms, p.stored.Size()), ifEqual, bNext, by, p.copyWord(width*bytes))
		prefetch = func() {
			p.prefetchBytes(at(ahead), width*bytes, 1)
			p.advance(ahead, by)
		}
	}
	steps(1, func() {
		step(sums, 0, nil)
		prefetch()
	})
	done := p.newLabel("done")
	p.jumpIf(terms, ifEqual, 0, done)
	step(sums, 0, p.edgeOf(terms))
	p.label(done)
	for i := range len(biases) * width {
		sums[i] = sums[i].sub(biases[i/width])
	}
	return sums
}

// settle writes the total of each vector's lanes.
func (p product) settle(sums []vector, to word) {
	size := p.result.Size()
	few := &stepper{writer: p.writer, lanes: min(len(sums), blockBytes/size), ways: 1}
	for i, sum := range sums {
		sums[i] = p.asResult(sum)
	}
	for unit := size; unit < blockBytes; unit *= 2 {
		var paired []vector
		for i := 0; i < len(sums); i += 2 {
			low, high := p.zip(sums[i], sums[min(i+1, len(sums)-1)], unit)
			paired = append(paired, low.add(high))
		}
		sums = paired
	}
	for i, sum := range sums {
		for bytes := p.set.bytes / 2; bytes >= blockBytes; bytes /= 2 {
			sum = sum.add(p.swap(sum, bytes))
		}
		total, out := sum.leading(few), at(to).plus(i*blockBytes)
		p.ifAdding(func() { total.set(total.add(few.elements(p.result, out))) })
		total.storeAt(out)
	}
}
