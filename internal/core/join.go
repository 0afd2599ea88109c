package core

import (
	"fmt"
	"math"
	"slices"

	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/layout"
)

// Join copies tensors one after another along an axis, which with stack is a new
// one. There may be thousands, so an error lists only the first few.
func Join(name string, parts []*Tensor, axis int, stack bool) *Tensor {
	for _, part := range parts {
		if err := Check(name, part); err != nil {
			return Failed(err)
		}
	}
	out, err := join(name, parts, axis, stack)
	return finish(name, out, err, parts[:min(len(parts), 3)]...)
}

func join(name string, parts []*Tensor, axis int, stack bool) (*Tensor, error) {
	if len(parts) == 0 {
		return nil, fmt.Errorf("%w: there are no tensors to join", fault.ErrShape)
	}
	l, axis, err := joinedLayout(parts, axis, stack)
	if err != nil {
		return nil, err
	}
	dev, portable, err := commonDevice(parts)
	if err != nil {
		return nil, err
	}
	out, err := Allocate(dev, parts[0].kind, l)
	if err != nil {
		return nil, err
	}
	out.portable = portable
	ranges := make([]Range, axis+1)
	for i, part := range parts {
		var place *Tensor
		if stack {
			place = out.Select(axis, i)
		} else {
			start := ranges[axis].Stop
			ranges[axis] = Range{Start: start, Stop: start + part.view.Layout.Mode(axis).Size(), HasStop: true}
			place = out.Slice(ranges)
		}
		if err := assignAs(name, place, part); err != nil {
			return out, causeOf(err)
		}
	}
	return out, nil
}

// joinedLayout returns the layout of the result, and the axis resolved in it.
func joinedLayout(parts []*Tensor, axis int, stack bool) (layout.Layout, int, error) {
	first := parts[0].view.Layout.Shape()
	rank := len(first)
	if stack {
		rank++
	}
	axis, err := resolveAxis(axis, rank)
	if err != nil {
		return layout.Layout{}, 0, err
	}
	shape, total := slices.Clone(first), 0
	if stack {
		shape = slices.Insert(shape, axis, 1)
	}
	for i, part := range parts {
		own := part.view.Layout.Shape()
		want := first
		if !stack && len(own) == rank {
			shape[axis], want = own[axis], shape
		}
		if !slices.Equal(own, want) {
			return layout.Layout{}, 0, fmt.Errorf("%w: tensor %d is %s and tensor 0 is %s, which do not join on axis %d",
				fault.ErrShape, i, FormatShape(own), FormatShape(first), axis)
		}
		if shape[axis] > math.MaxInt-total {
			return layout.Layout{}, 0, fmt.Errorf("%w: the sizes on axis %d overflow int", fault.ErrShape, axis)
		}
		total += shape[axis]
	}
	shape[axis] = total
	l, err := RowMajor(shape)
	return l, axis, err
}
