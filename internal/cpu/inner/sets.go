package inner

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

// tableOf returns the table of the last set, which builds on those before it.
func tableOf(sets []*simd.Set) *Table {
	t := newTable("go")
	for kind := range dtype.Count {
		t.useElementwise(sets, kind)
	}
	for i, s := range sets {
		t.use(s, i == 0)
	}
	return t
}

// use replaces the other loops that a set has.
func (t *Table) use(s *simd.Set, first bool) {
	t.Name = s.Name
	for kind := range dtype.Count {
		t.useFolds(s, kind, first)
		stored := storedKind(kind)
		if loop := s.Scans[stored].Along; loop != nil && kind != dtype.Bool {
			t.Scans[kind].Along = loop
		}
		if loop := s.Scans[stored].Across; loop != nil && kind != dtype.Bool {
			t.Scans[kind].Across = loop
		}
		if loops := s.Scatters[stored]; loops.Rows != nil {
			t.Scatters[kind] = loops
		}
		if loop := s.Filters[kind]; loop != nil {
			t.Filters[kind] = loop
		}
		if loop := s.Soften[kind]; loop != nil {
			t.Soften[kind] = loop
		}
		if loop := s.FindBins[kind]; loop != nil {
			t.FindBins[kind] = loop
		}
	}
	if s.PairedScan != nil {
		t.usePairedScan(s)
	}
	t.useProducts(&s.ProductLoops)
	if s.Moves.CopyRows != nil {
		t.moves = (*vectorMoves)(&s.Moves)
	}
	if s.Masks.Pack != nil {
		t.useMasks(&s.Masks)
	}
	if s.Selects.Keys8 != nil {
		t.useSelects(&s.Selects)
	}
	if s.Words != nil {
		t.Uniform = func(values []float64, counter, key uint64, precision int) {
			s.Uniform(unsafe.Pointer(&values[0]), len(values), counter, key, ^uint64(0)<<(64-precision))
		}
		t.Words = func(words []uint64, counter, key uint64) {
			s.Words(unsafe.Pointer(&words[0]), len(words), counter, key)
		}
	}
}

// storedKind returns the kind under which a set lists the loops that serve all integers of a size.
func storedKind(kind dtype.Kind) dtype.Kind {
	if kind.IsFloat() {
		return kind
	}
	return kind.Unsigned()
}

// useElementwise takes the loops of the sets for a kind.
func (t *Table) useElementwise(sets []*simd.Set, kind dtype.Kind) {
	replace := func(loop *OpLoop, sizes loopSizes, of func(*simd.Set) simd.Loop) {
		if l := widestLoop(sets, of, sizes, *loop); l != nil {
			*loop = l.run
		}
	}
	// A bool is a byte that is 0 or 1.
	number, size := kind, kind.Size()
	if kind == dtype.Bool {
		number = dtype.Uint8
	}
	for code := range op.Count {
		replace(&t.Ops[code][kind], operandSizes(code, kind), func(s *simd.Set) simd.Loop { return s.Ops[code][number] })
		replace(&t.Repeating[code][kind], loopSizes{size, size}, func(s *simd.Set) simd.Loop { return s.Repeating[code][kind] })
	}
	replace(&t.Weights[kind], loopSizes{size, size, size}, func(s *simd.Set) simd.Loop { return s.Weights[kind] })
	replace(&t.RepeatingWeights[kind], loopSizes{size, size}, func(s *simd.Set) simd.Loop { return s.RepeatingWeights[kind] })
	for to := range dtype.Count {
		if cast := widestLoop(sets, func(s *simd.Set) simd.Loop { return s.Casts[number][to] }, loopSizes{to.Size(), size}, nil); cast != nil {
			t.Casts[kind][to] = func(out, x, _ unsafe.Pointer, n int) { cast.run(out, x, nil, nil, n) }
		}
	}
}

// widestLoop returns that of the last set which has one, or nil.
func widestLoop(sets []*simd.Set, of func(*simd.Set) simd.Loop, sizes loopSizes, twin OpLoop) (widest *vectorLoop) {
	for _, s := range sets {
		if loop := of(s); loop.Run != nil {
			widest = &vectorLoop{loop, sizes, twin, widest}
		}
	}
	return widest
}

func (t *Table) useFolds(s *simd.Set, kind dtype.Kind, first bool) {
	stored, size, sumSize := storedKind(kind), kind.Size(), SumKind(kind).Size()
	pairs := [foldCount]simd.FoldPair{
		FoldSum: s.Sums[stored], FoldProd: s.Products[stored], FoldMax: s.Maxima[stored], FoldArgMax: s.ArgMaxima[stored], FoldMoments: s.Moments[stored],
	}
	laneSizes := [foldCount]int{FoldSum: sumSize, FoldProd: sumSize, FoldMax: size, FoldArgMax: max(size, 4), FoldMoments: 8}
	for fold, pair := range pairs {
		t.Folds[fold][kind].use(pair, s.Bytes/laneSizes[fold], first)
	}
	// Strips pay where the states outweigh the elements that a step reads.
	if pairs[FoldMoments].Across != nil && size < 8 {
		t.Folds[FoldMoments][kind].laneBytes = laneSizes[FoldMoments]
	}
}
