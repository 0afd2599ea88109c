package plan

import (
	"cmp"
	"slices"
)

// BlockElements is the most elements in a block. A few operands' blocks fit a
// core's cache together.
const BlockElements = 4096

// LineBytes is the size of a cache line.
const LineBytes = 64

const tileSide = 64

// TileBytes bounds the copies that a tile needs, which stay in a core's second cache.
const TileBytes = 1 << maxTileAxes

const maxTileAxes = 18

// tileLines is the most cache lines in a run of a tile.
const tileLines = 63

// Blocks is a nest cut into boxes, for the CPU.
type Blocks struct {
	Nest Nest
	// Tiled reports that the blocks are tiles over axes on which the operands disagree.
	Tiled bool
	// A block spans part or all of the axes up to Cut, and Width steps of axis 0.
	Cut, Width int
	// Count is the number of blocks, and Elements the size of a whole one.
	Count, Elements int

	extents [maxTileAxes]int32
}

// Blocks cuts the nest into runs of its innermost loops, or into tiles where an
// input runs crosswise.
func (n Nest) Blocks() Blocks {
	n, crosswise := n.Crosswise()
	return n.cut(BlockElements, crosswise)
}

// Runs cuts the nest into blocks of at most limit elements that follow one another in
// the order of the loops.
func (n *Nest) Runs(limit int) Blocks { return n.cut(limit, false) }

func (n *Nest) cut(limit int, tiled bool) Blocks {
	b := Blocks{Nest: *n, Tiled: tiled, Elements: 1}
	for i := range n.Axes {
		room := limit / b.Elements
		if i == 0 && tiled {
			room /= min(n.Axes[1].Size, tileSide)
		}
		if i > 0 && room < 2 || i == maxTileAxes {
			break
		}
		b.span(i, min(n.Axes[i].Size, room))
		if room < n.Axes[i].Size && (i > 0 || !tiled) {
			break
		}
	}
	b.count()
	return b
}

// span extends the blocks over their next axis.
func (b *Blocks) span(axis, extent int) {
	b.Cut, b.extents[axis] = axis, int32(extent)
	b.Elements *= extent
}

func (b *Blocks) count() {
	b.Count, b.Width = 1, int(b.extents[0])
	for i := range b.Nest.Axes {
		if size := b.Nest.Axes[i].Size; i > b.Cut {
			b.Count *= size
		} else {
			b.Count *= CeilDiv(size, int(b.extents[i]))
		}
	}
}

// Block returns the loops of one block, clipped at the edges. It keeps their
// axes in room.
func (b *Blocks) Block(index int, room []Axis) (block Nest) {
	block.Axes, block.Origins = append(room[:0], b.Nest.Axes[:b.Cut+1]...), b.Nest.Origins
	for i := 0; i <= b.Cut || index > 0; i++ {
		axis, extent := &b.Nest.Axes[i], 1
		if i <= b.Cut {
			extent = int(b.extents[i])
		}
		if extent == axis.Size {
			continue
		}
		start := index * extent
		if start < axis.Size {
			index = 0
		} else {
			blocks := CeilDiv(axis.Size, extent)
			start, index = index%blocks*extent, index/blocks
		}
		for operand := range &axis.Strides {
			block.Origins[operand] += start * axis.Strides[operand]
		}
		if i <= b.Cut {
			block.Axes[i].Size = min(extent, axis.Size-start)
		}
	}
	return block
}

// Crossing returns a bit for each input that the blocks would read in short runs, where
// other axes have the rest of them. Elements have size bytes.
func (b *Blocks) Crossing(inputs, size int) (crossing uint) {
	var room [maxTileAxes]int
	for input := range inputs {
		operand, run := In+input, crossingBytes/size
		for _, i := range b.Nest.memoryOrder(operand, room[:0]) {
			axis, extent := &b.Nest.Axes[i], 1
			if i <= b.Cut {
				extent = int(b.extents[i])
			}
			slower := func(a Axis) bool { return abs(a.Strides[operand]) > abs(axis.Strides[operand]) }
			if extent < min(axis.Size, run) && slices.ContainsFunc(b.Nest.Axes[:i], slower) {
				crossing |= 1 << input
			}
			run /= axis.Size
		}
	}
	return crossing
}

// crossingBytes is the shortest run that memory delivers near its full rate.
const crossingBytes = 1024

// memoryOrder appends the axes on which an operand moves, fastest first.
func (n *Nest) memoryOrder(operand int, order []int) []int {
	for i := range n.Axes {
		if n.Axes[i].Strides[operand] != 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(abs(n.Axes[a].Strides[operand]), abs(n.Axes[b].Strides[operand]))
	})
	return order
}

// Tiles cuts the nest into boxes of at most limit elements of size bytes, in which the
// loops' own order and each crossing input have runs as long as that allows.
func (n *Nest) Tiles(crossing uint, size, limit int) Blocks {
	extents, orders := make([]int, len(n.Axes)), [][]int{make([]int, len(n.Axes))}
	for i := range n.Axes {
		orders[0][i] = i
	}
	for input := range MaxInputs {
		if crossing>>input&1 != 0 {
			orders = append(orders, n.memoryOrder(In+input, nil))
		}
	}
	// Rows of an odd number of cache lines spread over all of the cache's sets.
	run := tileLines * LineBytes / size
	for n.reach(extents, orders, run) > limit {
		run = max(run-2*LineBytes/size, run/2)
	}

	b := Blocks{Nest: Nest{Axes: make([]Axis, 0, len(n.Axes)), Origins: n.Origins}, Tiled: true, Elements: 1}
	for _, inside := range [...]bool{true, false} {
		for i, extent := range extents {
			if (extent > 1 || i == 0) == inside {
				b.Nest.Axes = append(b.Nest.Axes, n.Axes[i])
				if inside {
					b.span(len(b.Nest.Axes)-1, extent)
				}
			}
		}
	}
	b.count()
	return b
}

// reach sets the extents of the smallest box that has a run in each order of the axes, and
// returns its size.
func (n *Nest) reach(extents []int, orders [][]int, run int) (elements int) {
	for i := range extents {
		extents[i] = 1
	}
	for _, order := range orders {
		left := run
		for _, i := range order {
			extents[i] = max(extents[i], min(n.Axes[i].Size, left))
			left /= n.Axes[i].Size
		}
	}
	elements = 1
	for _, extent := range extents {
		elements *= extent
	}
	return elements
}
