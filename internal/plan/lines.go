package plan

import (
	"slices"

	"github.com/layouttensor/layouttensor/layout"
)

// Lines is the loops of an op that works along one axis of a view, and writes a
// row-major result.
type Lines struct {
	// Line runs forwards along the axis.
	Line Axis
	// Starts visits the first element of each line, in the result's order.
	Starts Nest
	// Dense reports that the input has no gaps, and is in the result's order too.
	Dense bool
}

// LinesOf returns the lines of a view that is not empty. It reports false for one
// that is better copied to row-major first: the axis nests, or the view's memory
// runs along another axis than the result's.
func LinesOf(in View, axis int) (Lines, bool) {
	// An operand that moves only along the axis marks its loops, and keeps them from
	// merging with the others. The result leads, so no loop is reversed.
	const marker = In + 1
	shape := in.Layout.Shape()
	steps := make([]int, len(shape))
	steps[axis] = 1
	marks, _ := layout.Strided(shape, steps) // its offsets are less than the view's size
	nest, _ := Loops(&[MaxOperands]View{Out: {Layout: layout.RowMajor(shape...)}, In: in, marker: {Layout: marks}}, Out, nil)

	l := Lines{Line: Axis{Size: 1, Strides: [MaxOperands]int{Out: 1}}, Starts: nest, Dense: nest.Dense(In)}
	crosswise := slices.ContainsFunc(nest.Axes, func(a Axis) bool {
		return a.Strides[In] != 0 && abs(a.Strides[In]) < abs(nest.Axes[0].Strides[In])
	})
	if i := slices.IndexFunc(nest.Axes, func(a Axis) bool { return a.Strides[marker] != 0 }); i >= 0 {
		l.Line = nest.Axes[i]
		l.Starts.Axes = slices.Delete(nest.Axes, i, i+1)
	}
	if len(l.Starts.Axes) == 0 {
		l.Starts.Axes = append(l.Starts.Axes, Axis{Size: 1})
	}
	return l, l.Line.Size == shape[axis] && !crosswise
}
