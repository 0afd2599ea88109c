package ops_test

import (
	"slices"

	"pgregory.net/rapid"

	"github.com/layouttensor/layouttensor/layout"
)

// edges are the sizes at and beside those of vectors, warps, tiles and blocks.
var edges = []int{1, 2, 3, 4, 5, 7, 8, 15, 16, 17, 31, 33, 63, 64, 65, 127, 128, 129, 255, 257, 1023, 1025, 4095, 4097}

const (
	mostElements = 70_000
	mostStorage  = 3 * mostElements
)

// below draws evenly from 0 to n-1. Rapid's own ranges favour small numbers, which
// would seldom reach a second tile.
func below(t *rapid.T, n int) int {
	fraction := 0
	for range 10 {
		if fraction *= 2; rapid.Bool().Draw(t, "bit") {
			fraction++
		}
	}
	return fraction * n >> 10
}

func oneIn(t *rapid.T, n int) bool { return below(t, n) == n-1 }

func drawFrom(t *rapid.T, choices []int) int { return choices[below(t, len(choices))] }

func drawOrder(t *rapid.T, n int) []int {
	var order []int
	for i := range n {
		order = slices.Insert(order, i-below(t, i+1), i)
	}
	return order
}

// shapes have up to two long axes, in any place, and short ones for the rest.
func shapes(lowestRank int) *rapid.Generator[[]int] {
	return rapid.Custom(func(t *rapid.T) []int {
		rank := max(lowestRank, drawFrom(t, []int{0, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 5, 6}))
		shape, long, room := make([]int, rank), drawFrom(t, []int{0, 1, 1, 2, 2, 2}), mostElements
		for i, axis := range drawOrder(t, rank) {
			switch {
			case i < long && long == 1:
				shape[axis] = drawFrom(t, edges[7:])
			case i < long:
				shape[axis] = drawFrom(t, edges[7:20])
			case i == long && oneIn(t, 3):
				shape[axis] = 1 + below(t, 40)
			default:
				shape[axis] = drawFrom(t, []int{1, 2, 2, 3, 3, 4, 5})
			}
			shape[axis] = min(shape[axis], room)
			room /= shape[axis]
		}
		if rank > 0 && oneIn(t, 50) {
			shape[below(t, rank)] = 0
		}
		return shape
	})
}

// limits narrow the views that are drawn.
type limits struct {
	// injective rules out broadcasts and Scalars.
	injective bool
	// flat rules out Scalars and nested storage.
	flat bool
}

func views(shape []int, l limits) *rapid.Generator[view] {
	return rapid.Custom(func(t *rapid.T) view {
		if !l.injective && !l.flat && oneIn(t, 25) {
			return scalar().broadcast(shape...)
		}
		return drawChain(t, shape, below(t, 5), l)
	})
}

// operandViews broadcast to shape, and often have less than all of it.
func operandViews(shape []int, l limits) *rapid.Generator[view] {
	return rapid.Custom(func(t *rapid.T) view {
		switch choice := below(t, 12); {
		case choice == 11 && !l.flat:
			return scalar()
		case choice >= 8:
			return views(drawNarrower(t, shape), l).Draw(t, "narrower")
		}
		return views(shape, l).Draw(t, "whole")
	})
}

func drawNarrower(t *rapid.T, shape []int) []int {
	if oneIn(t, 3) {
		shape = shape[below(t, len(shape)+1):]
	}
	return mapped(shape, func(size int) int { return drawFrom(t, []int{size, size, 1}) })
}

// drawChain works backwards: it picks the last step, and then a chain for the shape
// that the step needs.
func drawChain(t *rapid.T, shape []int, steps int, l limits) view {
	if steps == 0 || len(shape) == 0 {
		return drawStorage(t, shape, l)
	}
	before := func(shape []int) view { return drawChain(t, shape, steps-1, l) }
	// Steps on the last axis change the traversal the most.
	axis := drawFrom(t, []int{len(shape) - 1, below(t, len(shape)), below(t, len(shape))})
	parent, hasRoom := slices.Clone(shape), 3*sizeOf(shape) <= mostStorage
	switch choice := below(t, 11); {
	case choice < 3 && hasRoom:
		start, every := below(t, min(shape[axis]+2, 17)), drawFrom(t, []int{1, 1, 1, 2, 3})
		stop := start + shape[axis]*every
		parent[axis] = stop + below(t, 3)
		l.flat = true // not every slice of a nested mode has a layout
		return before(parent).slice(axis, start, stop, every)
	case choice < 7:
		order := drawOrder(t, len(shape))
		if len(shape) == 2 {
			order = []int{1, 0}
		}
		for i, from := range order {
			parent[from] = shape[i]
		}
		return before(parent).permute(order...)
	case choice == 7 && hasRoom:
		axis, size := below(t, len(shape)+1), 1+below(t, 3)
		return before(slices.Insert(parent, axis, size)).pick(axis, below(t, size))
	case choice == 8 && !l.injective:
		return before(drawNarrower(t, shape)).broadcast(shape...)
	case choice == 9 && slices.Contains(shape, 1):
		axis := slices.Index(shape, 1)
		return before(slices.Delete(parent, axis, axis+1)).unsqueeze(axis)
	}
	return before(shape).flip(axis)
}

func drawStorage(t *rapid.T, shape []int, l limits) view {
	switch choice := below(t, 6); {
	case choice == 5 && !l.flat && sizeOf(shape) > 1:
		return laidOut(drawNested(t, shape))
	case choice >= 3:
		return shifted(below(t, 16), shape...)
	}
	return packed(shape...)
}

// drawNested splits modes where it can, and lays the leaves out in any order.
func drawNested(t *rapid.T, shape []int) layout.Layout {
	const mostSplits = 6 // which leaves room for the axes that a chain adds
	var sizes, ends []int
	for axis, size := range shape {
		for again := true; again && len(sizes)-axis < mostSplits; again = oneIn(t, 2) {
			var divisors []int
			for d := 2; d < size; d++ {
				if size%d == 0 {
					divisors = append(divisors, d)
				}
			}
			if len(divisors) > 0 {
				inner := drawFrom(t, divisors)
				sizes, size = append(sizes, inner), size/inner
			}
		}
		sizes = append(sizes, size)
		ends = append(ends, len(sizes))
	}
	strides, next := make([]int, len(sizes)), 1
	for _, leaf := range drawOrder(t, len(sizes)) {
		strides[leaf] = next * drawFrom(t, []int{1, 1, 1, -1})
		next = next*sizes[leaf] + drawFrom(t, []int{0, 0, 0, 1})
	}
	var modes []layout.Layout
	start := 0
	for _, end := range ends {
		modes, start = append(modes, must(layout.Strided(sizes[start:end], strides[start:end]))), end
	}
	return must(layout.Nest(modes...))
}

// axisSets are in any order and count from either end. An empty one means all axes.
func axisSets(rank int) *rapid.Generator[[]int] {
	return rapid.Custom(func(t *rapid.T) []int {
		count := min(rank, drawFrom(t, []int{0, 1, 1, 1, 1, 2, 2, 3, 4}))
		return mapped(drawOrder(t, rank)[:count], func(axis int) int { return drawFrom(t, []int{axis, axis - rank}) })
	})
}
