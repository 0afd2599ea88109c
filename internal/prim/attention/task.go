package attention

import (
	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/prim"
)

// The inputs, as operands of a nest.
const (
	inQ = loop.In + iota
	inK
	inV
	inMask
)

// A task is an attention with no empty axis, and a positive scale.
type task struct {
	name   string
	kind   dtype.Kind
	causal bool
	scale  float64
	// batch has the heads of k and v as its first axis, and then the axes before the heads.
	batch loop.Nest
	// group is the heads of q that share one of k and v.
	group, queries, keys, width, valueWidth loop.Axis
	// buffers are indexed as the strides are. That of the mask may be nil.
	buffers [loop.MaxOperands]*backend.Buffer
}

func (t *task) Task() backend.Task {
	in := t.buffers[inQ:inMask]
	if t.masked() {
		in = t.buffers[inQ : inMask+1]
	}
	return backend.Task{In: in, Out: t.buffers[loop.Out:][:1]}
}

func (t *task) masked() bool { return t.buffers[inMask] != nil }

// seen returns how many keys causality leaves to a query.
func (t *task) seen(query int) int {
	if !t.causal {
		return t.keys.Size
	}
	return max(query+1+t.keys.Size-t.queries.Size, 0)
}

func newTask(out *core.Tensor, inputs []*core.Tensor) *task {
	t := &task{kind: out.Kind()}
	t.batch.Axes = make([]loop.Axis, out.View().Layout.Rank()-2)
	t.place(loop.Out, out, &t.queries, &t.valueWidth)
	lastTwo := [...][2]*loop.Axis{{&t.queries, &t.width}, {&t.keys, &t.width}, {&t.keys, &t.valueWidth}, {&t.queries, &t.keys}}
	for i, input := range inputs {
		t.place(loop.In+i, input, lastTwo[i][0], lastTwo[i][1])
	}
	heads := &t.batch.Axes[0]
	t.group, heads.Size = *heads, sizeFromRight(inputs[1], 2)
	t.group.Size /= heads.Size
	t.group.Strides[inK], t.group.Strides[inV] = 0, 0
	for operand, stride := range t.group.Strides {
		if operand != inK && operand != inV {
			heads.Strides[operand] = stride * t.group.Size
		}
	}
	return t
}

// place enters an operand's strides. Those of the axes that it is broadcast along stay 0.
func (t *task) place(operand int, tensor *core.Tensor, rows, columns *loop.Axis) {
	view := tensor.View()
	t.buffers[operand], t.batch.Origins[operand] = tensor.Buffer(), view.Origin
	for i := range view.Layout.Rank() {
		axis := columns
		if i == 1 {
			axis = rows
		} else if i > 1 {
			axis = &t.batch.Axes[i-2]
		}
		size, stride, _ := prim.LeafOf(view.Layout, view.Layout.Rank()-1-i)
		if axis.Size = max(axis.Size, size); size > 1 {
			axis.Strides[operand] = stride
		}
	}
}
