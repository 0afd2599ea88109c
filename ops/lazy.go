package ops

import (
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/tensor"
)

// Lazy returns a view of a that is marked as lazy, which lets ops be fused.
// An elementwise op with a lazy operand (casts, [Where], [Map] and triangles
// too) runs nothing, and gives a lazy expression. [Eval], [Assign], a reduction
// or a read then runs the whole expression in one pass over memory, with the
// values that the ops would give one by one.
//
// An expression reads its inputs each time it runs, so they must not be released
// before. It cannot be written to. A view of Lazy(a) is Lazy of the view, while a view
// of an expression computes its own elements, and any other op evaluates it first.
// Only [MatMul] and [MatMulAs] may leave a lazy [Cast] to their own kernel, which may
// then add in another order.
//
// On a GPU, every op in an expression runs for each element of the result. So a costly
// one on a small tensor that is then broadcast is better left eager.
//
// One pass takes up to 8 tensors, 16 scalars, 2 triangles, and 64 ops and operands in
// all. A larger expression runs in several. One that grows in a loop has its older part
// computed early, past 4096 ops or when its inputs hold too much memory. It gives
// [tensor.ErrStale] if an input of that part is shared with a slice, or written later.
func Lazy[T tensor.Element](a *tensor.Tensor[T]) *tensor.Tensor[T] {
	return typed[T](core.Lazy(untyped(a)))
}

// Eval runs a lazy expression, and returns its value. For any other tensor it returns
// a view without the mark of [Lazy].
func Eval[T tensor.Element](a *tensor.Tensor[T]) *tensor.Tensor[T] {
	return restored[T](core.EvalOf(erased(a)))
}
