package conv

import (
	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/gokernel/lower"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/prim"
	"github.com/layouttensor/layouttensor/layout"
)

// The axes of an operand. The first has the images of x and of the result, and the filters of the weight.
const (
	batch = iota
	channels
	height
	width
)

// An operand has one stride for each axis, in elements. It may be negative, and is 0 where the size is 1.
type operand struct {
	kind           dtype.Kind
	buffer         *backend.Buffer
	origin         int
	sizes, strides [4]int
}

func operandOf(kind dtype.Kind, buffer *backend.Buffer, view loop.View) operand {
	o := operand{kind: kind, buffer: buffer, origin: view.Origin}
	for axis := range o.sizes {
		if o.sizes[axis], o.strides[axis], _ = prim.LeafOf(view.Layout, axis); o.sizes[axis] == 1 {
			o.strides[axis] = 0
		}
	}
	return o
}

// A task is a convolution with no empty axis. Its result is row-major. No option but the padding is 0,
// and a stride or a dilation that has no effect is 1.
type task struct {
	Options
	name           string
	kind           dtype.Kind
	out, x, weight operand
	// epilogue is for the tile kernel, and may be nil. With one, out is its destination, of any kind and layout.
	epilogue       *lower.Epilogue
	epilogueInputs []operand
}

// newTask gives the result no memory.
func newTask(name string, result layout.Layout, x, weight *core.Tensor, o Options) *task {
	t := &task{Options: o, name: name, kind: x.Kind(), out: operandOf(x.Kind(), nil, loop.View{Layout: result})}
	t.x, t.weight = operandOf(t.kind, x.Buffer(), x.View()), operandOf(t.kind, weight.Buffer(), weight.View())
	for i := range 2 {
		if t.out.sizes[height+i] == 1 {
			t.Stride[i] = 1
		}
		if t.weight.sizes[height+i] == 1 {
			t.Dilation[i] = 1
		}
	}
	return t
}

func (t *task) Task() backend.Task {
	in := prim.Buffers(t.x.buffer, t.weight.buffer)
	for _, o := range t.epilogueInputs {
		in = append(in, o.buffer)
	}
	return backend.Task{In: in, Out: prim.Buffers(t.out.buffer)}
}

// groupChannels and groupFilters return what one group reads and writes.
func (t *task) groupChannels() int { return t.weight.sizes[channels] }
func (t *task) groupFilters() int  { return t.weight.sizes[batch] / t.Groups }
