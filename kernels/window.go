package kernels

import "structs"

// Window is the family that folds a window of an image into each result: the pools, and Resize.
const Window Family = "window"

// A Slide places the windows along one axis. Pixel j lies at j×Unit, and window i covers the Extent
// positions from i×Pitch + Offset on. Its taps are every Gap-th pixel there. Unit or Gap is 1.
type Slide struct {
	_                     structs.HostLayout
	Size, Length          int64
	Pitch, Offset, Extent int64
	// Limit, unless it is 0, is the end of the padding, which then counts in a mean.
	Limit     int64
	Unit, Gap LongDivisor
	// Scale is a power of two that keeps the sum of a window's weights at or below 1.
	Scale float64
	// Tent is 1 if the weights fall from the window's middle to its ends, and 0 if they are equal.
	Tent uint32
}

// WindowTiles describes a launch in which each block writes a tile of Planes × Rows × Columns results. It folds the
// input down into shared memory, and that across. Steps count bytes, and those in shared memory are pitches.
type WindowTiles struct {
	_                                                 structs.HostLayout
	Out, In                                           uint64
	Down, Across                                      Slide
	OutSet, OutPlane, InSet, InPlane, InRow, InColumn int64
	PlaneCount                                        uint64
	ColumnTiles, RowTiles, PlaneTiles, Columns        Divisor
	Planes, Rows                                      uint32
	RowPitch, PlanePitch, ColumnPitch                 uint32
	// Flip is the sign bit of signed integers, which are folded as unsigned ones.
	Flip uint32

	// On the way down, a row is Lines runs of Slots, and RowGroups threads share the rows of a slot.
	InLine, InTap        int64
	Lines, Slots         Divisor
	LinePitch, RowGroups uint32
	// A run goes along the planes if ByPlanes is 1, with RunStride elements to a step. If Aligned is 1, its slots are aligned vectors.
	ByPlanes, Aligned uint32
	RunStride         int32

	// On the way across, a thread takes a batch of planes if BatchesPlanes is 1, and else of rows. There are so many Others.
	BatchesPlanes          uint32
	OutBatch, OutOther     int64
	BatchPitch, OtherPitch uint32
	Others                 Divisor
}

// MaxTileRows bounds the Rows of WindowTiles.
const MaxTileRows = 64

// WindowLoop is one of the loops over the results of a WindowPass. Its steps count bytes.
type WindowLoop struct {
	_       structs.HostLayout
	Size    LongDivisor
	Out, In int64
}

// WindowPass describes a launch that folds long windows on one axis, with a team of threads for each of
// Count results.
type WindowPass struct {
	_              structs.HostLayout
	Out, In, Count uint64
	Slide          Slide
	// Loop Sliding counts the windows, whose pixels are Step bytes apart.
	Loops   [4]WindowLoop
	Step    int64
	Sliding uint32
	// A team's threads are Spacing apart in the block. Both are powers of two.
	Team, Spacing uint32
	// Mean is 0 for a maximum.
	Mean, InKind, OutKind uint32
}
