package layout

import (
	"math/bits"
	"slices"
)

// Tiled returns the layout of shape that is stored tile by tile: the tiles lie
// in row-major order, and so do the elements of each. The tile must divide the
// shape. An axis takes two leaves, or one if the tile is 1 or the whole axis.
func Tiled(shape, tile []int) (Layout, error) {
	if _, err := Strided(shape, make([]int, len(shape))); err != nil {
		return Layout{}, err
	}
	if len(tile) != len(shape) {
		return Layout{}, invalid("a tile of rank %d for the shape %v", len(tile), shape)
	}
	counts, inner := make([]int, len(shape)), make([]int, len(shape))
	for i, size := range shape {
		if tile[i] < 1 || size%tile[i] != 0 {
			return Layout{}, invalid("the tile %v does not divide the shape %v", tile, shape)
		}
		counts[i], inner[i] = size/tile[i], min(tile[i], max(size, 1))
	}
	within, among := RowMajor(inner...), RowMajor(counts...)
	modes := make([]Layout, len(shape))
	for i := range modes {
		element, block := within.leaves[i], among.leaves[i]
		block.stride *= within.Size()
		switch {
		case block.size == 1:
			modes[i].leaves = []leaf{element}
		case element.size == 1:
			modes[i].leaves = []leaf{block}
		default:
			modes[i].leaves = []leaf{element, block}
		}
	}
	return Nest(modes...)
}

// Morton returns the layout of shape in Z-order: an offset interleaves the bits
// of the coordinates, with the last axis in the lowest bit. Sizes are powers of
// two, and an axis that runs out of bits drops out of the turn.
//
// Each interleaved bit takes a leaf, so the largest square is 256×256. Past
// that, put tiles in Z-order: [BlockedProduct] of RowMajor(64, 64) and
// Morton(64, 64) covers 4096×4096.
func Morton(shape ...int) (Layout, error) {
	if _, err := Strided(shape, make([]int, len(shape))); err != nil {
		return Layout{}, err
	}
	longest := 1
	for _, size := range shape {
		if bits.OnesCount(uint(size)) != 1 {
			return Layout{}, invalid("Morton order needs powers of two, not %v", shape)
		}
		longest = max(longest, size)
	}
	modes := make([]Layout, len(shape))
	for bit, stride := 1, 1; bit < longest; bit *= 2 {
		for i, size := range slices.Backward(shape) {
			if bit < size {
				modes[i].leaves = append(modes[i].leaves, leaf{2, stride})
				stride *= 2
			}
		}
	}
	for i := range modes {
		modes[i] = Coalesce(modes[i])
	}
	l := nest(modes...)
	if len(l.leaves) > MaxLeaves {
		return Layout{}, invalid("Morton order of %v needs %d leaves, and the limit is %d: put tiles in Morton order "+
			"instead, with BlockedProduct of RowMajor(tile...) and Morton(tiles on each axis...)", shape, len(l.leaves), MaxLeaves)
	}
	return l, nil
}
