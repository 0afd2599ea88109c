package main

import (
	"fmt"
	"slices"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// A namedFold serves some kinds in a field of simd.Set. Its begin emits what it needs before its loops.
type namedFold struct {
	name, field string
	kinds       []dtype.Kind
	begin       func(*writer) fold
}

func folds() (all []namedFold) {
	add := func(name, field string, kinds []dtype.Kind, begin func(*writer) fold) {
		all = append(all, namedFold{name, field, kinds, begin})
	}
	floats := []dtype.Kind{dtype.Float16, dtype.BFloat16, dtype.Float32, dtype.Float64}
	for _, size := range []int{1, 2, 4, 8} {
		kind, bits := signedKinds[size], fmt.Sprint(8*size)
		integer := []dtype.Kind{kind.Unsigned()}
		float := slices.DeleteFunc(slices.Clone(floats), func(k dtype.Kind) bool { return k.Size() != size })
		add("sumInt"+bits, "Sums", integer, func(w *writer) fold { return repeated(w, kind, kind, opAdd) })
		add("prodInt"+bits, "Products", integer, func(w *writer) fold { return repeated(w, kind, kind, opMul) })
		add("max"+bits, "Maxima", append(integer, float...), func(w *writer) fold { return greatest(w, kind) })
		add("argMaxInt"+bits, "ArgMaxima", integer, func(w *writer) fold { return firstGreatest(w, kind, false) })
		if size > 1 {
			add("argMaxFloat"+bits, "ArgMaxima", float, func(w *writer) fold { return firstGreatest(w, kind, true) })
		}
	}
	for _, kind := range floats {
		lane := dtype.Float64
		if kind.Size() == 2 {
			lane = dtype.Float32
		}
		add("sum"+kind.Ident(), "Sums", []dtype.Kind{kind}, func(w *writer) fold { return repeated(w, kind, lane, opAdd) })
		add("moments"+kind.Ident(), "Moments", []dtype.Kind{kind}, func(w *writer) fold { return moments(w, kind) })
	}
	return all
}

// repeated is a sum or a product.
func repeated(w *writer, kind, lane dtype.Kind, o operation) fold {
	return fold{
		stepper: w.whole(lane), kind: kind, lane: lane, plain: true, drifts: kind.IsFloat() && kind != dtype.Float32,
		term: func(x, _ vector, mask *vector) tally {
			switch x = x.convert(lane).loaded(); {
			case mask == nil:
				return tally{x}
			case o == opMul:
				return tally{mask.choose(x, x.number(1))}
			}
			return tally{x.and(*mask)}
		},
		combine: func(into, other tally) { into[0].set(into[0].apply(o, other[0])) },
	}
}

// moments sums the distances from a pivot, and their squares.
func moments(w *writer, kind dtype.Kind) fold {
	const lane = dtype.Float64
	return fold{
		stepper: w.whole(lane), kind: kind, lane: lane, pivoted: true, drifts: true,
		term: func(x, pivots vector, mask *vector) tally {
			d := x.convert(lane).sub(pivots)
			if mask != nil {
				d = d.and(*mask)
			}
			return tally{d, d.mul(d)}
		},
		extend: func(into tally, x, pivots vector) {
			d := x.convert(lane).sub(pivots)
			into[0].set(into[0].add(d))
			into[1].plusTimes(d, d)
		},
		combine: func(into, other tally) {
			for plane, v := range into {
				v.set(v.add(other[plane]))
			}
		},
	}
}

// order loads the three constants of a simd.Order.
func (s *stepper) order(lane dtype.Kind) (flip, magnitude, infinity vector) {
	words := at(s.word("order"))
	load := func(i int) vector { return s.broadcast(lane, words.plus(8*i)) }
	return load(simd.Flip), load(simd.Magnitude), load(simd.Infinity)
}

// greatest works on the ranks that simd.Order describes.
func greatest(w *writer, kind dtype.Kind) fold {
	f := fold{stepper: w.whole(kind), kind: kind, lane: kind, combine: func(into, other tally) { into[0].set(into[0].max(other[0])) }}
	flip, magnitude, infinity := f.order(kind)
	f.enter, f.leave = flip.xor, flip.xor
	if kind.Size() > 1 {
		zero, nans := f.zero(kind), magnitude.sub(infinity)
		turnNegatives := func(v vector) vector { return v.xor(magnitude.and(v.less(zero))) }
		f.enter = func(v vector) vector { return turnNegatives(flip.xor(v)).sub(nans) }
		f.leave = func(v vector) vector { return flip.xor(turnNegatives(v.add(nans))) }
	}
	f.term = func(x, _ vector, _ *vector) tally { return tally{f.enter(x)} }
	return f
}

// firstGreatest keeps the greatest of the keys that simd.Order describes, and its first position.
func firstGreatest(w *writer, kind dtype.Kind, float bool) fold {
	lane := signedKinds[max(kind.Size(), 4)]
	s := w.whole(lane)
	flip, magnitude, infinity := s.order(lane)
	keys := func(x vector) vector {
		v := flip.xor(x.convert(lane))
		if !float {
			return v
		}
		size := v.and(magnitude)
		key := size.apply(opTimesSign, v)
		return infinity.less(size).chooseBySign(v.pattern(v.topBit()-1), key)
	}
	take := func(into, other tally, wins vector) {
		if lane.Size() == 4 {
			into[0].set(into[0].max(other[0]))
		} else {
			into[0].set(wins.chooseBySign(other[0], into[0]))
		}
		into[1].set(wins.chooseBySign(other[1], into[1]))
	}
	return fold{
		stepper: s, kind: kind, lane: lane, positioned: true,
		term: func(x, positions vector, _ *vector) tally { return tally{keys(x), positions} },
		extend: func(into tally, x, positions vector) {
			later := keys(x)
			take(into, tally{later, positions}, into[0].less(later))
		},
		combine: func(into, other tally) {
			earlier := other[0].equal(into[0]).and(other[1].less(into[1]))
			take(into, other, earlier.or(into[0].less(other[0])))
		},
		// This overwrites the state instead of combining with it. Positions fit in 32 bits.
		collapse: func(lanes tally, state place) {
			best := lanes[0].copy()
			best.halve(func(upper vector) { best.set(best.max(upper)) })
			first := lanes[1].or(lanes[0].less(best))
			halves := first.filling(dtype.Uint32)
			first.halve(func(upper vector) { halves.set(halves.min(upper.filling(dtype.Uint32))) })
			s.storeFirst(state, best)
			s.storeFirst(state.plus(simd.FoldPlane), first)
		},
	}
}
