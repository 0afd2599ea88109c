package inner

import (
	"slices"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/layout"
)

// A Lookup chooses a position on an axis of a gather's source, at each step of its spans.
type Lookup struct {
	// The axis has Size positions, Step bytes apart.
	Size, Step int
	// Origin and Strides give an offset, with a stride for each span.
	Origin  int
	Strides [layout.MaxLeaves + 1]int
	// The position is the index at that offset, and 0 for a bad one. Without Indices, it is what the
	// edge makes of the offset itself.
	Indices unsafe.Pointer
	Edge    loop.Edge

	// innermost is the first span on which it moves, or else the last span.
	innermost int
}

// A Gather is a move whose source also follows some lookups, of which at most one has indices. It
// cuts the move into boxes within which the source has plain strides.
type Gather struct {
	Table *Table
	Size  int
	// Spans has the innermost first, along which the destination is adjacent.
	Spans   []Span
	Lookups []Lookup
	// Source is an allocation, and Fill the element for the positions beyond a loop.Fill edge.
	Source, Fill unsafe.Pointer
	// Streams asks for long rows to be written past the cache.
	Streams bool

	box, room [layout.MaxLeaves + 1]Span
	row       [1]loop.Axis
}

// Move starts so many bytes into the source.
func (g *Gather) Move(dst unsafe.Pointer, from int) {
	last := len(g.Spans) - 1
	for i := range g.Lookups {
		l := &g.Lookups[i]
		for l.innermost = 0; l.innermost < last && l.Strides[l.innermost] == 0; {
			l.innermost++
		}
	}
	g.cut(last, dst, from, false)
}

// cut divides a span, within the box that the outer ones have so far.
func (g *Gather) cut(level int, dst unsafe.Pointer, from int, fills bool) {
	span := g.Spans[level]
	for done := 0; done < span.Size; {
		part, first, outside := Span{span.Size - done, span.To, span.From}, from+done*span.From, fills
		var scattered *Lookup
		for i := range g.Lookups {
			l := &g.Lookups[i]
			switch stride := l.Strides[level]; {
			case l.innermost > level:
			case l.innermost < level:
				if stride != 0 || l.innermost == 0 && l.Indices != nil {
					part.Size = 1
				}
			case l.Indices == nil:
				run := l.Edge.Run(l.Origin, stride, l.Size)
				part.Size, part.From, first = min(part.Size, run.Length), part.From+run.Stride*l.Step, first+run.First*l.Step
				outside = outside || l.Edge == loop.Fill && run.First != l.Origin
			case level == 0:
				scattered = l
			default:
				if first += indexed(l.Indices, l.Origin, l.Size) * l.Step; stride != 0 {
					part.Size = 1
				}
			}
		}
		g.box[level] = part
		switch to := unsafe.Add(dst, done*span.To); {
		case level > 0:
			g.cut(level-1, to, first, outside)
		case scattered != nil && !outside:
			gatherers[g.Size](to, g.Source, first, part, scattered)
		default:
			g.moveBox(to, first, outside)
		}
		done += part.Size
		g.advance(level, part.Size)
	}
	g.advance(level, -span.Size)
}

func (g *Gather) advance(level, steps int) {
	for i := range g.Lookups {
		g.Lookups[i].Origin += steps * g.Lookups[i].Strides[level]
	}
}

// indexed returns the position that the index at an offset stands for.
func indexed(indices unsafe.Pointer, offset, size int) int {
	index := *(*int64)(unsafe.Add(indices, 8*offset))
	index += index >> 63 & int64(size)
	if uint64(index) >= uint64(size) {
		return 0
	}
	return int(index)
}

var gatherers = [...]func(dst, src unsafe.Pointer, from int, row Span, l *Lookup){
	1: gatherRow[uint8], 2: gatherRow[uint16], 4: gatherRow[uint32], 8: gatherRow[uint64],
}

func gatherRow[T uint8 | uint16 | uint32 | uint64](dst, src unsafe.Pointer, from int, row Span, l *Lookup) {
	out, indices, offset, stride, size, step := unsafe.Slice((*T)(dst), row.Size), l.Indices, l.Origin, l.Strides[0], l.Size, l.Step
	for i := range out {
		out[i] = *(*T)(unsafe.Add(src, from+indexed(indices, offset, size)*step))
		from, offset = from+row.From, offset+stride
	}
}

func (g *Gather) moveBox(dst unsafe.Pointer, from int, fills bool) {
	spans := g.room[:copy(g.room[:], g.box[:len(g.Spans)])]
	if spans = slices.DeleteFunc(spans, func(s Span) bool { return s.Size == 1 }); len(spans) == 0 {
		spans = append(spans, Span{1, g.Size, g.Size})
	}
	if fills {
		for i := range spans {
			spans[i].From = 0
		}
		g.Table.Move(g.Size, dst, g.Fill, spans)
		return
	}
	src, row := unsafe.Add(g.Source, from), spans[0]
	switch adjacent := row.To == g.Size && row.From == g.Size; {
	case adjacent && g.Streams && row.Size*g.Size >= streamedRowBytes:
		g.row[0].Size, g.row[0].Strides[loop.Out] = row.Size, 1
		eachStep(spans[1:], dst, src, func(dst, src unsafe.Pointer) {
			const ahead = 2 << 10
			g.Table.Stream(g.Size, &loop.Nest{Axes: g.row[:]}, dst, src, Upcoming{{First: uintptr(src) + ahead}})
		})
	case adjacent && len(spans) == 1:
		CopyBytes(dst, src, row.Size*g.Size)
	default:
		g.Table.Move(g.Size, dst, src, spans)
	}
}
