package simd

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

// A Set has the loops of one instruction set. The generated files fill it in, and what it lacks is nil.
// Package inner explains the loops that it passes on as they are.
type Set struct {
	Name string
	// Bytes is the width of its vectors.
	Bytes int

	// Ops has each op's loop by the kind of its last input, and Casts that from each kind to each other.
	Ops   [op.Count][dtype.Count]Loop
	Casts [dtype.Count][dtype.Count]Loop
	// Weights give Headroom × exp(x - y) for x ≤ y, and only prefetch z.
	Weights [dtype.Count]Loop
	// These are for a y that is one value, of which they read one vector.
	Repeating        [op.Count][dtype.Count]Loop
	RepeatingWeights [dtype.Count]Loop

	// Here and in Scans and Scatters, an unsigned kind stands for all integers of its size.
	Sums, Products, Maxima, ArgMaxima, Moments [dtype.Count]FoldPair

	Scans [dtype.Count]ScanPair
	// PairedScan is Along for one row of float32, whose length is a multiple of 8. It gives the bits of the narrower set.
	PairedScan func(out, in, carry unsafe.Pointer, n int, upcoming uintptr)

	ProductLoops
	Soften [dtype.Count]SoftenLoop

	Filters [dtype.Count]func(out, in, weights, starts unsafe.Pointer, terms, steps int, add bool)

	Moves    Moves
	Masks    Masks
	Selects  Selects
	Scatters [dtype.Count]struct {
		Rows   func(sums, indices, in unsafe.Pointer, n, bins, rowBytes, step, ahead int) (added int)
		Column func(sums, indices, in, picks, spilled, spilledBins unsafe.Pointer, chunks, bins, step int, empty uint64) (added int)
	}
	FindBins [dtype.Count]func(slots, doubts, in unsafe.Pointer, n int, bins unsafe.Pointer)

	// Words writes n words of 64 bits, two from each counter. n is a positive multiple of Bytes / 2.
	Words func(out unsafe.Pointer, n int, counter, key uint64)
	// Uniform writes the kept bits of those as float64 in [0, 1).
	Uniform func(out unsafe.Pointer, n int, counter, key, kept uint64)
}

// FilterBytes is the results in one step of a filter.
const FilterBytes = 256

// A SoftenLoop is a step of attention's running softmax. It turns rows of scores into weights, brings each
// row's inner.Softening up to date, and multiplies its sums by the decay. scale points to the factor of the
// scores. scoreBytes and sumsRow, which are the lengths of the rows, are multiples of PanelBytes.
type SoftenLoop func(scores, sums, states, scale unsafe.Pointer, scoresRow, sumsRow, rows, scoreBytes int)

// A FoldLoop takes rows of adjacent elements, pitch bytes apart, into adjacent states. A
// state of several numbers has them FoldPlane bytes apart. It prefetches so many bytes ahead of what it reads.
type FoldLoop func(states, in unsafe.Pointer, length, rows, pitch, ahead int, order *Order)

// A FoldPair has a loop with a state for each row, and one with a state for each column.
type FoldPair struct {
	Along, Across FoldLoop
	// Short, if there is one, is Along for a multiple of four rows that are at most a cache line apart. Its states have 8 bytes.
	Short FoldLoop
}

// A ScanLoop writes the running sums of rows that are pitch bytes apart, packed. It may
// prefetch rows like them from upcoming.
type ScanLoop func(out, in, carries unsafe.Pointer, length, rows, pitch int, upcoming uintptr)

// A ScanPair has a loop that starts each row from the first carry, and leaves the last row's
// total there, and one with a carry for each column.
type ScanPair struct{ Along, Across ScanLoop }

// Moves has the loops that move rows of at least 32 bytes. The arrays go by element size.
type Moves struct {
	// CopyRows prefetches the rows that lie ahead bytes on. FillRows fills each row with an element.
	CopyRows RowsLoop
	FillRows [9]RowsLoop
	// Transposes make rows from columns of at least 16 bytes. They prefetch as many, from ahead bytes on.
	Transposes [9]func(dst, src unsafe.Pointer, columns, rows, dstRow, srcColumn, ahead, aheadColumn int)
	// KeepRows copies adjacent rows through a mask that changes at an edge. The 64 bytes of masks
	// change in the middle, and the 32 from dropped on are zero.
	KeepRows func(dst, src, masks unsafe.Pointer, bytes, rows, edge, edgeStep, dropped int)
	// Prefetch asks for the cache lines of one or more bytes, at any address.
	Prefetch func(address uintptr, bytes int)

	// A set with the loops above may lack the rest.

	// Shuffles has the loops for few windows by their number, and first the loop for any.
	Shuffles [5]ShuffleLoop
	// Stream writes one or more whole cache lines past the cache, and prefetches as much from x and y.
	Stream func(dst, src unsafe.Pointer, bytes int, x, y uintptr)
	// StreamScaled is Stream for floats times a factor, without the prefetches.
	StreamScaled [9]func(dst, src, factor unsafe.Pointer, bytes int)
	// Fence puts what Stream wrote before any later store, as other cores see it.
	Fence func()
}

type (
	// A RowsLoop writes rows of some bytes. Its steps count bytes.
	RowsLoop func(dst, src unsafe.Pointer, bytes, rows, dstRow, srcRow, ahead int)
	// A ShuffleLoop fills pairs of adjacent groups, each with 16 bytes for each of count recipes.
	ShuffleLoop func(dst, src, recipes unsafe.Pointer, count, windows, pairs, srcGroup int)
)

// Masks has the loops that turn bools into bits, and that keep what some bits pick.
type Masks struct {
	// Pack writes one or more words with a bit for each of 64 bytes that is not zero, and counts those bits.
	Pack func(words, bools unsafe.Pointer, n int) (count int)
	// Pick4 and Pick8 copy the elements of their size whose bits are set, and may write a vector past their end.
	// lanes has eight bytes for each value of a vector's bits: the 32-bit lanes that it picks.
	Pick4, Pick8 func(out, in, bits unsafe.Pointer, bytes int, lanes unsafe.Pointer) (end uintptr)
	// List is Pick8 for the int64 from first on, with the lanes of Pick4. It may write two vectors past the end.
	List func(out unsafe.Pointer, first int, bits unsafe.Pointer, bytes int, lanes unsafe.Pointer) (end uintptr)
}

// Selects has the loops of selection, by their bits. They work on the keys of an Order, and n is a multiple of 8.
type Selects struct {
	// These write the keys of n elements. nans is 0 unless one is NaN.
	Keys8, Keys16, Keys32, Keys64 func(keys, elements unsafe.Pointer, n int, order *Order) (nans int)
	// These copy and count the keys on each side of a pivot. Each side needs room for all, and greater may be keys.
	Split32, Split64 func(greater, less, keys unsafe.Pointer, n int, pivot int64) (above, below int)
	// These list as int32 the places of the keys from least up. places has room for all.
	AtLeast32, AtLeast64 func(places, keys unsafe.Pointer, n int, least int64) (count int)
}
