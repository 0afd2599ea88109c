package kernels

import "structs"

// Conv is the family of convolutions without tensor cores.
const Conv Family = "conv"

// ConvRunVectors is the most vectors of one column that a thread stages at a time.
const ConvRunVectors = 7

// ConvAxis is one loop of a convolution, with its steps in bytes. A block or a stage takes Chunk of its Size.
type ConvAxis struct {
	_                     structs.HostLayout
	Size, In, Out, Weight int64
	Chunk, Chunks         Divisor
}

// ConvWindow is the height or the width. Result r and tap t meet at pixel r×Stride + t×Dilation - Padding.
type ConvWindow struct {
	_                                 structs.HostLayout
	Pixels, Stride, Dilation, Padding int64
	// Step is the pixels between staged rows or columns.
	Step          int64
	Results, Taps ConvAxis
}

// Convolution describes a launch of a conv kernel.
//
// A block takes a tile of results in some planes, and goes through the terms in stages. A thread takes a
// strip of one column, for a set of filters. Along the height it takes every Classes-th result, and a stage every
// Phases-th tap. Both are then a Step apart in the image, so that the taps slide over the staged rows.
type Convolution struct {
	_ structs.HostLayout
	// Packed has StageVectors of the Weights for each of the Stages of each chunk of planes and filters.
	Out, In, Weights, Packed uint64
	Stages, StageVectors     uint32
	// The planes are groups if Grouped is 1, and else images. Images has what they leave.
	Grouped                           uint32
	Images, Planes, Filters, Channels ConvAxis
	Height, Width                     ConvWindow
	// A class has ClassRows results, and the first LongClasses one more.
	Classes, Phases Divisor
	ClassRows       int64
	LongClasses     uint32
	// These are the bytes between staged rows in the image, and between the results of a strip.
	InDown, OutDown int64
	// A block has Strips and Sets. A stage's weights are by channel, column, plane, set, row and filter, with room for TapRoom rows.
	Strips, Sets, TapRoom, SetFilters Divisor

	// The staged pixels follow the weights, by plane, channel, column and row. A column has Vectors, in Runs.
	Columns, Runs             Divisor
	Vectors, RunVectors, Jobs uint32
	// These are bytes of shared memory, from one column, channel, result and tap to the next, and between columns of weights.
	ColumnPitch, ChannelPitch, ResultPitch, TapPitch, WeightPitch uint32
	// Interleaved is 1 if neighbouring threads stage neighbouring channels, and not columns.
	Interleaved uint32
}
