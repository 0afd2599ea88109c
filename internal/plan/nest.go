// Package plan turns layouts into loop nests, and loop nests into launches. It
// is pure: nothing here touches memory or a device.
package plan

import (
	"cmp"
	"slices"

	"github.com/layouttensor/layouttensor/kernels"
	"github.com/layouttensor/layouttensor/layout"
)

// The operands of a nest.
const (
	// Out is the result.
	Out = iota
	// Position has no memory. Its offset is what ArgMin and ArgMax give.
	Position
	// Mask is the first mask, and the others follow it. A mask has no memory
	// either, and drops the coordinates at which its offset is negative.
	Mask
	// In is the first input, and the others follow it.
	In = Mask + MaxMasks

	MaxOperands = In + MaxInputs
)

// The most that one expression can use.
const (
	MaxMasks     = kernels.MaxMasks
	MaxInputs    = kernels.MaxInputs
	MaxConstants = kernels.MaxConstants
)

// RowMajorOrder is the lead with which Loops visits the coordinates of Out in their own order.
const RowMajorOrder = -1

// View places a layout in an allocation: coordinate zero is element Origin. The
// zero View stands for an operand that is absent.
type View struct {
	Layout layout.Layout
	Origin int
}

// Axis is one loop, with the step that it makes in each operand.
type Axis struct {
	Size    int
	Strides [MaxOperands]int
}

// Nest is nested loops over the elements of several operands.
type Nest struct {
	// Axes has the innermost loop first.
	Axes    []Axis
	Origins [MaxOperands]int
}

// Loops returns the fewest loops that visit every coordinate of views[lead] in
// the order of its memory. The other views are broadcast to its shape, which must
// not be empty. There is always at least one axis.
//
// It reports false if two views split a mode in ways that share no loops, as
// (2,3) and (3,2) do. The axes are kept in room if they fit.
func Loops(views *[MaxOperands]View, lead int, room []Axis) (Nest, bool) {
	nest := Nest{Axes: room[:0]}
	for i := range views {
		nest.Origins[i] = views[i].Origin
	}
	whole := max(lead, Out)
	if axis, ok := oneRun(views, whole); ok {
		nest.Axes = append(nest.Axes, axis)
		return nest, true
	}
	for fromRight := range views[whole].Layout.Rank() {
		if !nest.addMode(views, whole, fromRight) {
			return Nest{}, false
		}
	}
	if lead != RowMajorOrder {
		nest.follow(lead)
	}
	nest.merge()
	return nest, true
}

// follow turns and sorts the loops so that they go up an operand's memory.
func (n *Nest) follow(lead int) {
	for i := range n.Axes {
		if n.Axes[i].Strides[lead] < 0 {
			n.reverse(i)
		}
	}
	slices.SortStableFunc(n.Axes, func(a, b Axis) int {
		// Subtracting 1 wraps a stride of 0 around, to the outermost place.
		return cmp.Compare(uint(a.Strides[lead]-1), uint(b.Strides[lead]-1))
	})
}

// oneRun is a short cut for the commonest case: every operand has the same
// row-major layout, or no axes.
func oneRun(views *[MaxOperands]View, lead int) (axis Axis, ok bool) {
	for i := range views {
		if l := &views[i].Layout; l.NumLeaves() > 0 {
			if i != lead && !l.Equal(views[lead].Layout) {
				return axis, false
			}
			axis.Strides[i] = 1
		}
	}
	axis.Size = views[lead].Layout.Size()
	return axis, axis.Size > 1 && IsRowMajor(views[lead].Layout)
}

// IsRowMajor reports whether l is just what layout.RowMajor makes of its shape.
func IsRowMajor(l layout.Layout) bool {
	next := 1
	for i := l.NumLeaves() - 1; i >= 0; i-- {
		size, stride := l.Leaf(i)
		if stride != next {
			return false
		}
		next *= max(size, 1)
	}
	return l.Rank() == l.NumLeaves()
}

// A cursor walks the leaves of one operand's mode.
type cursor struct {
	mode         layout.Layout
	next         int
	left, stride int // of the part of the current leaf that no loop covers yet
}

// advance moves to a leaf with elements left, and reports whether there is one.
func (c *cursor) advance() bool {
	for c.left <= 1 && c.next < c.mode.NumLeaves() {
		c.left, c.stride = c.mode.Leaf(c.next)
		c.next++
	}
	return c.left > 1
}

// addMode adds loops for one mode, cut wherever any operand starts a new leaf.
func (n *Nest) addMode(views *[MaxOperands]View, lead, fromRight int) bool {
	var cursors [MaxOperands]cursor
	present := make([]int, 0, MaxOperands)
	for i := range views {
		if mode := views[i].Layout.Rank() - 1 - fromRight; mode >= 0 {
			cursors[i].mode, present = views[i].Layout.Mode(mode), append(present, i)
		}
	}
	for cursors[lead].advance() {
		axis := Axis{Size: cursors[lead].left}
		for _, i := range present {
			if cursors[i].advance() {
				axis.Size = min(axis.Size, cursors[i].left)
			}
		}
		for _, i := range present {
			c := &cursors[i]
			if c.left <= 1 {
				continue
			}
			if c.left%axis.Size != 0 {
				return false
			}
			axis.Strides[i] = c.stride
			c.left, c.stride = c.left/axis.Size, c.stride*axis.Size
		}
		n.Axes = append(n.Axes, axis)
	}
	return true
}

// reverse runs an axis from its other end.
func (n *Nest) reverse(axis int) {
	a := &n.Axes[axis]
	for i, stride := range a.Strides {
		n.Origins[i] += (a.Size - 1) * stride
		a.Strides[i] = -stride
	}
}

// merge joins each loop to the one inside it where every operand runs straight
// on, and drops loops of one step.
func (n *Nest) merge() {
	merged := n.Axes[:0]
	for _, axis := range n.Axes {
		switch last := len(merged) - 1; {
		case axis.Size == 1:
		case last >= 0 && merged[last].continuedBy(axis):
			merged[last].Size *= axis.Size
		default:
			merged = append(merged, axis)
		}
	}
	if len(merged) == 0 {
		merged = append(merged, Axis{Size: 1})
	}
	n.Axes = merged
}

func (a Axis) continuedBy(outer Axis) bool {
	for i, stride := range a.Strides {
		if outer.Strides[i] != stride*a.Size {
			return false
		}
	}
	return true
}

// Size returns the number of elements that the nest visits.
func (n *Nest) Size() int {
	size := 1
	for i := range n.Axes {
		size *= n.Axes[i].Size
	}
	return size
}

// Offsets returns where each operand is at the index-th step of the nest.
func (n Nest) Offsets(index int) [MaxOperands]int {
	offsets := n.Origins
	for i := 0; index > 0; i++ {
		axis := &n.Axes[i]
		for operand, stride := range axis.Strides {
			offsets[operand] += index % axis.Size * stride
		}
		index /= axis.Size
	}
	return offsets
}

// Offset is Offsets for one operand, at a fraction of the cost.
func (n *Nest) Offset(operand, index int) int {
	offset := n.Origins[operand]
	for i := 0; index > 0; i++ {
		axis := &n.Axes[i]
		offset += index % axis.Size * axis.Strides[operand]
		index /= axis.Size
	}
	return offset
}

// Lowest returns the lowest offset that the nest visits in an operand.
func (n *Nest) Lowest(operand int) int {
	offset := n.Origins[operand]
	for i := range n.Axes {
		offset += (n.Axes[i].Size - 1) * min(n.Axes[i].Strides[operand], 0)
	}
	return offset
}

// Highest returns the highest offset that the nest visits in an operand.
func (n *Nest) Highest(operand int) int {
	offset := n.Origins[operand]
	for i := range n.Axes {
		offset += (n.Axes[i].Size - 1) * max(n.Axes[i].Strides[operand], 0)
	}
	return offset
}

// Dense reports whether the nest walks an operand element by element, with no
// gaps.
func (n *Nest) Dense(operand int) bool {
	next := 1
	for i := range n.Axes {
		axis := &n.Axes[i]
		if axis.Size > 1 && axis.Strides[operand] != next {
			return false
		}
		next *= axis.Size
	}
	return true
}

// repeats reports whether the nest visits some of an operand's elements more than once.
func (n Nest) repeats(operand int) bool {
	return slices.ContainsFunc(n.Axes, func(a Axis) bool { return a.Strides[operand] == 0 })
}

// Crosswise finds an input whose memory runs along another axis than the
// innermost. It returns the nest with that axis second, for a traversal in
// tiles, or false if all inputs agree with the result.
func (n Nest) Crosswise() (Nest, bool) {
	operand, axis := crosswise(n.Axes)
	if axis == 0 {
		return n, false
	}
	n.Axes = slices.Concat(n.Axes[:1], n.Axes[axis:axis+1], n.Axes[1:axis], n.Axes[axis+1:])
	if n.Axes[1].Strides[operand] < 0 {
		n.reverse(1)
	}
	return n, true
}

// crosswise returns the first input whose fastest axis is not axis 0, and that axis. If
// there is none, the axis is 0.
func crosswise(axes []Axis) (operand, fastest int) {
	for operand = In; operand < MaxOperands && len(axes) > 1; operand++ {
		for i := range axes {
			if stride := abs(axes[i].Strides[operand]); stride != 0 && stride < abs(axes[fastest].Strides[operand]) {
				fastest = i
			}
		}
		if fastest != 0 {
			break
		}
	}
	return operand, fastest
}

func abs(n int) int { return max(n, -n) }

// CeilDiv returns n/d rounded up, for positive n and d.
func CeilDiv(n, d int) int { return (n-1)/d + 1 }
