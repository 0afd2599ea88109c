package ops

import (
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/prim/join"
	"github.com/layouttensor/layouttensor/tensor"
)

// Concat joins one or more tensors along an axis. Their shapes must agree on all
// the other axes.
func Concat[T tensor.Element](axis int, ts ...*tensor.Tensor[T]) *tensor.Tensor[T] {
	return restored[T](concat(axis, eachErased(ts)))
}

func concat(axis int, parts []*core.Handle) *core.Handle {
	return core.Recall("Concat", []int{axis}, func() *core.Tensor { return join.Join("Concat", core.Untyped(parts), axis, false) }, parts...)
}

// Stack joins one or more tensors of one shape along a new axis, which has the
// given place in the result.
func Stack[T tensor.Element](axis int, ts ...*tensor.Tensor[T]) *tensor.Tensor[T] {
	return typed[T](join.Join("Stack", core.Untyped(eachErased(ts)), axis, true))
}

func eachErased[T tensor.Element](ts []*tensor.Tensor[T]) []*core.Handle {
	parts := make([]*core.Handle, len(ts))
	for i, t := range ts {
		parts[i] = erased(t)
	}
	return parts
}
