package kernels

import "structs"

// MatMul is the family of matrix products without tensor cores.
const MatMul Family = "matmul"

const (
	// LargeTile is the side of a block's square of results in the tiles traversal.
	LargeTile = 128
	// SmallTile is the side where large tiles would be partly empty, or too few to fill the card.
	SmallTile = 64
	// WorkerTerms is how many terms a thread loads at once in the along traversal.
	WorkerTerms = 8
)

// Factor locates one input of a product. Its strides count elements: Side is the
// step to the next row of the left factor, or the next column of the right one.
type Factor struct {
	_           structs.HostLayout
	Address     uint64
	Side, Inner int64
	Batch       [MaxAxes]int64
}

// Product describes a launch of a matrix product, whose Results lie densely in the
// order batch, row, column.
type Product struct {
	_           structs.HostLayout
	Left, Right Factor
	Out         uint64
	// Each of Parts blocks adds up PartTerms of the Terms of a result. More than one part
	// is split-K: each writes an array of partial results, which are float32 for the halves.
	Terms         uint64
	PartTerms     uint32
	Parts         Divisor
	Results       uint32
	Rows, Columns uint32
	// Down and Across count the tiles of a matrix, or without tiles its elements. In a thin
	// product, a tile is the results of a block.
	Down, Across Divisor
	// Workers threads share a result, except in tiles. If Adjacent is not 0, they are
	// consecutive threads. Otherwise consecutive threads take consecutive results.
	Workers, Adjacent uint32
	// Rounded, if it is not 0, rounds sums of a half kind to that kind. Partial results never are.
	Rounded uint32
	Rank    uint32
	Batch   [MaxAxes]Divisor
}
