package nn

import (
	"math"

	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/prim/attention"
	"github.com/layouttensor/layouttensor/tensor"
)

// AttentionOptions are those of [Attention]. With the zero value, each query attends to every key.
type AttentionOptions struct {
	// Causal hides later keys. It is aligned at the end, so that the last query sees every key.
	Causal bool
	// Scale multiplies the scores. 0 means 1/sqrt(width), and any other has a size from 1e-30 to 1e30.
	Scale float64
	// Mask is true where a query may attend to a key, and nil for no mask. It broadcasts to
	// (…, heads, queries, keys). With Causal, a key must pass both.
	Mask *tensor.Tensor[bool]
}

// Attention returns softmax(q kᵀ × scale) v. It never stores the scores, so its memory grows with the
// length and not with its square.
//
// q is (…, heads, queries, width), k is (…, heads, keys, width) and v is (…, heads, keys, value width).
// The result is (…, heads, queries, value width). The axes before the heads broadcast, and the widths
// are at most 256. k and v may have fewer heads, which divide q's: each then serves a run of adjacent heads
// of q. Views, such as the filled part of a cache, are read in place.
//
// A query with no key, or only scores of -Inf, gives 0. Hidden keys and values have no effect, even if they are NaN or
// infinite. A visible infinite value gives that infinity in its column, however small its weight, and NaN comes from
// a NaN or from both signs. Finite values give a finite result, even if their sum would overflow. On a GPU, the half
// types round the weights to their own type, for the tensor cores.
func Attention[T tensor.Float](q, k, v *tensor.Tensor[T], o AttentionOptions) *tensor.Tensor[T] {
	return restored[T](attend(erased(q), erased(k), erased(v), o))
}

func attend(q, k, v *core.Handle, o AttentionOptions) *core.Handle {
	inputs, scale := []*core.Handle{q, k, v, erased(o.Mask)}, math.Float64bits(o.Scale)
	if o.Mask == nil {
		inputs = inputs[:3]
	}
	return core.Recall("Attention", []int{ints.OneIf(o.Causal), int(uint32(scale)), int(scale >> 32)}, func() *core.Tensor {
		var mask *core.Tensor
		if o.Mask != nil {
			mask = erased(o.Mask).Untyped()
		}
		return attention.Attention(q.Untyped(), k.Untyped(), v.Untyped(), mask, o.Causal, o.Scale)
	}, inputs...)
}
