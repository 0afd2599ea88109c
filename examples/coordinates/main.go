// Coordinates shows where (row, col) lies in flat memory, and that a view is the same
// memory under other strides.
//
//	go run ./examples/coordinates [-html FILE]
package main

import (
	"github.com/layouttensor/layouttensor/examples/internal/notebook"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/viz"
)

const (
	rows, size = 3, 4
	// The story follows this element.
	row, col = 2, 1
	// first is the value at offset 0. The others count up from it.
	first = 100
)

var story = notebook.Story{Title: "Coordinates over flat storage", Steps: []notebook.Step{
	{Heading: "Memory is flat", Tell: flat},
	{Heading: "A layout is that formula", Tell: strides},
	{Heading: "A transpose swaps the strides", Tell: transpose},
	{Heading: "A slice skips, and a flip runs backwards", Tell: sliceAndFlip},
	{Heading: "A broadcast stands still", Tell: broadcast},
}}

func main() { story.Main() }

func storage(n *notebook.Notebook) *tensor.Tensor[float32] {
	return ops.AddScalar(tensor.Arange[float32](n.Device, rows*size), first)
}

func matrix(n *notebook.Notebook) *tensor.Tensor[float32] { return storage(n).Reshape(rows, size) }

func flat(n *notebook.Notebook) error {
	memory := storage(n)
	values, err := memory.ToSlice()
	if err != nil {
		return err
	}
	n.Say("Memory has no rows. A matrix of %d rows with %d elements each is %d values in a line, and an offset says how far along it a value lies.",
		rows, size, len(values))
	n.Table("memory", memory, viz.ByTile(size))
	offset := row*size + col
	n.Say("To reach (%d, %d), skip %d whole rows, and go %d along the next: `row*size + col` = %d*%d + %d = %d. The value there is %v.",
		row, col, row, col, row, size, col, offset, values[offset])
	return nil
}

func strides(n *notebook.Notebook) error {
	a := matrix(n)
	if err := a.Err(); err != nil {
		return err
	}
	l := a.Layout()
	steps, _ := l.Strides()
	n.Say("A step down moves %d places in memory, and a step right moves %d. Those are the strides. A layout is a shape and its strides, written `%v`, and an offset is the sum of each coordinate times its stride.",
		steps[0], steps[1], l)
	n.Say("Below are the values, and then the offset of each coordinate. The page adds a strip of memory, with the coordinate at each offset.")
	draw(n, "a", a)
	n.Say("A tensor is a layout over memory, and does the arithmetic for you: `a.Layout().Offset(%d, %d)` is %d, and `a.At(%[1]d, %[2]d)` is %[4]v.",
		row, col, l.Offset(row, col), a.At(row, col))
	return nil
}

func transpose(n *notebook.Notebook) error {
	a := matrix(n)
	t := a.T()
	if err := t.Err(); err != nil {
		return err
	}
	n.Say("`a.T()` copies nothing. It is a view: the same memory under the layout `%v`. Its rows now lie scattered, and its columns together.", t.Layout())
	draw(n, "a.T()", t)
	t.Set(-1, col, row)
	n.Say("Its element (%d, %d) is at offset %d, as (%[2]d, %[1]d) of `a` is. After %[4]v is written there, `a.At(%[2]d, %[1]d)` is %[5]v too.",
		col, row, t.Layout().Offset(col, row), t.At(col, row), a.At(row, col))
	return nil
}

func sliceAndFlip(n *notebook.Notebook) error {
	a := matrix(n)
	even, flipped := a.Slice(tensor.All(), tensor.All().Step(2)), a.Flip(0)
	if err := a.Err(); err != nil {
		return err
	}
	n.Say("Taking every second column doubles a stride, to give `%v`. The view's %d elements span %d places, with holes between them.",
		even.Layout(), even.Layout().Size(), even.Layout().Cosize())
	draw(n, "every second column", even)
	origin := int(flipped.At(0, 0) - first)
	n.Say("`a.Flip(0)` starts at the last row, %d places into memory, and goes back from there with a negative stride: `%v`. Offsets count from a view's own first element.",
		origin, flipped.Layout())
	draw(n, "a.Flip(0)", flipped)
	return nil
}

func broadcast(n *notebook.Notebook) error {
	repeated := matrix(n).Select(0, 0).BroadcastTo(rows, size)
	l := repeated.Layout()
	n.Say("With a stride of 0, a step down goes nowhere. So one row stands for all in `%v`: %d coordinates share %d places.", l, l.Size(), l.Cosize())
	draw(n, "the first row, broadcast", repeated)
	return nil
}

func draw(n *notebook.Notebook, name string, view *tensor.Tensor[float32]) {
	n.Table(name, view, viz.ByTile(1, view.Dim(1)))
	n.Draw(view.Layout())
}
