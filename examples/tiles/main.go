// Tiles stores a matrix tile by tile, shares it among blocks and threads, and removes a
// tile's bank conflicts by padding and by a swizzle.
//
//	go run ./examples/tiles [-html FILE]
package main

import (
	"fmt"

	"github.com/layouttensor/layouttensor/examples/internal/notebook"
	"github.com/layouttensor/layouttensor/layout"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/viz"
)

const side, tileSide = 8, 4

var shape, tileShape = []int{side, side}, []int{tileSide, tileSide}

var story = notebook.Story{Title: "Tiles and swizzles", Steps: []notebook.Step{
	{Heading: "A tiled layout", Tell: tiledLayout},
	{Heading: "Assign converts between layouts", Tell: convert},
	{Heading: "A tile for a block, and a share for a thread", Tell: share},
	{Heading: "Bank conflicts", Tell: plain},
	{Heading: "Padding", Tell: padded},
	{Heading: "A swizzle", Tell: swizzled},
}}

func main() { story.Main() }

// matrices returns 0, 1, 2 and so on in a row-major matrix, and a tiled copy of it.
func matrices(n *notebook.Notebook) (rowMajor, tiled *tensor.Tensor[float32], err error) {
	l, err := layout.Tiled(shape, tileShape)
	if err != nil {
		return nil, nil, err
	}
	rowMajor, tiled = tensor.Arange[float32](n.Device, side*side).Reshape(shape...), tensor.New[float32](n.Device, l)
	return rowMajor, tiled, ops.Assign(tiled, rowMajor)
}

func tiledLayout(n *notebook.Notebook) error {
	tiled, err := layout.Tiled(shape, tileShape)
	if err != nil {
		return err
	}
	rowMajor := layout.RowMajor(shape...)
	span := func(l layout.Layout) int { return l.Offset(tileSide-1, tileSide-1) + 1 }
	n.Say("Kernels often work on one square tile of a matrix at a time. In a row-major %d×%[1]d matrix, a tile of %d×%[2]d is in pieces, spread over %d places.", side, tileSide, span(rowMajor))
	n.Draw(rowMajor, viz.ByTile(tileShape...))
	n.Say("`layout.Tiled` keeps each tile together, in %d places. Each axis now has two parts, the place within a tile and the tile, and each part has a stride: the rows are `%v`, and the columns `%v`.",
		span(tiled), tiled.Mode(0), tiled.Mode(1))
	n.Draw(tiled, viz.ByTile(tileShape...))
	return nil
}

func convert(n *notebook.Notebook) error {
	const row, col = 2, 5
	a, tiled, err := matrices(n)
	if err != nil {
		return err
	}
	n.Say("Let `a` be a row-major matrix that counts up from 0, and `l` the tiled layout.")
	n.Show("tiled := tensor.New[float32](dev, l)\nerr := ops.Assign(tiled, a)")
	n.Say("`Assign` copies by coordinates, whatever the two layouts. Element (%d, %d) moves from offset %d to offset %d, and `tiled.At(%[1]d, %[2]d)` is still %[5]v. Every op takes the tiled tensor as it takes any other.",
		row, col, a.Layout().Offset(row, col), tiled.Layout().Offset(row, col), tiled.At(row, col))
	n.Table("tiled", tiled, viz.ByTile(tileShape...))
	return nil
}

func share(n *notebook.Notebook) error {
	const thread = 1
	_, tiled, err := matrices(n)
	if err != nil {
		return err
	}
	which, threads := []int{1, 0}, layout.RowMajor(2, 2)
	tile := tiled.Tile(tileShape, which)
	n.Say("`Tile` is a view of one tile, such as a block would take. Tile (%d, %d) has the plain layout `%v`.", which[0], which[1], tile.Layout())
	n.Table("the tile", tile)
	mine := tile.Distribute(threads, thread)
	n.Say("`Distribute` repeats a layout of threads over it, here `%v`, and is a view of what falls to one of them. Thread %d gets `%v`. Its elements lie apart, so that at each turn the threads together take neighbours.",
		threads, thread, mine.Layout())
	n.Draw(tile.Layout(), viz.ByThread(threads), viz.Title("the tile's threads and offsets"))
	n.Table(fmt.Sprintf("the elements of thread %d", thread), mine)
	return nil
}
