// Package window is the family of ops that fold a window of an image into each result: the pools, and
// Resize. Each takes a maximum or a weighted mean down the rows, and then one across the columns.
//
// A mean's weights are whole numbers times a power of two, and their total is at most 1. So they are exact,
// and the sum cannot overflow. It is then divided by that total.
package window

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/prim"
	"github.com/layouttensor/layouttensor/layout"
)

// A folding says what an op makes of each image.
type folding struct {
	down, across slide
	// kind is what the elements count as.
	kind dtype.Kind
	// mean is false for a maximum.
	mean bool
}

func (f *folding) isShort() bool { return f.down.isShort() && f.across.isShort() }

// A task is a folding of images that are not empty. They are sets of planes, and the result is row-major.
type task struct {
	folding
	name    string
	out, in *backend.Buffer
	// sets and planes are loops over the images, which start at origins.
	sets, planes loop.Axis
	origins      [loop.MaxOperands]int
	// row and column are the input's strides.
	row, column int
}

func (t *task) Task() backend.Task {
	return backend.Task{In: prim.Buffers(t.in), Out: prim.Buffers(t.out)}
}

// record runs the folding that plan makes for an image's kind, height and width.
func record(name string, x *core.Tensor, plan func(kind dtype.Kind, height, width int) (folding, error)) *core.Tensor {
	return core.Record(core.Call{Name: name, Results: 1, Unique: true, Build: func(j *core.Job) error {
		kind, shape := j.Operands[0].Kind(), j.Operands[0].View().Layout.Shape()
		if err := checkImages(shape); err != nil {
			return err
		}
		image := shape[len(shape)-2:]
		f, err := plan(kind, image[0], image[1])
		if err != nil {
			return err
		}
		image[0], image[1] = f.down.length, f.across.length
		l, err := core.RowMajor(shape)
		if err != nil {
			return err
		}
		out, err := j.NewResult(kind, l)
		if err != nil || l.Size() == 0 {
			return err
		}
		if f.down.isIdentity() && f.across.isIdentity() {
			return j.Copy(out, out.View(), j.Operands[0])
		}
		return run(j, f, out)
	}}, x)[0]
}

func checkImages(shape []int) error {
	switch last := len(shape) - 1; {
	case last < 1:
		return fmt.Errorf("%w: x needs the axes (…, height, width)", fault.ErrShape)
	case shape[last-1] == 0 || shape[last] == 0:
		return fmt.Errorf("%w: an image of %d × %d has no pixels", fault.ErrShape, shape[last-1], shape[last])
	}
	return nil
}

func run(j *core.Job, f folding, out *core.Tensor) error {
	x, err := j.ReadyAt(0)
	if err != nil {
		return err
	}
	if f.kind == dtype.Bool {
		f.kind = dtype.Uint8
	}
	t := &task{folding: f, name: j.Name, out: out.Buffer()}
	if !t.read(x) {
		if x, err = j.Temporary(j.Clone(x)); err != nil {
			return err
		}
		t.read(x)
	}
	return prim.Run(j.Device, t)
}

// read takes the strides of x. It reports false if x is better made row-major first: if it nests, if its
// memory runs down the columns, or if two loops do not reach all images.
func (t *task) read(x *core.Tensor) bool {
	l := x.View().Layout
	if !prim.HasStrides(l) {
		return false
	}
	stride := func(axis int) int {
		size, stride, _ := prim.LeafOf(l, axis)
		return stride * ints.OneIf(size > 1)
	}
	t.in, t.row, t.column = x.Buffer(), stride(l.Rank()-2), stride(l.Rank()-1)
	var room [layout.MaxLeaves]loop.Axis
	images := loop.Nest{Axes: room[:0]}
	images.Origins[loop.In] = x.View().Origin
	for axis, step := l.Rank()-3, t.down.length*t.across.length; axis >= 0; axis-- {
		var a loop.Axis
		a.Size, _, _ = prim.LeafOf(l, axis)
		a.Strides[loop.In], a.Strides[loop.Out] = stride(axis), step
		images.Axes, step = append(images.Axes, a), step*a.Size
	}
	images.Follow(loop.In)
	images.Merge()
	loops := [2]loop.Axis{{Size: 1}, {Size: 1}}
	copy(loops[:], images.Axes)
	t.planes, t.sets, t.origins = loops[0], loops[1], images.Origins
	return len(images.Axes) <= len(loops) && (t.row == 0 || ints.Abs(t.row) >= ints.Abs(t.column))
}

// planesAreInner reports whether the input's memory runs along the planes, as when channels come last.
func (t *task) planesAreInner() bool {
	stride := t.planes.Strides[loop.In]
	return stride > 0 && stride < ints.Abs(t.column)
}

// A tile is the results that are computed together.
type tile struct{ planes, rows, columns int }

// counts returns how many tiles there are along each loop.
func (t *task) counts(of tile) tile {
	return tile{ints.CeilDiv(t.planes.Size, of.planes), ints.CeilDiv(t.down.length, of.rows), ints.CeilDiv(t.across.length, of.columns)}
}

// tiles returns how many there are in all.
func (t *task) tiles(of tile) int {
	n := t.counts(of)
	return t.sets.Size * n.planes * n.rows * n.columns
}
