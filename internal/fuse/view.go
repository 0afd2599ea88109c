package fuse

import (
	"slices"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

// A Step is one recorded op.
type Step struct {
	Head
	Operands, Results []View
	// Starts says where the operand of a Pad starts on each axis of the result.
	Starts []int
	// CallsBefore counts the earlier steps of the tape whose roles may be calls.
	CallsBefore int
	// move is set if the role moves, once the roots are chosen.
	move *move
}

// data returns the operands whose elements the step uses.
func (s *Step) data() []View {
	if i := slices.IndexFunc(s.Operands, func(v View) bool { return v.Use == Follows }); i >= 0 {
		return s.Operands[:i]
	}
	return s.Operands
}

// A View is some elements of a value.
type View struct {
	// Value is negative for a constant or a mask.
	Value  int
	Kind   dtype.Kind
	Use    Use
	Origin int
	// Axes has the outermost first.
	Axes []Axis
}

// An Axis is a leaf of a layout.
type Axis struct{ Size, Stride int }

// rowMajor fills in the strides.
func rowMajor(axes []Axis) []Axis {
	stride := 1
	for i := len(axes) - 1; i >= 0; i-- {
		axes[i].Stride = stride
		stride *= axes[i].Size
	}
	return axes
}

func (v View) size() int {
	size := 1
	for _, axis := range v.Axes {
		size *= axis.Size
	}
	return size
}

// distinct is size without the repeats of a broadcast.
func (v View) distinct() int {
	size := 1
	for _, axis := range v.Axes {
		if axis.Stride != 0 {
			size *= axis.Size
		}
	}
	return size
}

func (v View) same(other View) bool {
	return v.Value == other.Value && v.Origin == other.Origin && slices.Equal(v.Axes, other.Axes)
}

// reach returns the lowest and the highest offset, along the axes whose strides are no multiples of
// period. A period of 0 takes all axes.
func (v View) reach(period int) (low, high int) {
	low, high = v.Origin, v.Origin
	for _, axis := range v.Axes {
		if period == 0 || axis.Stride%period != 0 {
			low += (axis.Size - 1) * min(axis.Stride, 0)
			high += (axis.Size - 1) * max(axis.Stride, 0)
		}
	}
	return low, high
}

// overlaps reports whether two views may share an element. It tells rows apart by their ranges, and
// columns by their ranges modulo a stride.
func (v View) overlaps(other View) bool {
	if v.Value != other.Value || v.Value < 0 {
		return false
	}
	apart := func(period int) bool {
		low, high := v.reach(period)
		otherLow, otherHigh := other.reach(period)
		if period == 0 {
			return high < otherLow || otherHigh < low
		}
		ahead := ((otherLow-low)%period + period) % period
		return high-low < ahead && ahead+otherHigh-otherLow < period
	}
	apartBy := func(axis Axis) bool { return apart(ints.Abs(axis.Stride)) }
	return !apart(0) && !slices.ContainsFunc(v.Axes, apartBy) && !slices.ContainsFunc(other.Axes, apartBy)
}
