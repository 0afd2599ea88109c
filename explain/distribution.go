package explain

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/plan"
	"github.com/layouttensor/layouttensor/internal/traffic"
	"github.com/layouttensor/layouttensor/layout"
)

// maxElements is the most that a thread takes in a turn.
const maxElements = 256

// A distribution is data shared out among threads.
type distribution struct {
	data layout.Mapping
	// places maps a thread's number to the index of its coordinate.
	places layout.Layout
	warps  int
	// On each axis, the data has shape elements: blocks of threads that take widths each.
	shape, blocks, threads, widths []int
	// vector has the coordinates of a thread's elements, in the order of their offsets.
	vector [][]int
}

func count(shape []int) int { return layout.ColMajor(shape...).Size() }

// coordinate splits an index over a shape, leftmost mode fastest.
func coordinate(index int, shape []int) []int {
	coords := make([]int, len(shape))
	for axis, size := range shape {
		coords[axis], index = index%size, index/size
	}
	return coords
}

func distribute(data layout.Mapping, threads layout.Layout, widths []int) (*distribution, error) {
	if data == nil {
		return nil, fmt.Errorf("%w: no data layout was given", fault.ErrNil)
	}
	d := &distribution{data: data, shape: data.Shape(), threads: threads.Shape(), widths: widths}
	if len(widths) == 0 {
		d.widths = slices.Repeat([]int{1}, len(d.shape))
	}
	if err := d.checkShapes(); err != nil {
		return nil, err
	}
	var err error
	if d.places, err = layout.RightInverse(threads); err != nil || d.places.Size() != threads.Size() || threads.Size() == 0 {
		return nil, fmt.Errorf("%w: the threads %v must give each number from 0 up once", fault.ErrLayout, threads)
	}
	for axis, size := range d.shape {
		d.blocks = append(d.blocks, plan.CeilDiv(size/d.widths[axis], d.threads[axis]))
	}
	if d.warps = plan.CeilDiv(threads.Size(), traffic.WarpThreads); d.warps > math.MaxInt/count(d.blocks) {
		return nil, fmt.Errorf("%w: the turns of the threads %v overflow int", fault.ErrShape, threads)
	}
	for i := range count(d.widths) {
		d.vector = append(d.vector, coordinate(i, d.widths))
	}
	slices.SortStableFunc(d.vector, func(a, b []int) int { return cmp.Compare(data.Offset(a...), data.Offset(b...)) })
	return d, nil
}

func (d *distribution) checkShapes() error {
	if len(d.threads) != len(d.shape) || len(d.widths) != len(d.shape) {
		return fmt.Errorf("%w: the data has %d modes, the threads %d and the widths %d", fault.ErrShape, len(d.shape), len(d.threads), len(d.widths))
	}
	if whole, err := core.RowMajor(d.shape); err != nil || whole.Size() == 0 {
		return cmp.Or(err, fmt.Errorf("%w: the data %s has no elements", fault.ErrShape, core.FormatShape(d.shape)))
	}
	for axis, width := range d.widths {
		if width < 1 || d.shape[axis]%width != 0 {
			return fmt.Errorf("%w: the widths %s do not divide the data %s", fault.ErrShape, core.FormatShape(d.widths), core.FormatShape(d.shape))
		}
	}
	if count(d.widths) > maxElements {
		return fmt.Errorf("%w: the widths %s make over %d elements", fault.ErrShape, core.FormatShape(d.widths), maxElements)
	}
	return nil
}

// A turn has the offsets that each thread of a warp takes: none if it is past the edge.
type turn [traffic.WarpThreads][]int

func (d *distribution) turn(warp, block int) (t turn) {
	first, corner := warp*traffic.WarpThreads, coordinate(block, d.blocks)
	for lane := range min(traffic.WarpThreads, d.places.Size()-first) {
		t[lane] = d.offsets(corner, coordinate(d.places.Eval(first+lane), d.threads))
	}
	return t
}

func (d *distribution) offsets(block, thread []int) []int {
	offsets, coords := make([]int, len(d.vector)), make([]int, len(d.shape))
	for i, inner := range d.vector {
		for axis, width := range d.widths {
			start := block[axis] * d.threads[axis]
			if thread[axis] >= d.shape[axis]/width-start {
				return nil
			}
			coords[axis] = (start+thread[axis])*width + inner[axis]
		}
		offsets[i] = d.data.Offset(coords...)
	}
	return offsets
}

// inVectorsOf reports whether every thread's elements make aligned runs of some lanes.
func (t *turn) inVectorsOf(lanes int) bool {
	for _, offsets := range t {
		for i, offset := range offsets {
			if len(offsets)%lanes != 0 || offset != offsets[i-i%lanes]&^(lanes-1)+i%lanes {
				return false
			}
		}
	}
	return true
}

// request returns the request for some lanes, from each thread's first-th element on.
func (t *turn) request(first, lanes, size int) traffic.Request {
	request := traffic.Request{Bytes: lanes * size}
	for thread, offsets := range t {
		if offsets != nil {
			request.Add(thread, uint64(offsets[first]*size))
		}
	}
	return request
}
