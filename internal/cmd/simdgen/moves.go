package main

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// moves writes the loops that move bits and compute nothing, as simd.Moves describes them.
// Their rows may be as short as 32 bytes, so a wider set has none.
func moves(w *writer) {
	if w.set.bytes > 32 {
		return
	}
	w.rows("CopyRows", "Moves.CopyRows", 0)
	for size := 1; size <= 8; size *= 2 {
		w.rows(fmt.Sprint("FillRows", size), fmt.Sprintf("Moves.FillRows[%d]", size), size)
		w.transpose(size)
	}
	w.keepRows()
	w.prefetchLines()
}

// rows copies them, or fills each with an element of so many bytes.
func (w *writer) rows(name, field string, element int) {
	w.function(name, "func(dst, src unsafe.Pointer, bytes, rows, dstRow, srcRow, ahead int)")
	w.list(field)
	dst, src, dstRow, srcRow, ahead := w.word("dst"), w.word("src"), w.word("dstRow"), w.word("srcRow"), w.word("ahead")
	kind := signedKinds[max(element, 1)]
	s, last := w.whole(kind), w.combined(opSub, argument("bytes"), w.set.bytes)
	w.repeat(w.word("rows"), func() {
		later := w.address(indexed(src, ahead, 1))
		w.prefetch(at(later), 1)
		var v vector
		if element > 0 {
			v = s.broadcast(kind, at(src))
		}
		move := func(start word) {
			if element == 0 {
				w.prefetch(indexed(later, start, 1).plus(w.set.bytes-1), 1)
				v = s.load(kind, indexed(src, start, 1))
			}
			v.storeAt(indexed(dst, start, 1))
		}
		start := w.copyWord(0)
		w.label("vector")
		move(start)
		w.advance(start, w.set.bytes)
		w.jumpIf(start, ifLess, last, "vector")
		move(last)
		w.advance(dst, dstRow)
		w.advance(src, srcRow)
	})
	w.end()
}

func (w *writer) keepRows() {
	w.function("KeepRows", "func(dst, src, masks unsafe.Pointer, bytes, rows, edge, edgeStep, dropped int)")
	w.list("Moves.KeepRows")
	dst, src, masks, bytes, edge, dropped := w.word("dst"), w.word("src"), w.word("masks"), w.word("bytes"), w.word("edge"), w.word("dropped")
	s, first, middle := w.whole(dtype.Uint8), w.copyWord(0), w.copyWord(32)
	w.repeat(w.word("rows"), func() {
		w.overlapping(bytes, w.set.bytes, func(start word) {
			mask, from := w.address(at(start).plus(32)), w.address(indexed(src, start, 1))
			w.prefetch(at(from).plus(2048), 1)
			w.update(opSub, mask, edge)
			w.copyIf(mask, ifLess, 0, mask, first)
			w.copyIf(mask, ifGreater, middle, mask, middle)
			w.copyIf(mask, ifEqual, dropped, from, masks) // spares the read of elements that the mask drops
			s.load(dtype.Uint8, indexed(masks, mask, 1)).and(s.elements(dtype.Uint8, at(from))).storeAt(indexed(dst, start, 1))
		})
		w.advance(dst, bytes)
		w.advance(src, bytes)
		w.advance(edge, argument("edgeStep"))
	})
	w.end()
}

func (w *writer) prefetchLines() {
	w.function("Prefetch", "func(address uintptr, bytes int)")
	w.list("Moves.Prefetch")
	address := w.word("address")
	end := w.combined(opAdd, address, argument("bytes"))
	w.label("line")
	w.prefetch(at(address), 1)
	w.advance(address, cacheLineBytes)
	w.jumpIf(address, ifBelow, end, "line")
	w.end()
}
