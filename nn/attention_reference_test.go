package nn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/layout"
	"github.com/layouttensor/layouttensor/nn"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// naiveAttention is the definition, for operands of four axes. It also gives the weighted sums of the values' sizes.
func naiveAttention[T tensor.Float](t *testing.T, q, k, v *tensor.Tensor[T], o nn.AttentionOptions) (results, sizes []float64) {
	batch, heads, queries, width := max(q.Dim(0), k.Dim(0)), q.Dim(1), q.Dim(2), q.Dim(3)
	shared, keys, valueWidth := k.Dim(1), k.Dim(2), v.Dim(3)
	whole := func(a *tensor.Tensor[T]) []float64 {
		return wide(t, a.BroadcastTo(batch, a.Dim(1), a.Dim(2), a.Dim(3)))
	}
	qs, ks, vs := whole(q), whole(k), whole(v)
	var mask []bool
	if o.Mask != nil {
		mask = devicetest.Elements(t, o.Mask.BroadcastTo(batch, heads, queries, keys))
	}
	if o.Scale == 0 {
		o.Scale = 1 / math.Sqrt(float64(max(width, 1)))
	}
	for row := range batch * heads * queries {
		var seen []int
		var scores []float64
		for key := range keys {
			if (!o.Causal || keys-key >= queries-row%queries) && (mask == nil || mask[row*keys+key]) {
				at := row/queries/(heads/shared)*keys + key
				seen, scores = append(seen, at), append(scores, o.Scale*floats.Dot(qs[row*width:][:width], ks[at*width:][:width]))
			}
		}
		sums, bounds, peak, total := make([]float64, valueWidth), make([]float64, valueWidth), slices.Max(append(scores, math.Inf(-1))), 0.0
		for _, score := range scores {
			total += math.Exp(score - peak)
		}
		for i, at := range seen {
			weight := math.Exp(scores[i]-peak) / total
			for column, value := range vs[at*valueWidth:][:valueWidth] {
				if math.IsInf(value, 0) && weight == 0 { // which is only rounded to 0
					sums[column] += value
					continue
				}
				sums[column] += weight * value
				bounds[column] += weight * math.Abs(value)
			}
		}
		results, sizes = append(results, sums...), append(sizes, bounds...)
	}
	return results, sizes
}

// expectAttention allows one rounding of each weight and of the result, and some of the scores in float32 or wider.
func expectAttention[T tensor.Float](t *testing.T, q, k, v *tensor.Tensor[T], o nn.AttentionOptions, rounding float64) {
	t.Helper()
	out := nn.Attention(q, k, v, o)
	got := wide(t, out)
	require.Equal(t, []int{max(q.Dim(0), k.Dim(0)), q.Dim(1), q.Dim(2), v.Dim(3)}, out.Shape())
	want, sizes := naiveAttention(t, q, k, v, o)
	for i, x := range want {
		if math.IsNaN(x) != math.IsNaN(got[i]) || math.IsInf(x, 0) && x != got[i] || math.Abs(x-got[i]) > (2*rounding+128*min(rounding, 0x1p-24))*sizes[i] {
			t.Fatalf("row %d, column %d of %v is %v, and should be %v", i/v.Dim(3), i%v.Dim(3), out.Shape(), got[i], x)
		}
	}
}

// A form is a way for an operand to lie in memory.
type form int

const (
	dense form = iota
	// cached is a part of a larger tensor, which is NaN elsewhere, and shifted is one that is not aligned.
	cached
	shifted
	// byToken is (batch, length, heads, width), and byColumn is (batch, heads, width, length).
	byToken
	byColumn
	flipped
	nested
	lazy
	// oneBatch is broadcast along the batch.
	oneBatch
	forms
)

// An attentionCase has the sizes of the operands. shared is the heads of k and v.
type attentionCase struct {
	batch, heads, shared, queries, keys, width, valueWidth int

	causal bool
	scale  float64
	// mask is its shape, or nil.
	mask          []int
	qForm, kvForm form
}

func drawn[T tensor.Float](t *testing.T, dev *device.Device, r *rand.Rand, f form, b, h, n, w int) *tensor.Tensor[T] {
	draw := func(shape ...int) *tensor.Tensor[T] {
		values := make([]float64, shape[0]*shape[1]*shape[2]*shape[3])
		for i := range values {
			values[i] = r.NormFloat64()
		}
		return ops.Cast[T](tensor.FromSlice(dev, values, shape...))
	}
	switch f {
	case cached, shifted:
		skip := int(f - cached)
		part := tensor.Full(dev, tensor.Const[T](math.NaN()), b, h, n+9, w+8).Narrow(2, 1, 1+n).Narrow(3, skip, skip+w)
		require.NoError(t, ops.Assign(part, draw(b, h, n, w)))
		return part
	case byToken:
		return draw(b, n, h, w).Permute(0, 2, 1, 3)
	case byColumn:
		return draw(b, h, w, n).Permute(0, 1, 3, 2)
	case flipped:
		return draw(b, h, n, w).Flip(1).Flip(2).Flip(3)
	case nested:
		if n%2 == 0 {
			l, err := layout.Parse(fmt.Sprintf("(%d,%d,(2,%d),%d):(%d,%d,(%d,%d),1)", b, h, n/2, w, h*n*w, n*w, n/2*w, w))
			require.NoError(t, err)
			tangled := tensor.New[T](dev, l)
			require.NoError(t, ops.Assign(tangled, draw(b, h, n, w)))
			return tangled
		}
	case lazy:
		return ops.Neg(ops.Lazy(draw(b, h, n, w)))
	case oneBatch:
		b = 1
	}
	return draw(b, h, n, w)
}

func operandsOf[T tensor.Float](t *testing.T, dev *device.Device, c attentionCase) (q, k, v *tensor.Tensor[T], o nn.AttentionOptions) {
	r := rand.New(rand.NewPCG(uint64(c.queries), uint64(c.keys)))
	o = nn.AttentionOptions{Causal: c.causal, Scale: c.scale}
	if c.mask != nil {
		size := 1
		for _, n := range c.mask {
			size *= n
		}
		mask := make([]bool, size)
		for i := range mask {
			mask[i] = r.IntN(4) > 0
		}
		o.Mask = tensor.FromSlice(dev, mask, c.mask...)
	}
	q = drawn[T](t, dev, r, c.qForm, c.batch, c.heads, c.queries, c.width)
	k = drawn[T](t, dev, r, c.kvForm, c.batch, c.shared, c.keys, c.width)
	return q, k, drawn[T](t, dev, r, c.kvForm, c.batch, c.shared, c.keys, c.valueWidth), o
}
