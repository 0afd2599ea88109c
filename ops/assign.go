package ops

import (
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/tensor"
)

// Assign writes a into dst, broadcasting it. dst may be any view, and may overlap
// a: the result is as if a had been copied first. A dst that maps two coordinates
// to one element is refused.
func Assign[T tensor.Element](dst, a *tensor.Tensor[T]) error {
	return core.Assign(untyped(dst), untyped(a))
}
