package main

import (
	"math"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// pow has the special cases of C99. A step whose exponents are all 2 only multiplies. The
// other steps give squares the same bits, so that no result depends on its neighbours.
func (v vector) pow(y vector) vector {
	v.step.jumpIfAny(y.notEqual(y.number(2)), "power")
	x := v.loaded()
	result := x.mul(x)
	v.step.jump("done")

	v.step.label("power")
	var size vector
	if v.kind == dtype.Float64 {
		size = v.powOfMagnitude(y)
	} else {
		// In float64, the error of y log x is too small to reach a float32.
		size = v.abs().convert(dtype.Float64).log().mul(y.convert(dtype.Float64)).exp().convert(v.kind)
	}
	zero, one := v.number(0), v.number(1)
	x, y = v.loaded(), y.loaded()
	size = y.equal(zero).or(x.equal(one)).or(x.abs().equal(one).and(y.equal(y))).choose(one, size)
	half := y.mul(y.number(0.5))
	whole := y.trunc().equal(y)
	size = size.or(half.trunc().notEqual(half).and(whole).and(x.signBit()))
	size = size.or(x.less(zero).and(x.notEqual(v.number(math.Inf(-1)))).unless(whole))
	result.set(y.equal(y.number(2)).choose(x.mul(x), size))
	v.step.label("done")
	return result
}

// productError returns v × w - product, which is exact if product is v × w as computed.
func (v vector) productError(w, product vector) vector { return v.copy().timesMinus(w, product) }

// exactSum returns v + w and what its rounding loses. v is 0 or has the greater magnitude.
func (v vector) exactSum(w vector) (sum, lost vector) {
	sum = v.add(w)
	return sum, v.sub(sum).add(w)
}

// powOfMagnitude is the twin of the function in internal/cpu/inner/power.go, which explains the
// steps.
func (v vector) powOfMagnitude(y vector) vector {
	f := v.format()
	high, low := v.abs().preciseLog()
	size := v.abs()
	high = size.equal(v.number(0)).choose(v.number(math.Inf(-1)), high)
	high = size.less(v.number(math.Inf(1))).choose(high, size)

	power := high.mul(y)
	rest := high.productError(y, power).plusTimes(low, y).and(power.abs().less(v.number(f.expLimit)))
	rounder := v.number(f.rounder() + float64(2*f.bias))
	power = power.atMost(f.expLimit).atLeast(-f.expLimit)
	twos := rounder.plusTimes(power, v.number(math.Log2E))
	n := twos.sub(rounder)
	r, rest := power.minusMultiple(n, f.ln2[:1]), rest.minusMultiple(n, f.ln2[1:])

	tail := r.polynomial(f.exp...).mul(r.mul(r))
	head, lost := v.number(1).exactSum(r)
	return lost.plusTimes(rest, head.add(tail)).add(tail).add(head).timesTwoToThe(twos)
}

// preciseLog is the twin of the function in internal/cpu/inner/power.go.
func (v vector) preciseLog() (high, low vector) {
	const ln2High, ln2Low, twoThirdsLow = 0x1.62e42fefa38p-1, 0x1.ef35793c76730p-45, 0x1.5555555555555p-55
	n, d := v.splitFraction()
	reciprocal := v.number(2).div(d.add(v.number(2)))
	s := d.mul(reciprocal).mul(v.number(0.5))
	residue := d.sub(s.add(s)).minusTimes(s, d).mul(reciprocal)

	square := s.mul(s)
	low = square.add(v.number(1)).timesPlus(square, v.number(1)).mul(residue).plusTimes(n, v.number(ln2Low))
	high, lost := n.mul(v.number(ln2High)).exactSum(s.add(s))
	low = low.add(lost)

	cube := square.mul(s)
	cubeLow := square.productError(s, cube).plusTimes(s.productError(s, square), s)
	low = low.plusTimes(cubeLow, v.number(2.0/3))
	series := square.polynomial(2.0/5, 2.0/7, 2.0/9, 2.0/11, 2.0/13, 2.0/15, 2.0/17, 2.0/19, 2.0/21, 2.0/23)
	factor := v.number(2.0/3).plusTimes(square, series)
	low = low.plusTimes(v.number(2.0/3).sub(factor).plusTimes(square, series).add(v.number(twoThirdsLow)), cube)
	term := cube.mul(factor)
	low = low.add(cube.productError(factor, term))
	high, lost = high.exactSum(term)
	return high, low.add(lost)
}
