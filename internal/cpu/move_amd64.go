//go:build !purego

package cpu

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/simd"
)

// prefetchBytes is how much of later rows a copy keeps on its way from memory.
const prefetchBytes = 2048

var (
	rowFillers = [...]func(dst, src unsafe.Pointer, bytes, rows, dstRow, srcRow, ahead int){
		1: simd.FillRows1, 2: simd.FillRows2, 4: simd.FillRows4, 8: simd.FillRows8,
	}
	transposers = [...]func(dst, src unsafe.Pointer, columns, rows, dstRow, srcColumn int){
		1: simd.Transpose1, 2: simd.Transpose2, 4: simd.Transpose4, 8: simd.Transpose8,
	}
)

// moveVectors does a move if a vector loop suits it, and reports whether one did.
func moveVectors(size int, dst, src unsafe.Pointer, spans []span) bool {
	row, others := spans[0], spans[1:]
	if !simd.Usable || row.to != size {
		return false
	}
	nearest := nearestSpan(others)
	switch bytes := row.size * size; {
	case bytes < 32:
	case row.from == size || row.from == 0:
		loop := simd.CopyRows
		if row.from == 0 {
			loop = rowFillers[size]
		}
		rows, outer := takeSpan(others, nearest)
		ahead := (prefetchBytes/bytes + 1) * rows.from
		eachStep(outer, dst, src, func(dst, src unsafe.Pointer) { loop(dst, src, bytes, rows.size, rows.to, rows.from, ahead) })
		return true
	case len(others) > 0 && max(others[nearest].from, -others[nearest].from) == size && others[nearest].size*size >= 16:
		rows, outer := takeSpan(others, nearest)
		if rows.from < 0 {
			dst, src, rows.to = unsafe.Add(dst, (rows.size-1)*rows.to), unsafe.Add(src, (rows.size-1)*rows.from), -rows.to
		}
		eachStep(outer, dst, src, func(dst, src unsafe.Pointer) { transposers[size](dst, src, row.size, rows.size, rows.to, row.from) })
		return true
	}
	return moveShuffled(size, dst, src, spans)
}

// nearestSpan returns the span with the shortest step in the source. A step of 0 wraps
// around, to be the longest.
func nearestSpan(spans []span) (nearest int) {
	distance := func(i int) uint { return uint(max(spans[i].from, -spans[i].from) - 1) }
	for i := range spans {
		if distance(i) < distance(nearest) {
			nearest = i
		}
	}
	return nearest
}
