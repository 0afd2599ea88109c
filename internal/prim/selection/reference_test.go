package selection_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/prim/index"
	"github.com/layouttensor/layouttensor/internal/prim/selection"
	"github.com/layouttensor/layouttensor/internal/prim/sorting"
	"github.com/layouttensor/layouttensor/layout"
)

var ordering = selection.Ordering{TakeAlong: index.TakeAlong, SortDescending: func(name string, t *core.Tensor, axis int) (_, _ *core.Tensor) {
	return sorting.Sort(name, t, axis, sorting.Values|sorting.Indices|sorting.Descending)
}}

// A pattern gives the bits of element i of a line of n.
type pattern struct {
	name string
	bits func(r *rand.Rand, kind dtype.Kind, i, n int) uint64
}

func bitsOf(kind dtype.Kind, x float64) uint64 { return dtype.Bits(kind, dtype.FromFloat64(kind, x)) }

var patterns = []pattern{
	{"normal", func(r *rand.Rand, kind dtype.Kind, _, _ int) uint64 { return bitsOf(kind, 40*r.NormFloat64()) }},
	{"any bits", func(r *rand.Rand, _ dtype.Kind, _, _ int) uint64 { return r.Uint64() }},
	{"rising", func(_ *rand.Rand, kind dtype.Kind, i, _ int) uint64 {
		return bitsOf(kind, 1) + uint64(i%(1<<min(8*kind.Size()-2, 30)))
	}},
	{"falling", func(_ *rand.Rand, kind dtype.Kind, i, n int) uint64 { return bitsOf(kind, float64(n/3-i)) }},
	{"constant", func(_ *rand.Rand, kind dtype.Kind, _, _ int) uint64 { return bitsOf(kind, -7) }},
	{"two halves", func(_ *rand.Rand, kind dtype.Kind, i, _ int) uint64 { return bitsOf(kind, float64(i%2*100)) }},
	{"extremes", func(r *rand.Rand, kind dtype.Kind, _, _ int) uint64 {
		return bitsOf(kind, []float64{math.Inf(-1), -1, math.Copysign(0, -1), 0, 0, math.Inf(1)}[r.IntN(6)])
	}},
	{"one NaN", func(r *rand.Rand, kind dtype.Kind, i, n int) uint64 {
		if i == n*5/7 {
			return math.MaxUint64
		}
		return bitsOf(kind, 100*r.Float64())
	}},
}

// draw returns rows of a pattern. They start one element past an aligned address.
func (p pattern) draw(dev *device.Device, kind dtype.Kind, rows, n int) *core.Tensor {
	r, data := rand.New(rand.NewPCG(uint64(rows), uint64(n))), make([]byte, kind.Size())
	for i := range rows * n {
		value := dtype.FromBits(kind, p.bits(r, kind, i%n, n))
		data = append(data, value[:kind.Size()]...)
	}
	return core.FromBytes("draw", (*backend.Device)(dev), kind, layout.RowMajor(1+rows*n), data).ViewAs(layout.RowMajor(rows, n), 1)
}

// bitsIn returns the lines along an axis, one after another.
func bitsIn(t *testing.T, a *core.Tensor, axis int) []uint64 {
	require.NoError(t, a.Err())
	if axis >= 0 {
		var order []int
		for i := range a.Shape() {
			order = append(order, i)
		}
		a = a.Permute(append(slices.Delete(order, axis, axis+1), axis))
	}
	memory, err := a.ToHost("bitsIn")
	require.NoError(t, err)
	bits := make([]uint64, len(memory)/a.Kind().Size())
	for i := range bits {
		bits[i] = dtype.Bits(a.Kind(), dtype.First(a.Kind(), memory[i*a.Kind().Size():]))
	}
	return bits
}

// An element is one of the reference's. Only integers of eight bytes need their bits to compare.
type element struct {
	value       float64
	bits, index uint64
}

// A reference has the stable descending sort of each line of a tensor.
type reference struct {
	a     *core.Tensor
	axis  int
	name  string
	lines [][]element
}

func newReference(t *testing.T, name string, a *core.Tensor, axis int) *reference {
	kind := a.Kind()
	ref := &reference{a: a, axis: axis, name: fmt.Sprintf("%s %v %v, axis %d", name, kind, a.Shape(), axis)}
	for bits := range slices.Chunk(bitsIn(t, a, axis), a.Dim(axis)) {
		line := make([]element, len(bits))
		for i, b := range bits {
			line[i] = element{dtype.ToFloat64(kind, dtype.FromBits(kind, b)), b, uint64(i)}
		}
		slices.SortFunc(line, func(x, y element) int {
			if order := cmp.Compare(-x.value, -y.value); order != 0 { // which has NaN first
				return order
			}
			if kind.IsInteger() && x.bits != y.bits {
				return cmp.Compare(y.bits, x.bits)
			}
			return cmp.Compare(x.index, y.index)
		})
		ref.lines = append(ref.lines, line)
	}
	return ref
}

func (ref *reference) checkTopK(t *testing.T, k int) {
	values, indices := selection.TopK(ref.a, k, ref.axis, ordering)
	defer values.Release()
	defer indices.Release()
	gotValues, gotIndices := bitsIn(t, values, ref.axis), bitsIn(t, indices, ref.axis)
	require.Len(t, gotValues, k*len(ref.lines))
	for i := range gotValues {
		if want := ref.lines[i/k][i%k]; gotValues[i] != want.bits || gotIndices[i] != want.index {
			t.Fatalf("top %d of %s: line %d has %#x at %d as rank %d, not %#x at %d", k, ref.name, i/k, gotValues[i], gotIndices[i], i%k, want.bits, want.index)
		}
	}
}

// quantileOf follows NumPy wherever that stays finite.
func quantileOf(line []element, q float64, median bool) float64 {
	last := len(line) - 1
	place, weight := math.Modf(float64(q * float64(last))) // the conversion forbids fusing
	a, b := line[last-int(place)].value, line[max(last-int(place)-1, 0)].value
	x := a + float64((b-a)*weight)
	if median {
		x = (a + b) / 2
	} else if weight >= 0.5 {
		x = b - float64((b-a)*(1-weight))
	}
	switch {
	case math.IsNaN(line[0].value):
		return math.NaN()
	case weight == 0 || a == b:
		return a
	case math.IsNaN(x - x):
		return float64(a*(1-weight)) + float64(b*weight)
	}
	return x
}

func (ref *reference) checkQuantile(t *testing.T, q float64, median bool) {
	result, kind := selection.Quantile(ref.a, q, ref.axis), ref.a.Kind()
	if median {
		result = selection.Median(ref.a, ref.axis)
	}
	defer result.Release()
	got := bitsIn(t, result, -1)
	require.Len(t, got, len(ref.lines))
	for i, line := range ref.lines {
		x := quantileOf(line, q, median)
		want := bitsOf(kind, x)
		if math.IsNaN(x) {
			want = dtype.Bits(kind, kind.PlainNaN())
		} else if x == 0 {
			want = 0
		}
		if got[i] != want {
			t.Fatalf("quantile %v of %s: line %d gives %#x, not %#x", q, ref.name, i, got[i], want)
		}
	}
}

// check tries each k that fits, and for floats some quantiles.
func (ref *reference) check(t *testing.T, ks ...int) {
	for _, k := range ks {
		if k <= ref.a.Dim(ref.axis) {
			ref.checkTopK(t, k)
		}
	}
	if ref.a.Kind().IsFloat() {
		ref.checkQuantile(t, 0.5, true)
		for _, q := range []float64{0, 0.001, 0.3, 0.95, 1} {
			ref.checkQuantile(t, q, false)
		}
	}
}
