package inner

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

// rowsAhead returns how many rows of some bytes a copy keeps on their way from memory. It takes
// about 8 KiB to cover the wait, but as many short rows would lie beyond the block.
func rowsAhead(bytes int) int { return min(8<<10/bytes, max(2<<10/bytes, 8)) + 1 }

type vectorMoves simd.Moves

// move does a move if a vector loop suits it, and reports whether one did.
func (v *vectorMoves) move(size int, dst, src unsafe.Pointer, spans []Span) bool {
	row, others := spans[0], spans[1:]
	if row.To != size {
		return false
	}
	nearest := nearestSpan(others)
	switch bytes := row.Size * size; {
	case isOneElement(size, spans) && v.move(bytes, dst, src, others):
		return true
	case bytes < 32:
	case row.From == size || row.From == 0:
		loop := v.CopyRows
		if row.From == 0 {
			loop = v.FillRows[size]
		}
		rows, outer := takeSpan(others, nearest)
		ahead := rowsAhead(bytes) * rows.From
		eachStep(outer, dst, src, func(dst, src unsafe.Pointer) { loop(dst, src, bytes, rows.Size, rows.To, rows.From, ahead) })
		return true
	case len(others) > 0 && ints.Abs(others[nearest].From) == size && others[nearest].Size*size >= 16:
		rows, outer := takeSpan(others, nearest)
		if rows.From < 0 {
			dst, src, rows.To = unsafe.Add(dst, (rows.Size-1)*rows.To), unsafe.Add(src, (rows.Size-1)*rows.From), -rows.To
		}
		eachStep(outer, dst, src, func(dst, src unsafe.Pointer) { v.moveCrosswise(size, dst, src, row, rows) })
		return true
	}
	return v.Shuffles[0] != nil && v.moveShuffled(size, dst, src, spans)
}

// isOneElement reports whether each row, such as a pixel, can move as one wider element.
func isOneElement(size int, spans []Span) bool {
	bytes := spans[0].Size * size
	return len(spans) > 1 && spans[0].From == size && bytes > size && (bytes == 2 || bytes == 4 || bytes == 8) &&
		!slices.ContainsFunc(spans[1:], func(s Span) bool { return s.From%bytes != 0 })
}

// A strip holds the columns that make 32 bytes of each row of a transpose.
type strip [16 << 10]byte

var idleStrips = sync.Pool{New: func() any { return new(strip) }}

// farBytes is the distance from which a strip's columns may compete for the same sets of
// the first cache. Each line of them is read four times, so they are copied together first.
const farBytes = 512

func (v *vectorMoves) moveCrosswise(size int, dst, src unsafe.Pointer, row, rows Span) {
	loop, columns := v.Transposes[size], 32/size
	next := columns * row.From
	if ints.Abs(row.From) < farBytes || rows.Size*size < 32 {
		loop(dst, src, row.Size, rows.Size, rows.To, row.From, next, row.From)
		return
	}
	room := idleStrips.Get().(*strip)
	near, height := unsafe.Pointer(room), ints.CeilDiv(rows.Size, ints.CeilDiv(rows.Size, len(room)/32))
	for r := 0; r < rows.Size; r += height {
		r := min(r, rows.Size-height)
		for c := 0; c < row.Size; c += columns {
			c := min(c, row.Size-columns)
			from := unsafe.Add(src, r*size+c*row.From)
			v.CopyRows(near, from, height*size, columns, height*size, row.From, rowsAhead(height*size)*row.From)
			// The copy has asked for the next strip, so the transpose asks for the one after.
			loop(unsafe.Add(dst, r*rows.To+c*size), near, columns, height, rows.To, height*size, int(uintptr(from)-uintptr(near))+2*next, row.From)
		}
	}
	idleStrips.Put(room)
}

// nearestSpan returns the span with the shortest step in the source. A step of 0 wraps
// around, to be the longest.
func nearestSpan(spans []Span) (nearest int) {
	distance := func(i int) uint { return uint(ints.Abs(spans[i].From) - 1) }
	for i := range spans {
		if distance(i) < distance(nearest) {
			nearest = i
		}
	}
	return nearest
}

// edges has each change of a mask: from kept to dropped, and back.
var edges = slices.Concat(slices.Repeat([]byte{0xff}, 32), make([]byte, 32), slices.Repeat([]byte{0xff}, 32))

// shortRowBytes is the longest row for which calls of copy and clear cost more than masks.
const shortRowBytes = 512

// keep does Table.KeepRows for rows of some bytes if the vector loop suits them, and reports
// whether it did. The mask makes a step along a row, and another from row to row.
func (v *vectorMoves) keep(size, bytes, level, step, rowStep int, out, in []byte) bool {
	if bytes < 32 || bytes > shortRowBytes || step != 1 && step != -1 {
		return false
	}
	masks, edge, dropped := &edges[0], level+1, 32
	if step > 0 {
		masks, edge, dropped = &edges[32], -level, 0
	}
	v.KeepRows(unsafe.Pointer(&out[0]), unsafe.Pointer(&in[0]), unsafe.Pointer(masks), bytes, len(out)/bytes, edge*size, -step*rowStep*size, dropped)
	return true
}
