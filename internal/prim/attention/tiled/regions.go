package tiled

import "github.com/layouttensor/layouttensor/tile"

// A region of a mask is the rows of a job by regionKeys keys, which every size of tile divides.
const regionKeys = 128

// What a region does to its scores. Its elements' bits add up to this.
const open, hidden, mixed = 1, 2, open | hidden

// survey finds what each region of a mask does, so that attention can skip those that are hidden, and not load those
// that are open. Elements past the edges count as hidden.
//
//layouttensor:tile rows=1|16|64|128
func survey(blk *tile.Block, regions tile.Tensor4[uint8], mask tile.Tensor4[bool], rows int) {
	batch, head := blk.Z/mask.Size(1), blk.Z%mask.Size(1)
	bits := tile.Map(mask.Index(batch).Index(head).Load(rows, regionKeys, blk.Y, blk.X), func(allowed bool) uint8 {
		if allowed {
			return open
		}
		return hidden
	})
	either := func(a, b uint8) uint8 { return a | b }
	regions.Index(batch).Index(head).Store(blk.Y, blk.X, tile.ReduceColumns(tile.ReduceRows(bits, either), either))
}
