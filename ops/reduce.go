package ops

import (
	"github.com/layouttensor/layouttensor/internal/composite"
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/tensor"
)

// Sum adds up the given axes and drops them. With no axes it adds up everything.
// Integers of 64 bits wrap. Narrower ones give the true sum or [tensor.ErrOverflow]:
// see [SumAs]. Floats are added in a tree, so a long axis does not drift.
// Finite terms give Inf only if their sum overflows, whatever its parts do.
// a may have up to 2^46 elements.
func Sum[T tensor.Number](a *tensor.Tensor[T], axes ...int) *tensor.Tensor[T] {
	return restored[T](core.TotalOf("Sum", op.Sum, erased(a), dtype.Of[T](), axes))
}

// SumAs is [Sum] in the type U, with no copy of a: SumAs[int64] counts the true elements
// of a mask, or adds up bytes. Floats, and elements for a float U, are converted as by
// [Cast]. Integers give their true sum or [tensor.ErrOverflow], unless U has 64 bits.
func SumAs[U tensor.Number, T tensor.Element](a *tensor.Tensor[T], axes ...int) *tensor.Tensor[U] {
	return typed[U](core.Total("SumAs", op.Sum, untyped(a), dtype.Of[U](), axes))
}

// Mean averages the given axes and drops them. With no axes it averages
// everything. It adds as [Sum] does. The mean of no elements is NaN.
func Mean[T tensor.Float](a *tensor.Tensor[T], axes ...int) *tensor.Tensor[T] {
	return restored[T](core.ReduceOf("Mean", op.Mean, erased(a), axes))
}

// Prod multiplies over the given axes, or over all. The product of no elements is 1.
// Integers overflow as in [Sum]. A product of floats overflows or underflows only if the whole does.
func Prod[T tensor.Number](a *tensor.Tensor[T], axes ...int) *tensor.Tensor[T] {
	return restored[T](core.TotalOf("Prod", op.Prod, erased(a), dtype.Of[T](), axes))
}

// Min returns the least element over the given axes, or over all. It is NaN if any
// element is, and an error if there are none.
func Min[T tensor.Number](a *tensor.Tensor[T], axes ...int) *tensor.Tensor[T] {
	return restored[T](core.ReduceOf("Min", op.Min, erased(a), axes))
}

// Max returns the greatest element, as [Min] returns the least.
func Max[T tensor.Number](a *tensor.Tensor[T], axes ...int) *tensor.Tensor[T] {
	return restored[T](core.ReduceOf("Max", op.Max, erased(a), axes))
}

// Var returns the variance over the given axes, or over all. It divides by n, as
// NumPy does, and stays accurate where the mean is far larger than the spread. The
// variance of no elements is NaN. That of finite elements is Inf only if it overflows.
func Var[T tensor.Float](a *tensor.Tensor[T], axes ...int) *tensor.Tensor[T] {
	return restored[T](core.ReduceOf("Var", op.Var, erased(a), axes))
}

// Std returns the square root of [Var], also where that overflows or underflows.
// gonum's stat.StdDev divides by n-1 instead.
func Std[T tensor.Float](a *tensor.Tensor[T], axes ...int) *tensor.Tensor[T] {
	return restored[T](core.ReduceOf("Std", op.Std, erased(a), axes))
}

// LogSumExp returns log(sum(exp(a))) over the given axes, or over all. It subtracts the maximum
// first, so nothing overflows. It is NaN if any element is, and else +Inf if any is. No elements,
// or only -Inf, give -Inf.
func LogSumExp[T tensor.Float](a *tensor.Tensor[T], axes ...int) *tensor.Tensor[T] {
	return typed[T](composite.LogSumExp(untyped(a), axes))
}

// NaNSum is the [Sum] of the elements that are not NaN, and 0 if there are none.
func NaNSum[T tensor.Float](a *tensor.Tensor[T], axes ...int) *tensor.Tensor[T] {
	return typed[T](composite.NaNSum(untyped(a), axes))
}

// NaNMean is [NaNSum] over the count of the elements that are not NaN, and NaN if there are none.
func NaNMean[T tensor.Float](a *tensor.Tensor[T], axes ...int) *tensor.Tensor[T] {
	return typed[T](composite.NaNMean(untyped(a), axes))
}

// NaNMin is the [Min] of the elements that are not NaN. It is NaN if all are, and an error if
// there are no elements.
func NaNMin[T tensor.Float](a *tensor.Tensor[T], axes ...int) *tensor.Tensor[T] {
	return typed[T](composite.NaNMin(untyped(a), axes))
}

// NaNMax is [NaNMin] for the greatest element.
func NaNMax[T tensor.Float](a *tensor.Tensor[T], axes ...int) *tensor.Tensor[T] {
	return typed[T](composite.NaNMax(untyped(a), axes))
}

// ArgMin returns the position on an axis of the first NaN, or else of the first
// least element. An empty axis is an error. For a position in the whole tensor,
// pass a.Reshape(-1).
func ArgMin[T tensor.Number](a *tensor.Tensor[T], axis int) *tensor.Tensor[int64] {
	return restored[int64](core.ReduceOf("ArgMin", op.ArgMin, erased(a), []int{axis}))
}

// ArgMax is [ArgMin] for the greatest element.
func ArgMax[T tensor.Number](a *tensor.Tensor[T], axis int) *tensor.Tensor[int64] {
	return restored[int64](core.ReduceOf("ArgMax", op.ArgMax, erased(a), []int{axis}))
}

// Any reports whether some element is true, over the given axes or over all. It is
// false for no elements.
func Any(a *tensor.Tensor[bool], axes ...int) *tensor.Tensor[bool] {
	return restored[bool](core.ReduceOf("Any", op.Max, erased(a), axes))
}

// All reports whether every element is true, over the given axes or over all. It is
// true for no elements.
func All(a *tensor.Tensor[bool], axes ...int) *tensor.Tensor[bool] {
	return restored[bool](core.ReduceOf("All", op.Min, erased(a), axes))
}
