package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/layout"
)

// Tile returns the coords-th block of a shape, clipped at the edges.
func (t *Tensor) Tile(shape, coords []int) *Tensor { return t.tile("Tile", shape, coords) }

func (t *Tensor) tile(name string, shape, coords []int) *Tensor {
	return t.edit(name, func(e *edit) error {
		grid, err := tileGrid(t.view.Layout, shape)
		if err != nil {
			return err
		}
		if len(coords) != len(grid) {
			return fmt.Errorf("%w: %d coordinates for %d axes", fault.ErrAxis, len(coords), len(grid))
		}
		ranges := make([]Range, len(grid))
		for axis, c := range coords {
			if c < 0 || c >= grid[axis] {
				return fmt.Errorf("%w: tile %s in a grid of %s", fault.ErrIndex, FormatShape(coords), FormatShape(grid))
			}
			start := c * shape[axis]
			ranges[axis] = Range{Start: start, Stop: start + min(shape[axis], e.modes[axis].Size()-start), HasStop: true}
		}
		e.coalesce()
		return e.slice(ranges)
	})
}

// tileGrid returns how many tiles cover each axis.
func tileGrid(l layout.Layout, tile []int) ([]int, error) {
	grid := l.Shape()
	if len(tile) != len(grid) {
		return nil, fmt.Errorf("%w: %d sizes for %d axes", fault.ErrAxis, len(tile), len(grid))
	}
	for axis, size := range grid {
		if tile[axis] <= 0 {
			return nil, fmt.Errorf("%w: the sizes %s are not all positive", fault.ErrShape, FormatShape(tile))
		}
		grid[axis] = size/tile[axis] + min(size%tile[axis], 1)
	}
	return grid, nil
}

// Distribute returns the elements of one thread, when copies of threads cover t.
func (t *Tensor) Distribute(threads layout.Layout, id int) *Tensor {
	return t.edit("Distribute", func(e *edit) error {
		if threads.Rank() > len(e.modes) {
			return fmt.Errorf("%w: the threads %v have %d modes for %d axes", fault.ErrAxis, threads, threads.Rank(), len(e.modes))
		}
		coords, err := placeOfThread(threads, id)
		if err != nil {
			return err
		}
		ranges := make([]Range, len(coords))
		for axis, c := range coords {
			ranges[axis] = Range{Start: min(c, e.modes[axis].Size()), Step: threads.Mode(axis).Size(), HasStep: true}
		}
		e.coalesce()
		return e.slice(ranges)
	})
}

// placeOfThread returns the only coordinate that threads maps to id.
func placeOfThread(threads layout.Layout, id int) ([]int, error) {
	first, err := threads.Coords(id)
	if errors.Is(err, layout.ErrIndex) {
		return nil, fmt.Errorf("%w: there is no thread %d in %v", fault.ErrIndex, id, threads)
	}
	// Coords finds the first of several, so on the layout run backwards it finds the last.
	backwards := reversed(threads)
	fromEnd, errFromEnd := backwards.Coords(id - threads.Eval(threads.Size()-1))
	if err := cmp.Or(err, errFromEnd); err != nil {
		return nil, fmt.Errorf("%w: %w", fault.ErrLayout, err)
	}
	index := func(l layout.Layout, coords []int) int { return layout.ColMajor(l.Shape()...).Offset(coords...) }
	if index(threads, first) != threads.Size()-1-index(backwards, fromEnd) {
		return nil, fmt.Errorf("%w: %v has thread %d at several coordinates", fault.ErrLayout, threads, id)
	}
	return first, nil
}

// Vectorize splits each axis into vectors of a width, and puts the axes within a
// vector last.
func (t *Tensor) Vectorize(widths []int) *Tensor {
	return t.edit("Vectorize", func(e *edit) error {
		counts, err := tileGrid(t.view.Layout, widths)
		if err != nil {
			return err
		}
		for axis, width := range widths {
			if size := e.modes[axis].Size(); size%width != 0 {
				return fmt.Errorf("%w: the width %d does not divide axis %d, of size %d", fault.ErrShape, width, axis, size)
			}
		}
		whole, err := RowMajor(slices.Concat(counts, widths))
		if err != nil || e.empty() {
			e.modes = modesOf(whole)
			return err
		}
		for axis, width := range widths {
			mode := e.modes[axis]
			within, among, ok := splitMode(mode, width)
			if !ok {
				return cutsUnevenly(axis, mode)
			}
			e.modes[axis] = among
			e.modes = append(e.modes, within)
		}
		return nil
	})
}

// splitMode returns the modes for which mode(i*width + j) is among(i) + within(j). The
// width divides the size, which is not 0.
func splitMode(mode layout.Layout, width int) (within, among layout.Layout, ok bool) {
	mode = layout.Coalesce(mode)
	for i, left := 0, width; left > 1; i++ {
		size, _ := mode.Leaf(i)
		if left%size != 0 && size%left != 0 {
			return within, among, false
		}
		left /= size
	}
	within, _ = sliceMode(mode, 0, width, 1)
	among, _ = sliceMode(mode, 0, mode.Size()/width, width)
	return within, among, true
}
