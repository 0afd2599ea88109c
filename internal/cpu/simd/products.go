package simd

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// The micro-kernel takes a strip of rows of a, and one or several panels of b's columns.
const (
	StripRows  = 6
	PanelBytes = 64
)

// A GemmLoop multiplies rows of a by b, and writes the result to out or adds it there. No size is
// zero, and the steps count bytes. Cutting b into panels changes no bits, and nor does cutting a for Tiles.
type GemmLoop func(out, a, b unsafe.Pointer, outRow, aRow, aTerm, bTerm, bNext, rows, columns, terms int, add bool)

// A Gemm has the loops for one kind of b. They widen a narrow b to float32, which a then is.
type Gemm struct {
	// Tiles takes up to StripRows rows. b is panels of adjacent columns, which are PanelBytes wide
	// and bNext apart. All columns of a narrow b are adjacent.
	Tiles GemmLoop
	// For Dots, the terms of both factors are adjacent, and the columns of b are bNext apart.
	Dots GemmLoop
}

// A PanelLoop copies lines of adjacent columns to panels that are toNext apart, and may fill up the last one with zeros.
type PanelLoop func(to, from unsafe.Pointer, toTerm, toNext, fromTerm, columns, terms int)

// GroupLoops use dot-product instructions. To Tiles and Panels a term is a group: the successive terms that fill 4 bytes.
// Dots takes single terms of the narrow kind in both factors, and only Quads have it.
type GroupLoops struct {
	Gemm
	Panels PanelLoop
}

// ProductLoops has the loops of matrix products.
type ProductLoops struct {
	// Gemms go by the kind of b. IntegerGemms have sums of int32, for a and b that hold values of int8.
	// They add up to 2^10 terms in a lane of float32, which is exact.
	Gemms, IntegerGemms [dtype.Count]Gemm
	// Panels go by the kind that they read, and widen as Gemms do.
	Panels [dtype.Count]PanelLoop

	// Pairs are of bfloat16, and flush subnormal numbers to zero. ExactPairs is their Tiles without that. It adds in the
	// same order, and so gives the same bits unless CountTiny, which reads lines of whole pairs, finds some in a factor.
	Pairs      GroupLoops
	ExactPairs GemmLoop
	CountTiny  func(first unsafe.Pointer, pitch, lines, pairs int) int
	// Quads are of int8. Their Tiles adds 128 to each element of a, since the instruction wants one factor without a sign.
	// Their Dots gives the plain sums.
	Quads GroupLoops
}

// These report whether the processor has the instructions of Pairs and of Quads, given AVX-512.
var (
	HasPairs = cpu.X86.HasAVX512BF16
	HasQuads = cpu.X86.HasAVX512VNNI
)
