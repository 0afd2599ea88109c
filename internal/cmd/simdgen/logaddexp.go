package main

import "github.com/layouttensor/layouttensor/internal/ir/dtype"

// These follow internal/cpu/inner/logaddexp.go, which explains them.
const (
	seriesTerms, seriesScale = 22, 1124000727777607680000
	cancelsFrom, kept        = -1.4, 0x1p-28
)

// logAddExp stops the loop where too little is left of the terms that cancel.
func (v vector) logAddExp(w vector) vector {
	if v.kind == dtype.Float64 {
		return v.logAddExpInPairs(w)
	}
	// e^nothing is 0 in float32, but not yet subnormal, and so slow, in float64.
	const nothing = -110
	greater := func() vector { return v.max(w).convert(dtype.Float64) }
	gap, lost := v.apply(opLesser, w).convert(dtype.Float64).exactSum(greater().neg())
	// The gap between equal infinities is NaN, which becomes the bound.
	e := gap.apply(opGreaterNumber, gap.number(nothing)).expWithoutOverflow()
	term := e.plusTimes(e, lost.and(gap.number(nothing).less(gap))).log1p()
	a := greater()
	result := term.add(a)
	v.stopAt(result.abs().less(a.abs().mul(a.number(kept))))
	return result.convert(v.kind)
}

func (v vector) logAddExpInPairs(w vector) vector {
	// inside is the greater input where it cancels, and base is that elsewhere. They are found anew
	// for each use, which spares registers.
	cancels := func(a vector) vector { return a.less(v.number(0)).and(v.number(cancelsFrom).less(a)) }
	inside := func() vector { a := v.max(w); return a.and(cancels(a)) }
	base := func() vector { a := v.max(w); return a.unless(cancels(a)) }

	gap, gapLow := v.apply(opLesser, w).twoSum(base().neg())
	counts := v.number(-v.format().expLimit).less(gap)
	second, secondLow := gap.and(counts).scaledExp(gapLow.and(counts))
	second, secondLow = second.and(counts), secondLow.and(counts)
	first, firstLow := inside().scaledExpm1()
	lows := firstLow.add(secondLow)
	high, lost := first.twoSum(second)
	v.stopAt(high.abs().less(first.abs().mul(v.number(kept))))
	high, low := high.twoSum(lost.add(lows))

	scale := v.number(seriesScale)
	q, slope := high.div(scale), high.add(scale)
	correction := high.plusTimes(q, v.number(-seriesScale)).add(low).div(slope)
	return q.log1p().add(correction).add(base())
}

func (v vector) twoSum(w vector) (sum, lost vector) {
	sum = v.add(w)
	share := sum.sub(v)
	return sum, w.sub(share).add(v.sub(sum.sub(share)))
}

func (v vector) scaledExpm1() (high, low vector) {
	high, low = v.number(1).copy(), v.number(0)
	for n, coefficient := seriesTerms, 1.0; n > 1; n-- {
		coefficient *= float64(n)
		sum := v.number(coefficient).plusTimes(high, v)
		high, low = sum, low.timesPlus(v, high.timesPlus(v, v.number(coefficient).sub(sum)))
	}
	product := high.mul(v)
	return product, low.timesPlus(v, high.productError(v, product))
}

// scaledExp overwrites v and vLow.
func (v vector) scaledExp(vLow vector) (high, low vector) {
	f := v.format()
	rounder := v.number(f.rounder() + float64(2*f.bias))
	twos := rounder.plusTimes(v, v.number(1/f.ln2[0]))
	n := twos.sub(rounder)
	r, rLow := v.minusMultiple(n, f.ln2[:1]).twoSum(vLow.minusMultiple(n, f.ln2[1:]))
	high, low = r.scaledExpm1()
	high, lost := v.number(seriesScale).exactSum(high)
	low = low.add(lost).plusTimes(high, rLow)
	return high.timesTwoToThe(twos), low.timesTwoToThe(twos)
}
