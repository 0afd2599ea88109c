package main

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// A shuffler is a machine that picks bytes within blocks.
type shuffler interface {
	// pick returns the bytes of v that indices name in their own block, and 0 for an index of 0x80.
	pick(v, indices vector) vector
	// storeBlocks is the reverse of loadBlocks.
	storeBlocks(v vector, to ...place)
}

// windowBytes is the size of a window of a recipe: an offset, and 16 numbers of bytes from there.
const windowBytes = 24

// shuffles writes the loops that fill a pair of groups at a time, one from each block of a vector.
func shuffles(w *writer) {
	if m, ok := w.machine.(shuffler); ok && w.set.bytes == 2*blockBytes {
		for held := range 5 {
			w.shuffle(m, held)
		}
	}
}

// shuffle holds a recipe of so many windows in registers. With 0 it takes any number.
func (w *writer) shuffle(m shuffler, held int) {
	w.function(fmt.Sprint("Shuffle", held), "func(dst, src, recipes unsafe.Pointer, count, windows, pairs, srcGroup int)")
	w.list(fmt.Sprintf("Moves.Shuffles[%d]", held))
	s, dst, recipe, count, srcGroup := w.whole(dtype.Int8), w.word("dst"), w.word("recipes"), w.word("count"), w.word("srcGroup")
	dstGroup, recipeBytes := w.combined(opMul, count, blockBytes), w.combined(opMul, argument("windows"), windowBytes)
	load := func(window place) (offset word, indices vector) {
		return w.copyWord(window), w.loadBlocks(s, window.plus(8), window.plus(8))
	}
	w.repeat(count, func() {
		offsets, indices := make([]word, held), make([]vector, held)
		for i := range held {
			offsets[i], indices[i] = load(at(recipe).plus(windowBytes * i))
		}
		to, from := w.copyWord(dst), w.word("src")
		w.repeat(w.word("pairs"), func() {
			second := w.address(indexed(from, srcGroup, 1))
			pick := func(offset word, indices vector) vector {
				return m.pick(w.loadBlocks(s, indexed(from, offset, 1), indexed(second, offset, 1)), indices)
			}
			var result vector
			if held == 0 {
				window := w.copyWord(recipe)
				result = s.zero(dtype.Int8)
				w.repeat(w.word("windows"), func() {
					result.set(result.or(pick(load(at(window)))))
					w.advance(window, windowBytes)
				})
			} else {
				result = pick(offsets[0], indices[0])
			}
			for i := 1; i < held; i++ {
				result = result.or(pick(offsets[i], indices[i]))
			}
			m.storeBlocks(result, at(to), indexed(to, dstGroup, 1))
			w.setAddress(to, indexed(to, dstGroup, 2))
			w.setAddress(from, indexed(from, srcGroup, 2))
		})
		w.advance(dst, blockBytes)
		w.advance(recipe, recipeBytes)
	})
	w.end()
}
