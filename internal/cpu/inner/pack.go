package inner

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

// This file packs the factors of products. They are packed as float32 or float64, or else in groups: as
// bfloat16 for Pairs and as int8 for Quads. Zeros fill up the last group.

// A Factor is a matrix in memory. Its steps count bytes, and its side is the rows of a left factor
// or the columns of a right one.
type Factor struct {
	First      unsafe.Pointer
	Kind       dtype.Kind
	Side, Term int
}

// From returns the part that starts at a place along the side, and at a term.
func (f Factor) From(side, term int) Factor {
	f.First = unsafe.Add(f.First, side*f.Side+term*f.Term)
	return f
}

// Transposed exchanges the side with the terms.
func (f Factor) Transposed() Factor { return Factor{f.First, f.Kind, f.Term, f.Side} }

// Wide returns the kind that Gemms widen one to.
func Wide(kind dtype.Kind) dtype.Kind {
	if kind == dtype.Float64 {
		return kind
	}
	return dtype.Float32
}

// LineBytes returns the room that PackLines needs for a line.
func LineBytes(as dtype.Kind, terms int) int {
	return (terms*as.Size() + PanelBytes - 1) &^ (PanelBytes - 1)
}

// PackLines copies a factor to lines of adjacent terms, which are pitch bytes apart.
func (t *Table) PackLines(to unsafe.Pointer, pitch int, as dtype.Kind, f Factor, lines, terms int) {
	switch size := f.Kind.Size(); {
	case f.Term == size && as == Wide(f.Kind):
		t.Panels[f.Kind](to, f.First, pitch, PanelBytes, f.Side, terms, lines)
		return
	case f.Kind == as:
		t.Move(size, to, f.First, []Span{{terms, size, f.Term}, {lines, pitch, f.Side}})
	case f.Term == size:
		for line := range lines {
			t.Casts[f.Kind][as](unsafe.Add(to, line*pitch), f.From(line, 0).First, nil, terms)
		}
	default:
		t.staged(f.Kind, f, lines, terms, func(piece Factor, line, term, lines, terms int) {
			t.PackLines(unsafe.Add(to, line*pitch+term*as.Size()), pitch, as, piece, lines, terms)
		})
	}
	if bytes := terms * as.Size(); bytes%4 != 0 {
		for line := range lines {
			*(*uint32)(unsafe.Add(to, line*pitch+bytes&^3)) &= 1<<(bytes%4*8) - 1
		}
	}
}

// staged goes through a factor in pieces, which it packs as lines in the first-level cache.
func (t *Table) staged(as dtype.Kind, f Factor, lines, terms int, use func(piece Factor, line, term, lines, terms int)) {
	const pieceLines, pieceTerms = 16, len(Chunks{}) * ChunkElements / 16
	room := IdleChunks.Get().(*Chunks)
	defer IdleChunks.Put(room)
	piece := Factor{unsafe.Pointer(room), as, LineBytes(as, min(terms, pieceTerms)), as.Size()}
	for line := 0; line < lines; line += pieceLines {
		for term := 0; term < terms; term += pieceTerms {
			lines, terms := min(pieceLines, lines-line), min(pieceTerms, terms-term)
			t.PackLines(piece.First, piece.Side, as, f.From(line, term), lines, terms)
			use(piece, line, term, lines, terms)
		}
	}
}

// Panels are the place of a packed factor. Term is the bytes from one term or group to the next, and
// Next those from panel to panel.
type Panels struct {
	First      unsafe.Pointer
	Kind       dtype.Kind
	Term, Next int
}

// Group returns how many terms of a packed kind Tiles takes as one, and their bytes.
func Group(as dtype.Kind) (terms, bytes int) {
	if size := as.Size(); size >= 4 {
		return 1, size
	}
	return 6 - 2*as.Size(), 4
}

// from takes the first column of a panel, and the first term of a group.
func (p Panels) from(column, term int) Panels {
	group, bytes := Group(p.Kind)
	p.First = unsafe.Add(p.First, column*bytes/PanelBytes*p.Next+term/group*p.Term)
	return p
}

// PackPanels copies a factor to the panels that Tiles takes.
func (t *Table) PackPanels(to Panels, f Factor, columns, terms int) {
	size, loop := f.Kind.Size(), t.panelLoop(f.Kind, to.Kind)
	group, bytes := Group(to.Kind)
	groups := terms >> (group / 2)
	switch {
	case groups == 0:
	case f.Side == size && loop != nil:
		loop(to.First, f.First, to.Term, to.Next, f.Term, columns, groups)
	case f.Kind == to.Kind && (f.Term == size || group == 1):
		for column, width := 0, PanelBytes/bytes; column < columns; column += width {
			spans := []Span{{min(width, columns-column), bytes, f.Side}, {groups, to.Term, group * f.Term}}
			t.Move(bytes, to.from(column, 0).First, f.From(column, 0).First, spans)
		}
	case ints.Abs(f.Side) < ints.Abs(f.Term) || f.Side == size:
		t.staged(to.Kind, f.Transposed(), groups*group, columns, func(piece Factor, term, column, terms, columns int) {
			t.PackPanels(to.from(column, term), piece.Transposed(), columns, terms)
		})
	default:
		t.staged(to.Kind, f, columns, groups*group, func(piece Factor, column, term, columns, terms int) {
			t.PackPanels(to.from(column, term), piece, columns, terms)
		})
	}
	if done := groups * group; done < terms {
		t.packLastGroup(to.from(0, done), f.From(0, done), columns, terms-done)
	}
}

// groupLoops are nil unless the processor has dot products of the kind.
func (t *Table) groupLoops(kind dtype.Kind) simd.GroupLoops {
	switch kind {
	case dtype.BFloat16:
		return t.Pairs
	case dtype.Int8:
		return t.Quads
	}
	return simd.GroupLoops{}
}

// GroupedTiles returns the loop for factors that are packed in groups of a kind, or nil.
func (t *Table) GroupedTiles(kind dtype.Kind) GemmLoop { return t.groupLoops(kind).Tiles }

func (t *Table) panelLoop(from, as dtype.Kind) simd.PanelLoop {
	switch as {
	case Wide(from):
		return t.Panels[from]
	case from:
		return t.groupLoops(as).Panels
	}
	return nil
}

// packLastGroup takes fewer terms than fill one.
func (t *Table) packLastGroup(to Panels, f Factor, columns, terms int) {
	t.staged(to.Kind, f.Transposed(), terms, columns, func(piece Factor, _, column, _, columns int) {
		group, _ := Group(to.Kind)
		clear(unsafe.Slice((*byte)(piece.From(terms, 0).First), (group-terms)*piece.Side))
		t.PackPanels(to.from(column, 0), piece.Transposed(), columns, group)
	})
}

// PanelsHaveTiny is CountTiny for panels of pairs.
func (t *Table) PanelsHaveTiny(p Panels, columns, pairs int) bool {
	const width = PanelBytes / 4
	whole, rest := columns/width, columns%width
	return whole > 0 && t.CountTiny(p.First, p.Next, whole, pairs*width) > 0 ||
		rest > 0 && t.CountTiny(unsafe.Add(p.First, whole*p.Next), PanelBytes, pairs, rest) > 0
}
