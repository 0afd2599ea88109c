package ops

import (
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/prim/pad"
	"github.com/layouttensor/layouttensor/tensor"
)

// Roll moves the elements of a by shift positions along an axis. Those that leave at one end come
// back at the other. A positive shift moves them to higher positions, and it may exceed the size.
func Roll[T tensor.Element](a *tensor.Tensor[T], shift, axis int) *tensor.Tensor[T] {
	return restored[T](roll(erased(a), shift, axis))
}

func roll(a *core.Handle, shift, axis int) *core.Handle {
	return core.Recall("Roll", []int{shift, axis}, func() *core.Tensor { return pad.Roll(a.Untyped(), shift, axis) }, a)
}

// Repeat has each position of an axis n times in a row, as NumPy's repeat does: [1 2] becomes
// [1 1 2 2]. n may be 0.
func Repeat[T tensor.Element](a *tensor.Tensor[T], n, axis int) *tensor.Tensor[T] {
	return typed[T](pad.Repeat(untyped(a), n, axis))
}

// Pad surrounds a with the value v. The widths come in pairs, before and after, for each axis from
// the first. Axes without a pair keep their size. A negative width is a [tensor.ErrShape].
func Pad[T tensor.Element](a *tensor.Tensor[T], v T, widths ...int) *tensor.Tensor[T] {
	return typed[T](pad.Pad("Pad", loop.Fill, widths, untyped(a), core.Scalar(v)))
}

// PadEdge is [Pad] with the first and last element of each axis: [1 2 3] by 2 and 2 becomes
// [1 1 1 2 3 3 3]. To widen an empty axis is a [tensor.ErrShape].
func PadEdge[T tensor.Element](a *tensor.Tensor[T], widths ...int) *tensor.Tensor[T] {
	return typed[T](pad.Pad("PadEdge", loop.Clamp, widths, untyped(a)))
}

// PadReflect is [PadEdge] with the mirror image of each axis, which does not repeat the end: [1 2 3]
// by 2 and 2 becomes [3 2 1 2 3 2 1]. A width may exceed the size.
func PadReflect[T tensor.Element](a *tensor.Tensor[T], widths ...int) *tensor.Tensor[T] {
	return typed[T](pad.Pad("PadReflect", loop.Reflect, widths, untyped(a)))
}

// PadWrap is [PadEdge] with the other end of each axis: [1 2 3] by 2 and 2 becomes
// [2 3 1 2 3 1 2]. A width may exceed the size.
func PadWrap[T tensor.Element](a *tensor.Tensor[T], widths ...int) *tensor.Tensor[T] {
	return typed[T](pad.Pad("PadWrap", loop.Wrap, widths, untyped(a)))
}
