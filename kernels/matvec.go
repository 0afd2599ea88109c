package kernels

import "structs"

// FusedMatVec is the family of thin products, of a few rows with a matrix. It is PTX, with holes for an epilogue.
const FusedMatVec Family = "fused_matvec"

const (
	// FewRows is the rows that a block takes in a thin product of more than one.
	FewRows = 4
	// MoreRows is what it may take of float32, which has no tensor cores to turn to.
	MoreRows = 8
	// OneRowLines is how many vectors of the matrix a thread loads at once for one row.
	OneRowLines = 8
	// FewRowsLines is the same for more rows, which leave it fewer registers.
	FewRowsLines = 4
	// CastLanes is the lanes of a vector of int8 that meets more than one row of floats.
	CastLanes = 8
	// EpilogueInputs is the most tensors that an epilogue reads beside the product.
	EpilogueInputs = MaxInputs - 2
	// EpilogueBatchAxes is the most axes of a batch along which they have strides of their own.
	EpilogueBatchAxes = 2
)

// Beside locates a tensor with an element for each result of a product. Its strides count bytes.
// The last of Batch steps through all the remaining axes.
type Beside struct {
	_           structs.HostLayout
	Address     uint64
	Row, Column int64
	Batch       [EpilogueBatchAxes]int64
}

// ThinProduct describes a launch of a thin product. Out takes the place of the product's own.
type ThinProduct struct {
	_       structs.HostLayout
	Product Product
	// Cluster is 1, or the number of parts if their blocks are a cluster, whose first adds up their sums.
	Cluster uint32
	Out     Beside
	In      [EpilogueInputs]Beside
	// Constants has the words of the epilogue's.
	Constants [2 * MaxConstants]uint32
}
