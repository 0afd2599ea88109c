package inner

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu/blocking"
	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

// A foldPair has the two loops in Go.
type foldPair struct{ along, across simd.FoldLoop }

// FoldLoops has the loops of one fold on one kind.
type FoldLoops struct {
	// Vector is the shortest row that is worth a loop of its own.
	Vector int
	// size is the bytes of an element.
	size int
	// laneBytes is the size of a state in each of its planes, for a fold that takes wide rows in strips.
	laneBytes int
	// along and across start with the loop for any row.
	along, across []foldTier
}

// A foldTier is a loop for rows of some length or more.
type foldTier struct {
	loop   simd.FoldLoop
	length int
}

// use adds the loops of a set. Only the first sets Vector, which shapes the order of a sum's terms.
func (l *FoldLoops) use(pair simd.FoldPair, lanes int, first bool) {
	if first && pair.Across != nil {
		l.Vector = lanes
	}
	if pair.Along != nil {
		l.along = append(l.along, foldTier{alongOf(pair), lanes})
	}
	if pair.Across != nil {
		l.across = append(l.across, foldTier{pair.Across, lanes})
	}
}

// alongOf gives short rows to the loop for them, if there is one.
func alongOf(pair simd.FoldPair) simd.FoldLoop {
	if pair.Short == nil {
		return pair.Along
	}
	return func(states, in unsafe.Pointer, length, rows, pitch, ahead int, order *simd.Order) {
		short := 0
		if rows >= 4 && uint(pitch-1) < blocking.LineBytes && length <= blocking.LineBytes {
			short = rows &^ 3
			pair.Short(states, in, length, short, pitch, 2*ahead, order) // for one stream
		}
		if short < rows {
			pair.Along(unsafe.Add(states, 8*short), unsafe.Add(in, short*pitch), length, rows-short, pitch, ahead, order)
		}
	}
}

// Run folds a plane into states: one for each row if along, and else one for each column.
func (l *FoldLoops) Run(along bool, states unsafe.Pointer, in Plane, order *simd.Order) {
	if !along && l.laneBytes > 0 && in.Rows >= stripRows && in.Length*l.laneBytes >= 2*stripStateBytes {
		l.acrossStrips(states, in, order)
		return
	}
	l.run(along, states, in, l.ahead(in), order)
}

const (
	// stripStateBytes is the size of a plane of a strip's states, which all stay in the first cache.
	stripStateBytes = 8 << 10
	// stripRows is the fewest rows that pay for starting the streams anew in each strip.
	stripRows = 64
	// streamAheadBytes is how much of each stream a fold keeps on its way from memory.
	streamAheadBytes = 4 << 10
)

// acrossStrips takes a wide plane a strip of columns at a time. The last strip also takes what is left.
func (l *FoldLoops) acrossStrips(states unsafe.Pointer, in Plane, order *simd.Order) {
	width := stripStateBytes / l.laneBytes
	for done := 0; done < in.Length; {
		strip := Plane{unsafe.Add(in.First, done*l.size), width, in.Rows, in.Pitch}
		if in.Length-done < width+width/2 {
			strip.Length = in.Length - done
		}
		l.run(false, unsafe.Add(states, done*l.laneBytes), strip, ints.CeilDiv(streamAheadBytes, width*l.size)*in.Pitch, order)
		done += strip.Length
	}
}

// run prefetches so many bytes ahead of what it reads.
func (l *FoldLoops) run(along bool, states unsafe.Pointer, in Plane, ahead int, order *simd.Order) {
	tiers := l.across
	if along {
		tiers = l.along
	}
	i := len(tiers) - 1
	for in.Length < tiers[i].length {
		i--
	}
	tiers[i].loop(states, in.First, in.Length, in.Rows, in.Pitch, ahead, order)
}

// ahead returns the distance at which a loop prefetches each of its streams.
func (l *FoldLoops) ahead(in Plane) int {
	const near, far = 384, streamAheadBytes
	// Far beyond a short row lies a gap, unless the next row does.
	if bytes := in.Length * l.size; bytes <= far && uint(in.Pitch) > uint(2*bytes) {
		return near
	}
	return far
}

// The folds, and their states.
const (
	FoldSum     = iota // a sum, of SumKind
	FoldProd           // an integer of the same size, or for floats a product
	FoldMax            // the greatest value in an order
	FoldArgMax         // the greatest key and its step, of at least four bytes. Folding along sets them.
	FoldMoments        // in float64, the sum of distances from a pivot, that of their squares, and the pivot
	foldCount
)

func (t *Table) setFolds() {
	bySize := [...][foldCount]foldPair{1: onIntegers[int8, int32](), 2: onIntegers[int16, int32](), 4: onIntegers[int32, int32](), 8: onIntegers[int64, int64]()}
	for kind := range dtype.Count {
		pairs := bySize[kind.Size()]
		switch kind {
		case dtype.Float16, dtype.BFloat16:
			onFloats[float32, float32](&pairs)
			pairs[FoldSum], pairs[FoldProd] = t.onHalves(kind, pairs[FoldSum], 4), t.onHalves(kind, pairs[FoldProd], int(unsafe.Sizeof(ScaledProduct{})))
			pairs[FoldMoments] = t.onHalves(kind, pairs[FoldMoments], 8)
		case dtype.Float32:
			onFloats[float32, float64](&pairs)
		case dtype.Float64:
			onFloats[float64, float64](&pairs)
		}
		for fold, pair := range pairs {
			t.Folds[fold][kind] = FoldLoops{1, kind.Size(), 0, []foldTier{{loop: pair.along}}, []foldTier{{loop: pair.across}}}
		}
	}
}

type signed interface{ int8 | int16 | int32 | int64 }

// onIntegers serves unsigned kinds too, and the comparisons of floats.
func onIntegers[E signed, K int32 | int64]() [foldCount]foldPair {
	return [foldCount]foldPair{
		FoldSum: repeated[E](foldAdd[E, E], 0), FoldProd: repeated[E](foldMul[E, E], 1),
		FoldMax: {maxAlong[E], maxAcross[E]}, FoldArgMax: {argMaxAlong[E, K], argMaxAcross[E, K]},
	}
}

func onFloats[E, S dtype.Float](pairs *[foldCount]foldPair) {
	pairs[FoldSum] = repeated[E](foldAdd[E, S], S(NegativeZero))
	pairs[FoldProd] = foldPair{productsAlong[E], productsAcross[E]}
	pairs[FoldMoments] = foldPair{momentsAlong[E], momentsAcross[E]}
}

// onHalves widens each row for the loops of float32.
func (t *Table) onHalves(kind dtype.Kind, pair foldPair, stateSize int) foldPair {
	widened := func(loop simd.FoldLoop, perRow, perColumn int) simd.FoldLoop {
		return func(states, in unsafe.Pointer, length, rows, pitch, _ int, _ *simd.Order) {
			room := IdleChunks.Get().(*Chunks)
			defer IdleChunks.Put(room)
			for row := range rows {
				for done := 0; done < length; done += ChunkElements {
					n := min(length-done, ChunkElements)
					t.Casts[kind][dtype.Float32](unsafe.Pointer(room), unsafe.Add(in, row*pitch+2*done), nil, n)
					loop(unsafe.Add(states, row*perRow+done*perColumn), unsafe.Pointer(room), n, 1, 0, 0, nil)
				}
			}
		}
	}
	return foldPair{widened(pair.along, stateSize, 0), widened(pair.across, 0, stateSize)}
}

// A grid is a plane or its transpose, for the loops that serve both. Its steps count bytes.
type grid struct {
	first        unsafe.Pointer
	column, line int
}

// stretch is how many elements of a row are folded on their own first, which lessens drift.
const stretch = 256

func repeated[E, S dtype.Number](fold func(results []S, identity S, in grid, lines int), identity S) foldPair {
	size := int(unsafe.Sizeof(E(0)))
	return foldPair{
		along: func(states, in unsafe.Pointer, length, rows, pitch, _ int, _ *simd.Order) {
			for done := 0; done < length; done += stretch {
				fold(unsafe.Slice((*S)(states), rows), identity, grid{unsafe.Add(in, done*size), pitch, size}, min(stretch, length-done))
			}
		},
		across: func(states, in unsafe.Pointer, length, rows, pitch, _ int, _ *simd.Order) {
			fold(unsafe.Slice((*S)(states), length), identity, grid{in, size, pitch}, rows)
		},
	}
}

func maxAlong[E signed](states, in unsafe.Pointer, length, rows, pitch, _ int, order *simd.Order) {
	o, results := orderingOf[E](order), unsafe.Slice((*E)(states), rows)
	for row := range results {
		best := o.rank(results[row])
		for _, x := range RowAt[E](in, row, pitch, length) {
			best = max(best, o.rank(x))
		}
		results[row] = o.ofRank(best)
	}
}

func maxAcross[E signed](states, in unsafe.Pointer, length, rows, pitch, _ int, order *simd.Order) {
	o, best := orderingOf[E](order), unsafe.Slice((*E)(states), length)
	for i, x := range best {
		best[i] = o.rank(x)
	}
	for row := range rows {
		for i, x := range RowAt[E](in, row, pitch, length) {
			best[i] = max(best[i], o.rank(x))
		}
	}
	for i, x := range best {
		best[i] = o.ofRank(x)
	}
}

func argMaxAlong[E signed, K int32 | int64](states, in unsafe.Pointer, length, rows, pitch, _ int, order *simd.Order) {
	o, keys, steps := orderingOf[E](order), RowAt[K](states, 0, 0, rows), RowAt[K](states, 1, simd.FoldPlane, rows)
	for row := range rows {
		xs := RowAt[E](in, row, pitch, length)
		best, step := keyOf[E, K](o, xs[0]), 0
		for i, x := range xs {
			if key := keyOf[E, K](o, x); key > best {
				best, step = key, i
			}
		}
		keys[row], steps[row] = best, K(step)
	}
}

func argMaxAcross[E signed, K int32 | int64](states, in unsafe.Pointer, length, rows, pitch, _ int, order *simd.Order) {
	o, keys, steps := orderingOf[E](order), RowAt[K](states, 0, 0, length), RowAt[K](states, 1, simd.FoldPlane, length)
	for row := range rows {
		for i, x := range RowAt[E](in, row, pitch, length) {
			if key := keyOf[E, K](o, x); key > keys[i] {
				keys[i], steps[i] = key, K(row)
			}
		}
	}
}

func momentPlanes(states unsafe.Pointer, n int) (sums, squares, pivots []float64) {
	return RowAt[float64](states, 0, 0, n), RowAt[float64](states, 1, simd.FoldPlane, n), RowAt[float64](states, 2, simd.FoldPlane, n)
}

func momentsAlong[E dtype.Float](states, in unsafe.Pointer, length, rows, pitch, _ int, _ *simd.Order) {
	sums, squares, pivots := momentPlanes(states, rows)
	for row, pivot := range pivots {
		for xs := RowAt[E](in, row, pitch, length); len(xs) > 0; xs = xs[min(stretch, len(xs)):] {
			var sum, square float64
			for _, x := range xs[:min(stretch, len(xs))] {
				distance := float64(x) - pivot
				sum, square = sum+distance, square+distance*distance
			}
			sums[row] += sum
			squares[row] += square
		}
	}
}

func momentsAcross[E dtype.Float](states, in unsafe.Pointer, length, rows, pitch, _ int, _ *simd.Order) {
	sums, squares, pivots := momentPlanes(states, length)
	for row := range rows {
		for i, x := range RowAt[E](in, row, pitch, length) {
			distance := float64(x) - pivots[i]
			sums[i] += distance
			squares[i] += distance * distance
		}
	}
}

// SumKind returns the kind in which sums are kept.
func SumKind(kind dtype.Kind) dtype.Kind {
	if kind == dtype.Float32 {
		return dtype.Float64
	}
	return kind.Partial()
}

// A Plane is rows of adjacent elements, Pitch bytes apart.
type Plane struct {
	First               unsafe.Pointer
	Length, Rows, Pitch int
}

// Row returns the address of row i.
func (p Plane) Row(i int) unsafe.Pointer { return unsafe.Add(p.First, i*p.Pitch) }
