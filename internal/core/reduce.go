package core

import (
	"fmt"
	"math"
	"slices"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/plan"
	"github.com/layouttensor/layouttensor/layout"
)

// maxReduction keeps a reduction's launches countable. Only a broadcast view can
// be larger.
const maxReduction = 1 << 46

// Sum adds up the given axes, or all if there are none. With mean, it divides by
// the number of terms.
func Sum(name string, t *Tensor, axes []int, mean bool) *Tensor {
	return t.derive(name, func() (*Tensor, error) { return sum(name, t, axes, mean) })
}

func sum(name string, t *Tensor, axes []int, mean bool) (*Tensor, error) {
	if t.view.Layout.Size() > maxReduction {
		return nil, fmt.Errorf("%w: a reduction takes at most 2^46 elements", fault.ErrShape)
	}
	aligned := t.view.Layout.Shape()
	axes, err := resolveAxes(axes, len(aligned))
	if err != nil {
		return nil, err
	}
	var kept []int
	terms := 1
	for axis, size := range aligned {
		if len(axes) > 0 && !slices.Contains(axes, axis) {
			kept = append(kept, size)
			continue
		}
		terms *= size
		aligned[axis] = 1
	}
	out, err := Allocate(t.storage.device, t.kind, layout.RowMajor(kept...))
	if err != nil {
		return nil, err
	}
	out.portable = t.portable
	divisor := 1
	if mean {
		divisor = terms
	}
	switch {
	case out.view.Layout.Size() == 0:
		return out, nil
	case divisor == 0:
		return out, out.fill(name, dtype.FromFloat64(t.kind, math.NaN()))
	case terms == 0:
		return out, out.fill(name, dtype.Value{})
	}
	// The result is flat, so it shares loops with any input.
	nest, _ := plan.Loops(&[plan.MaxOperands]plan.View{plan.Out: {Layout: layout.RowMajor(aligned...)}, plan.In: t.view}, plan.In, nil)
	return out, t.storage.backend().Reduce(&backend.Reduction{
		Name: name, Fold: nest.Fold(), Kind: t.kind, Out: out.storage.buffer, In: t.storage.buffer, Divisor: divisor,
	})
}
