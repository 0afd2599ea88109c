package layout

import (
	"fmt"
	"strconv"
	"strings"
)

// A Coord is a nested coordinate: an [Index] into a mode, or a [Tuple] with a
// coordinate for each of the mode's parts. It is immutable, and the zero value is
// Index(0).
type Coord struct {
	index int
	parts []Coord // nil for an Index
}

// Index returns the i-th coordinate of a mode, counting with its leftmost leaf fastest.
func Index(i int) Coord { return Coord{index: i} }

// Tuple returns the coordinate that is made of parts.
func Tuple(parts ...Coord) Coord { return Coord{parts: append([]Coord{}, parts...)} }

// String returns the coordinate in the notation of shapes, such as "(2,(1,0))".
func (c Coord) String() string {
	if c.parts == nil {
		return strconv.Itoa(c.index)
	}
	parts := make([]string, len(c.parts))
	for i, part := range c.parts {
		parts[i] = part.String()
	}
	return "(" + strings.Join(parts, ",") + ")"
}

// OffsetOf returns the offset of a nested coordinate:
//
//	l.OffsetOf(Index(i)) == l.Eval(i)
//	l.OffsetOf(Tuple(c, d)) == l.Mode(0).OffsetOf(c) + l.Mode(1).OffsetOf(d)
//
// It panics with [ErrIndex] if the coordinate is outside the shape, or nests otherwise.
func (l Layout) OffsetOf(c Coord) int {
	if c.parts == nil {
		return l.Eval(c.index)
	}
	if len(c.parts) != l.Rank() {
		panic(fmt.Errorf("layout: %w: a tuple of %d coordinates for %v", ErrIndex, len(c.parts), l))
	}
	offset := 0
	for i, part := range c.parts {
		offset += l.Mode(i).OffsetOf(part)
	}
	return offset
}
