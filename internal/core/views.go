package core

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/plan"
	"github.com/layouttensor/layouttensor/layout"
)

// An edit is a view in the making: its top-level modes and its origin.
type edit struct {
	modes  []layout.Layout
	origin int
}

func (t *Tensor) edit(name string, change func(*edit) error) *Tensor {
	return t.deriveView(name, func(t *Tensor) (*Tensor, error) {
		e := edit{modes: modesOf(t.view.Layout), origin: t.view.Origin}
		if err := change(&e); err != nil {
			return nil, err
		}
		l, err := e.layout()
		if err != nil {
			return nil, err
		}
		return t.viewAs(l, e.origin), nil
	})
}

func modesOf(l layout.Layout) []layout.Layout {
	modes := make([]layout.Layout, l.Rank())
	for i := range modes {
		modes[i] = l.Mode(i)
	}
	return modes
}

// layout joins the modes, and coalesces them if they are past a layout's limits.
func (e *edit) layout() (layout.Layout, error) {
	l, err := layout.Nest(e.modes...)
	switch {
	case err == nil:
		return l, nil
	case len(e.modes) > layout.MaxLeaves:
		return l, fmt.Errorf("%w: %w", fault.ErrShape, err)
	}
	e.coalesce()
	if l, err = layout.Nest(e.modes...); err != nil {
		return l, fmt.Errorf("%w: %w: call Contiguous first", fault.ErrLayout, err)
	}
	return l, nil
}

// coalesce gives each nested mode the fewest leaves.
func (e *edit) coalesce() {
	for i, mode := range e.modes {
		if mode.NumLeaves() > 1 {
			e.modes[i] = layout.Coalesce(mode)
		}
	}
}

func (e *edit) empty() bool {
	return slices.ContainsFunc(e.modes, func(mode layout.Layout) bool { return mode.Size() == 0 })
}

// editAxis is edit for a change to one axis, which may count from the end.
func (t *Tensor) editAxis(name string, axis int, change func(e *edit, axis int) error) *Tensor {
	return t.edit(name, func(e *edit) error {
		axis, err := resolveAxis(axis, len(e.modes))
		if err != nil {
			return err
		}
		return change(e, axis)
	})
}

// leaf returns the mode size:stride. The callers' sizes are not negative and
// their strides stay within a mode that exists, so it cannot fail.
func leaf(size, stride int) layout.Layout {
	l, err := layout.Strided([]int{size}, []int{stride})
	must(err)
	return l
}

// Select fixes one coordinate, and drops its axis.
func (t *Tensor) Select(axis, position int) *Tensor {
	return t.editAxis("Select", axis, func(e *edit, axis int) error {
		size := e.modes[axis].Size()
		if position < -size || position >= size {
			return fmt.Errorf("%w: position %d on axis %d, of size %d", fault.ErrIndex, position, axis, size)
		}
		if position < 0 {
			position += size
		}
		e.origin += e.modes[axis].Eval(position)
		e.modes = slices.Delete(e.modes, axis, axis+1)
		return nil
	})
}

// Flip reverses an axis.
func (t *Tensor) Flip(axis int) *Tensor {
	return t.editAxis("Flip", axis, func(e *edit, axis int) error {
		if mode := e.modes[axis]; mode.Size() > 0 {
			e.origin += mode.Eval(mode.Size() - 1)
			e.modes[axis] = reversed(mode)
		}
		return nil
	})
}

// reversed returns the leaves of l with their strides negated.
func reversed(l layout.Layout) layout.Layout {
	sizes, strides := make([]int, l.NumLeaves()), make([]int, l.NumLeaves())
	for i := range sizes {
		size, stride := l.Leaf(i)
		sizes[i], strides[i] = size, -stride
	}
	return strided(sizes, strides)
}

// Permute reorders the axes.
func (t *Tensor) Permute(axes []int) *Tensor {
	return t.edit("Permute", func(e *edit) error {
		if len(axes) != len(e.modes) {
			return fmt.Errorf("%w: %d axes given for rank %d", fault.ErrAxis, len(axes), len(e.modes))
		}
		order, err := resolveAxes(axes, len(e.modes))
		before := slices.Clone(e.modes)
		for i, axis := range order {
			e.modes[i] = before[axis]
		}
		return err
	})
}

// T swaps the last two axes. With fewer, it changes nothing, as in NumPy.
func (t *Tensor) T() *Tensor {
	return t.edit("T", func(e *edit) error {
		slices.Reverse(e.modes[max(len(e.modes)-2, 0):])
		return nil
	})
}

// BroadcastTo stretches axes of size 1, and adds leading ones, with stride 0.
func (t *Tensor) BroadcastTo(shape []int) *Tensor {
	return t.edit("BroadcastTo", func(e *edit) error {
		target, err := RowMajor(shape)
		if err != nil {
			return err
		}
		if len(shape) < len(e.modes) || !broadcastsTo(t.view.Layout, target) {
			return fmt.Errorf("%w: cannot broadcast to %s", fault.ErrShape, FormatShape(shape))
		}
		e.modes = append(make([]layout.Layout, len(shape)-len(e.modes)), e.modes...)
		for axis, size := range shape {
			if e.modes[axis].Size() != size {
				e.modes[axis] = leaf(size, 0)
			}
		}
		return nil
	})
}

// Squeeze drops an axis of size 1.
func (t *Tensor) Squeeze(axis int) *Tensor {
	return t.editAxis("Squeeze", axis, func(e *edit, axis int) error {
		if size := e.modes[axis].Size(); size != 1 {
			return fmt.Errorf("%w: axis %d has size %d, not 1", fault.ErrShape, axis, size)
		}
		e.modes = slices.Delete(e.modes, axis, axis+1)
		return nil
	})
}

// Unsqueeze inserts an axis of size 1.
func (t *Tensor) Unsqueeze(axis int) *Tensor {
	return t.edit("Unsqueeze", func(e *edit) error {
		axis, err := resolveAxis(axis, len(e.modes)+1)
		e.modes = slices.Insert(e.modes, axis, leaf(1, 0))
		return err
	})
}

// Diagonal replaces the last two axes with the positions (i, i+k).
func (t *Tensor) Diagonal(k int) *Tensor {
	return t.edit("Diagonal", func(e *edit) error {
		axis := len(e.modes) - 2
		if axis < 0 {
			return fmt.Errorf("%w: a diagonal needs at least two axes", fault.ErrShape)
		}
		rows, columns := e.modes[axis], e.modes[axis+1]
		e.modes = append(e.modes[:axis], leaf(0, 0))
		// Clamping k keeps its negative from overflowing.
		row, column := -min(max(k, -rows.Size()), 0), max(k, 0)
		length := min(rows.Size()-row, columns.Size()-column)
		if length <= 0 {
			return nil
		}
		e.origin += rows.Eval(row) + columns.Eval(column)
		down, downOK := sliceMode(rows, row, length, 1)
		across, acrossOK := sliceMode(columns, column, length, 1)
		var ok bool
		if downOK && acrossOK {
			e.modes[axis], ok = addModes(down, across)
		}
		if !ok {
			return fmt.Errorf("%w: the diagonal cuts unevenly across the parts of the modes %v and %v: call Contiguous first",
				fault.ErrLayout, rows, columns)
		}
		return nil
	})
}

// addModes returns the mode whose offsets are the sums of those of a and b, which
// have one size. It fails if their leaves share no loops.
func addModes(a, b layout.Layout) (layout.Layout, bool) {
	a, errA := layout.Nest(a)
	b, errB := layout.Nest(b)
	must(cmp.Or(errA, errB)) // both are flat, so they may nest
	nest, ok := plan.Loops(&[plan.MaxOperands]plan.View{
		plan.Out: {Layout: layout.RowMajor(a.Size())}, plan.In: {Layout: a}, plan.In + 1: {Layout: b},
	}, plan.Out, nil)
	var leaves []layout.Layout
	for _, axis := range nest.Axes {
		leaves = append(leaves, leaf(axis.Size, axis.Strides[plan.In]+axis.Strides[plan.In+1]))
	}
	sum, err := layout.Nest(leaves...)
	return sum, ok && err == nil
}
