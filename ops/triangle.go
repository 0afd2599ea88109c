package ops

import (
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/tensor"
)

// Tril returns a with zeros above the k-th diagonal of its last two axes. The main
// diagonal is k = 0, and a positive k lies above it. a needs at least two axes.
func Tril[T tensor.Element](a *tensor.Tensor[T], k int) *tensor.Tensor[T] {
	return typed[T](core.Triangle("Tril", untyped(a), k, false))
}

// Triu returns a with zeros below the k-th diagonal, counted as in [Tril].
func Triu[T tensor.Element](a *tensor.Tensor[T], k int) *tensor.Tensor[T] {
	return typed[T](core.Triangle("Triu", untyped(a), k, true))
}
