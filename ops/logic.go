package ops

import (
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/tensor"
)

func predicate(name string, code op.Code, a, b *core.Tensor) *tensor.Tensor[bool] {
	return typed[bool](core.Apply(core.Formula{Name: name, Op: code, Kind: dtype.Bool}, a, b))
}

// Equal returns a == b. NaN equals nothing, itself included.
func Equal[T tensor.Element](a, b *tensor.Tensor[T]) *tensor.Tensor[bool] {
	return predicate("Equal", op.Equal, untyped(a), untyped(b))
}

// NotEqual returns a != b, which is true where either is NaN.
func NotEqual[T tensor.Element](a, b *tensor.Tensor[T]) *tensor.Tensor[bool] {
	return predicate("NotEqual", op.NotEqual, untyped(a), untyped(b))
}

// Less returns a < b. Like the other orderings, it is false where either is NaN.
func Less[T tensor.Number](a, b *tensor.Tensor[T]) *tensor.Tensor[bool] {
	return predicate("Less", op.Less, untyped(a), untyped(b))
}

// LessEqual returns a <= b.
func LessEqual[T tensor.Number](a, b *tensor.Tensor[T]) *tensor.Tensor[bool] {
	return predicate("LessEqual", op.LessEqual, untyped(a), untyped(b))
}

// Greater returns a > b.
func Greater[T tensor.Number](a, b *tensor.Tensor[T]) *tensor.Tensor[bool] {
	return predicate("Greater", op.Greater, untyped(a), untyped(b))
}

// GreaterEqual returns a >= b.
func GreaterEqual[T tensor.Number](a, b *tensor.Tensor[T]) *tensor.Tensor[bool] {
	return predicate("GreaterEqual", op.GreaterEqual, untyped(a), untyped(b))
}

// And returns a && b.
func And(a, b *tensor.Tensor[bool]) *tensor.Tensor[bool] {
	return predicate("And", op.Minimum, untyped(a), untyped(b))
}

// Or returns a || b.
func Or(a, b *tensor.Tensor[bool]) *tensor.Tensor[bool] {
	return predicate("Or", op.Maximum, untyped(a), untyped(b))
}

// Xor returns a != b.
func Xor(a, b *tensor.Tensor[bool]) *tensor.Tensor[bool] {
	return predicate("Xor", op.NotEqual, untyped(a), untyped(b))
}

// Not returns !a.
func Not(a *tensor.Tensor[bool]) *tensor.Tensor[bool] {
	return predicate("Not", op.Equal, untyped(a), core.Scalar(false))
}

// Where returns a where cond is true, and b elsewhere. All three broadcast.
func Where[T tensor.Element](cond *tensor.Tensor[bool], a, b *tensor.Tensor[T]) *tensor.Tensor[T] {
	return restored[T](core.ApplyTo(core.Formula{Name: "Where", Op: op.Where, Kind: dtype.Of[T]()}, erased(cond), erased(a), erased(b)))
}

// AllClose reports whether |a - b| <= atol + rtol*|b| everywhere, computed in T as in
// NumPy. An infinity is close only to itself, and NaN to nothing.
func AllClose[T tensor.Float](a, b *tensor.Tensor[T], rtol, atol float64) (bool, error) {
	return core.AllClose(untyped(a), untyped(b), dtype.Of[T](), rtol, atol)
}
