package main

import "fmt"

// A spiller is a machine that has to be told what to keep in memory when its registers run out.
type spiller interface{ spill(vector) vector }

// transpose works on squares of 16 bytes a side, one in each block of the vectors.
func (w *writer) transpose(size int) {
	w.function(fmt.Sprint("Transpose", size), "func(dst, src unsafe.Pointer, columns, rows, dstRow, srcColumn, ahead, aheadColumn int)")
	w.list(fmt.Sprintf("Moves.Transposes[%d]", size))
	s, side := w.whole(signedKinds[size]), blockBytes/size
	dstRow, srcColumn := w.word("dstRow"), w.word("srcColumn")
	later, laterColumn, asked := w.combined(opAdd, argument("ahead"), argument("src")), w.word("aheadColumn"), w.copyWord(0)
	w.overlapping(w.word("columns"), s.lanes, func(column word) {
		src := w.combined(opMul, column, srcColumn)
		w.advance(src, argument("src"))
		dst := w.address(indexed(w.word("dst"), column, size))
		w.overlapping(w.word("rows"), side, func(row word) {
			// A step uses up as much as a cache line of so many columns.
			lines := max(side*w.set.bytes/cacheLineBytes, 1)
			next := w.walk(w.address(indexed(later, asked, size)), laterColumn)
			for range lines {
				w.prefetch(next(), 2)
			}
			w.advance(asked, cacheLineBytes/size)
			w.jumpIf(asked, ifLess, argument("rows"), "asked")
			w.update(opCopy, asked, 0)
			w.advance(later, w.combined(opMul, laterColumn, lines))
			w.label("asked")

			nextColumns := s.walkSquares(w.address(indexed(src, row, size)), srcColumn, side)
			var lows, highs []vector
			for range side / 2 {
				low, high := w.zip(nextColumns(), nextColumns(), size)
				if m, ok := w.machine.(spiller); ok && side >= w.set.registers {
					high = m.spill(high)
				}
				lows, highs = append(lows, low), append(highs, high)
			}

			to := w.combined(opMul, row, dstRow)
			w.advance(to, dst)
			nextRow := w.walk(to, dstRow)
			w.zipAll(lows, 2*size, nextRow)
			w.zipAll(highs, 2*size, nextRow)
		})
	})
	w.end()
}

// walk returns a function that gives the address of one row after another.
func (w *writer) walk(first, step word) func() place {
	row := -1
	return func() place {
		row++
		if row%2 == 1 {
			return indexed(first, step, 1)
		}
		if row > 0 {
			first = w.address(indexed(first, step, 2))
		}
		return at(first)
	}
}

// walkSquares returns a function that loads one column after another, of a square for each block.
func (s *stepper) walkSquares(first, step word, side int) func() vector {
	walks := []func() place{s.walk(first, step)}
	for block := 1; block < s.set.bytes/blockBytes; block++ {
		start := s.combined(opMul, step, block*side)
		s.advance(start, first)
		walks = append(walks, s.walk(start, step))
	}
	return func() vector {
		var places []place
		for _, next := range walks {
			places = append(places, next())
		}
		return s.loadBlocks(s, places...)
	}
}

// zipAll zips neighbours, with units that double, until each vector is a row.
func (w *writer) zipAll(vectors []vector, unit int, nextRow func() place) {
	if len(vectors) == 1 {
		vectors[0].storeAt(nextRow())
		return
	}
	lows, highs := make([]vector, len(vectors)/2), make([]vector, len(vectors)/2)
	for i := range lows {
		lows[i], highs[i] = w.zip(vectors[2*i], vectors[2*i+1], unit)
	}
	w.zipAll(lows, 2*unit, nextRow)
	w.zipAll(highs, 2*unit, nextRow)
}
