package core

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/layout"
)

// Range selects positions on an axis. The zero value selects all of them.
type Range struct {
	Start, Stop, Step int
	HasStop, HasStep  bool
}

// resolve returns the first position, the count and the step on an axis.
func (r Range) resolve(axis, size int) (start, count, step int, err error) {
	bounds, step := [2]int{r.Start, size}, 1
	if r.HasStop {
		bounds[1] = r.Stop
	}
	if r.HasStep {
		step = r.Step
	}
	for i, bound := range bounds {
		if bound < -size || bound > size {
			return 0, 0, 0, fmt.Errorf("%w: bound %d on axis %d, of size %d", fault.ErrIndex, bound, axis, size)
		}
		if bound < 0 {
			bounds[i] += size
		}
	}
	switch start, stop := bounds[0], bounds[1]; {
	case step <= 0:
		return 0, 0, 0, fmt.Errorf("%w: step %d on axis %d is not positive (Flip reverses an axis)", fault.ErrIndex, step, axis)
	case start > stop:
		return 0, 0, 0, fmt.Errorf("%w: start %d is after stop %d on axis %d", fault.ErrIndex, start, stop, axis)
	case stop-start <= step:
		return start, min(stop-start, 1), 1, nil
	default:
		return start, (stop-start-1)/step + 1, step, nil
	}
}

// Slice narrows the leading axes.
func (t *Tensor) Slice(ranges []Range) *Tensor {
	return t.edit("Slice", func(e *edit) error {
		if len(ranges) > len(e.modes) {
			return fmt.Errorf("%w: %d ranges for %d axes", fault.ErrAxis, len(ranges), len(e.modes))
		}
		for axis, r := range ranges {
			mode := e.modes[axis]
			start, count, step, err := r.resolve(axis, mode.Size())
			if err != nil {
				return err
			}
			if count == mode.Size() {
				continue
			}
			if count > 0 {
				e.origin += mode.Eval(start)
			}
			var ok bool
			if e.modes[axis], ok = sliceMode(mode, start, count, step); !ok {
				return fmt.Errorf("%w: the range cuts unevenly across the parts of the nested mode %v: call Contiguous first", fault.ErrLayout, mode)
			}
		}
		return nil
	})
}

// sliceMode returns the layout of count positions of a mode, relative to the
// first. It works leaf by leaf, as long as the positions do not carry unevenly
// from one leaf into the next.
func sliceMode(mode layout.Layout, start, count, step int) (layout.Layout, bool) {
	var sizes, strides []int
	for i := 0; i < mode.NumLeaves(); i++ {
		size, stride := mode.Leaf(i)
		// Leaves that run straight on count as one.
		for ; i+1 < mode.NumLeaves(); i++ {
			nextSize, nextStride := mode.Leaf(i + 1)
			if nextStride != size*stride {
				break
			}
			size *= nextSize
		}
		switch at := start % size; {
		case at+(count-1)*step < size:
			l, err := layout.Strided(append(sizes, count), append(strides, stride*step))
			return l, err == nil
		case step%size == 0:
			step /= size
		case size%step == 0 && at < step && count%(size/step) == 0:
			sizes, strides = append(sizes, size/step), append(strides, stride*step)
			count, step = count/(size/step), 1
		default:
			return layout.Layout{}, false
		}
		start /= size
	}
	return layout.Layout{}, false
}
