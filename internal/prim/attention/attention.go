// Package attention is the family of scaled dot-product attention. Both of its sides go through the keys
// a block at a time with a running maximum and sum, and so never store the scores.
package attention

import (
	"fmt"
	"math"

	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/internal/prim"
	"github.com/layouttensor/layouttensor/layout"
)

// maxWidth is the most columns of a tile.
const maxWidth = 256

// Attention is nn.Attention. The mask may be nil, and a scale of 0 stands for 1/sqrt(width).
func Attention(q, k, v, mask *core.Tensor, causal bool, scale float64) *core.Tensor {
	operands := []*core.Tensor{q, k, v}
	if mask != nil {
		operands = append(operands, mask)
	}
	build := func(j *core.Job) error { return attend(j, causal, scale) }
	return core.Record(core.Call{Name: "Attention", Results: 1, Unique: true, Build: build}, operands...)[0]
}

func attend(j *core.Job, causal bool, scale float64) error {
	result, err := resultLayout(j.Operands)
	if err != nil {
		return err
	}
	kind, width := j.Operands[0].Kind(), sizeFromRight(j.Operands[0], 0)
	if scale == 0 {
		scale = 1 / math.Sqrt(float64(max(width, 1)))
	}
	if size := math.Abs(scale); !(size >= 1e-30 && size <= 1e30) {
		return fmt.Errorf("%w: the scale is %v, and its size must be from 1e-30 to 1e30", fault.ErrValue, scale)
	}
	inputs, err := j.Ready()
	if err != nil {
		return err
	}
	out, err := j.NewResult(kind, result)
	if err != nil || result.Size() == 0 {
		return err
	}
	if sizeFromRight(inputs[1], 1) == 0 {
		return out.Fill(j.Name, dtype.Value{})
	}
	if err := simplify(j, inputs, scale < 0); err != nil {
		return err
	}
	t := newTask(out, inputs)
	// A single query sees every key.
	t.name, t.causal, t.scale = j.Name, causal && t.queries.Size > 1, math.Abs(scale)
	return prim.Run(j.Device, t)
}

// simplify replaces inputs by what both sides take: one stride for each axis, a width, and queries that have the scale's sign.
func simplify(j *core.Job, inputs []*core.Tensor, negate bool) (err error) {
	for i, t := range inputs {
		switch l := t.View().Layout; {
		case l.Size() == 0:
			t, err = zeroColumn(j, t)
		case i == 0 && negate:
			t, err = j.Temporary(core.Apply(core.Formula{Name: j.Name, Op: op.Neg, Kind: t.Kind()}, t))
		case !prim.HasStrides(l), i == 0 && foldsAsCopy(t, inputs[1]):
			t, err = j.Temporary(j.Clone(t))
		}
		if err != nil {
			return err
		}
		inputs[i] = t
	}
	return nil
}

// foldsAsCopy reports whether a few queries need a copy for the heads of a group to be the rows of one matrix.
func foldsAsCopy(q, k *core.Tensor) bool {
	group, queries := sizeFromRight(q, 2)/sizeFromRight(k, 2), sizeFromRight(q, 1)
	return group > 1 && queries > 1 && group*queries <= foldedRows && !loop.IsContiguous(q.View().Layout)
}

// zeroColumn stands in for queries or keys of no width, whose scores are 0.
func zeroColumn(j *core.Job, t *core.Tensor) (*core.Tensor, error) {
	shape := t.View().Layout.Shape()
	shape[len(shape)-1] = 1
	l, err := core.RowMajor(shape)
	if err != nil {
		return nil, err
	}
	zeros, err := j.NewTemporary(t.Kind(), l)
	if err != nil {
		return nil, err
	}
	return zeros, zeros.Fill(j.Name, dtype.Value{})
}

// sizeFromRight returns the size of an axis, counted from the last. Those that t lacks have a size of 1.
func sizeFromRight(t *core.Tensor, axis int) int {
	l := t.View().Layout
	if axis >= l.Rank() {
		return 1
	}
	size, _, _ := prim.LeafOf(l, l.Rank()-1-axis)
	return size
}

// resultLayout checks the shapes of q, k, v and any mask.
func resultLayout(operands []*core.Tensor) (result layout.Layout, err error) {
	bad := func(format string, args ...any) (layout.Layout, error) {
		return layout.Layout{}, fmt.Errorf("%w: "+format, append([]any{fault.ErrShape}, args...)...)
	}
	var batch layout.Layout
	var heads, lengths, widths [3]int
	for i, t := range operands[:3] {
		shape := t.View().Layout.Shape()
		last := len(shape) - 3
		if last < 0 {
			return bad("%c needs the axes (…, heads, length, width): Unsqueeze(0) gives a matrix one head", "qkv"[i])
		}
		heads[i], lengths[i], widths[i] = shape[last], shape[last+1], shape[last+2]
		own, err := core.RowMajor(shape[:last])
		if i > 0 && err == nil {
			own, err = core.Broadcast(batch, own)
		}
		if err != nil {
			return result, fmt.Errorf("the axes before the heads: %w", err)
		}
		batch = own
	}
	switch {
	case widths[0] != widths[1]:
		return bad("q has a width of %d, and k of %d", widths[0], widths[1])
	case max(widths[0], widths[2]) > maxWidth:
		return bad("a width of %d is more than the limit of %d", max(widths[0], widths[2]), maxWidth)
	case lengths[1] != lengths[2]:
		return bad("there are %d keys and %d values", lengths[1], lengths[2])
	case heads[1] != heads[2]:
		return bad("k has %d heads, and v has %d", heads[1], heads[2])
	case heads[0] > 0 && (heads[1] == 0 || heads[0]%heads[1] != 0):
		return bad("the %d heads of k and v do not divide the %d of q", heads[1], heads[0])
	}
	shape := append(batch.Shape(), heads[0], lengths[0], lengths[1])
	if len(operands) > 3 && !broadcastsTo(operands[3], shape) {
		return bad("the mask %s does not broadcast to %s, which is (…, heads, queries, keys)",
			core.FormatShape(operands[3].View().Layout.Shape()), core.FormatShape(shape))
	}
	shape[len(shape)-1] = widths[2]
	return core.RowMajor(shape)
}

func broadcastsTo(t *core.Tensor, shape []int) bool {
	for axis, size := range shape {
		if own := sizeFromRight(t, len(shape)-1-axis); own != 1 && own != size {
			return false
		}
	}
	return t.View().Layout.Rank() <= len(shape)
}
