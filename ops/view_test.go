package ops_test

import (
	"fmt"
	"slices"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/layout"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// A view is a recipe for an operand, with a model of its result that knows no
// strides: coordinate (i,j) is element origin + axes[0][i] + axes[1][j] of the
// storage's elements in row-major order.
type view struct {
	storage  layout.Layout
	isScalar bool
	steps    []step
	origin   int
	axes     [][]int
}

type step struct {
	method string
	args   []int
}

// guard is the number of elements after a packed view, where an overrun shows.
const guard = 17

func sizeOf(shape []int) int {
	size := 1
	for _, n := range shape {
		size *= n
	}
	return size
}

func rowMajorAxes(shape []int) [][]int {
	axes := make([][]int, len(shape))
	for axis, size := range shape {
		stride := sizeOf(shape[axis+1:])
		axes[axis] = make([]int, size)
		for i := range size {
			axes[axis][i] = i * stride
		}
	}
	return axes
}

// shifted is a row-major view that starts some elements into its storage.
func shifted(offset int, shape ...int) view {
	end := offset + sizeOf(shape)
	return view{
		storage: layout.RowMajor(end + guard), origin: offset, axes: rowMajorAxes(shape),
		steps: []step{{"Slice", []int{0, offset, end, 1}}, {"Reshape", slices.Clone(shape)}},
	}
}

func packed(shape ...int) view { return shifted(0, shape...) }

func laidOut(l layout.Layout) view { return view{storage: l, axes: rowMajorAxes(l.Shape())} }

func scalar() view { return view{isScalar: true} }

func must(l layout.Layout, err error) layout.Layout {
	if err != nil {
		panic(err)
	}
	return l
}

func parsed(text string) view { return laidOut(must(layout.Parse(text))) }

func (v view) then(method string, args ...int) view {
	v.steps, v.axes = append(slices.Clip(v.steps), step{method, slices.Clone(args)}), slices.Clone(v.axes)
	return v
}

func (v view) slice(axis, start, stop, every int) view {
	v = v.then("Slice", axis, start, stop, every)
	var kept []int
	for i := start; i < stop; i += every {
		kept = append(kept, v.axes[axis][i])
	}
	v.axes[axis] = kept
	return v
}

func (v view) flip(axis int) view {
	v = v.then("Flip", axis)
	v.axes[axis] = slices.Clone(v.axes[axis])
	slices.Reverse(v.axes[axis])
	return v
}

func (v view) permute(order ...int) view {
	permuted := v.then("Permute", order...)
	for i, axis := range order {
		permuted.axes[i] = v.axes[axis]
	}
	return permuted
}

func (v view) pick(axis, position int) view {
	v = v.then("Select", axis, position)
	v.origin += v.axes[axis][position]
	v.axes = slices.Delete(v.axes, axis, axis+1)
	return v
}

func (v view) unsqueeze(axis int) view {
	v = v.then("Unsqueeze", axis)
	v.axes = slices.Insert(v.axes, axis, []int{0})
	return v
}

func (v view) broadcast(shape ...int) view {
	v = v.then("BroadcastTo", shape...)
	for len(v.axes) < len(shape) {
		v.axes = slices.Insert(v.axes, 0, []int{0})
	}
	for axis, size := range shape {
		if len(v.axes[axis]) != size {
			v.axes[axis] = slices.Repeat(v.axes[axis], size)
		}
	}
	return v
}

func (v view) shape() []int {
	shape := make([]int, len(v.axes))
	for axis := range shape {
		shape[axis] = len(v.axes[axis])
	}
	return shape
}

// repeats reports whether a broadcast makes the view unfit as a destination.
func (v view) repeats() bool {
	return v.isScalar || slices.ContainsFunc(v.axes, func(axis []int) bool { return len(axis) > 1 && axis[0] == axis[1] })
}

// each visits the coordinates in row-major order, with each one's place in storage.
func (v view) each(visit func(i, place int)) {
	i := 0
	var walk func(axes [][]int, place int)
	walk = func(axes [][]int, place int) {
		for _, offset := range axes[0] {
			if len(axes) > 1 {
				walk(axes[1:], place+offset)
				continue
			}
			visit(i, place+offset)
			i++
		}
	}
	walk(append([][]int{{0}}, v.axes...), v.origin)
}

// read returns the view's elements, broadcast to shape, in row-major order.
func (v view) read(storage []uint64, shape []int) []uint64 {
	elements := make([]uint64, sizeOf(shape))
	v.broadcast(shape...).each(func(i, place int) { elements[i] = storage[place] })
	return elements
}

// GoString is what rapid prints of a drawn view.
func (v view) GoString() string {
	if v.isScalar {
		return fmt.Sprint("Scalar", v.steps)
	}
	return fmt.Sprint(v.storage, v.steps)
}

// follow takes the view's steps from a tensor that stands for its storage.
func follow[T tensor.Element](t *tensor.Tensor[T], v view) *tensor.Tensor[T] {
	for _, s := range v.steps {
		switch args := s.args; s.method {
		case "Slice":
			t = t.Slice(append(make([]tensor.Range, args[0]), tensor.Span(args[1], args[2]).Step(args[3]))...)
		case "Reshape":
			t = t.Reshape(args...)
		case "Flip":
			t = t.Flip(args[0])
		case "Permute":
			t = t.Permute(args...)
		case "Select":
			t = t.Select(args[0], args[1])
		case "Unsqueeze":
			t = t.Unsqueeze(args[0])
		case "BroadcastTo":
			t = t.BroadcastTo(args...)
		}
	}
	return t
}

// An operand is a view made real on a device.
type operand[T tensor.Element] struct {
	view
	bits          []uint64
	whole, tensor *tensor.Tensor[T]
}

func newOperand[T tensor.Element](dev *device.Device, v view, bits []uint64) operand[T] {
	o, elements := operand[T]{view: v, bits: bits}, mapped(bits, elementOf[T])
	switch {
	case v.isScalar:
		o.whole = tensor.Scalar(elements[0])
	case v.storage.Equal(layout.RowMajor(len(bits))):
		o.whole = tensor.FromSlice(dev, elements)
	default:
		o.whole = tensor.New[T](dev, v.storage)
		source := tensor.FromSlice(dev, elements)
		defer source.Release()
		if ops.Assign(o.whole, source.Reshape(v.storage.Shape()...)) != nil {
			// The operand then fails whatever check uses it.
			o.whole.Release()
		}
	}
	o.tensor = follow(o.whole, v)
	return o
}

func (o operand[T]) String() string {
	if o.isScalar {
		return fmt.Sprint("Scalar ", o.tensor.Layout())
	}
	first := o.origin
	for _, axis := range o.axes {
		if len(axis) > 0 {
			first += axis[0]
		}
	}
	return fmt.Sprintf("%v+%d", o.tensor.Layout(), first)
}
