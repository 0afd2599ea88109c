package ops

import (
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/tensor"
)

// Sum adds up the given axes and drops them. With no axes it adds up everything.
// Integers wrap. Floats are added in a tree, so a long axis does not drift.
// Partial sums have at least float32's range: whether one that exceeds it gives
// Inf depends on the device. a may have up to 2^46 elements.
func Sum[T tensor.Number](a *tensor.Tensor[T], axes ...int) *tensor.Tensor[T] {
	return typed[T](core.Sum("Sum", untyped(a), axes, false))
}

// Mean averages the given axes and drops them. With no axes it averages
// everything. It adds as [Sum] does. The mean of no elements is NaN.
func Mean[T tensor.Float](a *tensor.Tensor[T], axes ...int) *tensor.Tensor[T] {
	return typed[T](core.Sum("Mean", untyped(a), axes, true))
}
