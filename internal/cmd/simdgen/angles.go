package main

import "math"

// odd returns v + v³ × a polynomial in v².
func (v vector) odd(coefficients []float64) vector {
	square := v.mul(v)
	return square.polynomial(coefficients...).mul(square).timesPlus(v, v)
}

// tan stops the loop at a large angle.
func (v vector) tan() vector {
	f, size := v.format(), v.abs()
	v.stopAt(v.number(f.angleLimit).less(size))
	rounder := v.number(f.rounder())
	quarterTurns := rounder.plusTimes(size, v.number(2/math.Pi))
	near := size.minusMultiple(quarterTurns.sub(rounder).mul(v.number(0.5)), f.pi).odd(f.tan)
	isOdd := quarterTurns.shiftLeft(8*v.kind.Size() - 1)
	return isOdd.chooseBySign(v.number(-1).div(near), near).xor(v.signBit())
}

func (v vector) asin() vector { return v.abs().firstQuadrant(v.otherLeg()).or(v.signBit()) }
func (v vector) atan() vector { return v.abs().firstQuadrant(v.number(1)).or(v.signBit()) }
func (v vector) acos() vector { return v.otherLeg().upperHalf(v) }

// otherLeg returns sqrt(1 - v²), without rounding the square.
func (v vector) otherLeg() vector {
	x := v.loaded()
	return v.number(1).minusTimes(x, x).sqrt()
}

// atan2 takes y as its receiver. Two zeros lie on the x axis, and two infinities on a diagonal.
func (v vector) atan2(x vector) vector {
	one, inf := v.number(1), v.number(math.Inf(1))
	infinite := v.abs().equal(inf).and(x.abs().equal(inf))
	replaced := infinite.or(v.or(x).abs().equal(v.number(0)))
	angle := infinite.choose(one, v.abs()).upperHalf(replaced.choose(x.signBit().or(one), x))
	return angle.or(v.signBit())
}

// firstQuadrant returns the angle of the point (x, v), where neither is below 0.
func (v vector) firstQuadrant(x vector) vector {
	near, steep := v.nearAxis(x)
	return near.xor(steep.signBit()).plusQuarterTurns(steep.and(v.number(1)))
}

// upperHalf returns the angle of the point (x, v), where v is not below 0.
func (v vector) upperHalf(x vector) vector {
	near, steep := v.nearAxis(x.abs())
	flat := x.chooseBySign(v.number(2), v.number(0))
	return near.xor(steep.xor(x).signBit()).plusQuarterTurns(steep.choose(v.number(1), flat))
}

// nearAxis returns the angle from the point (x, v) to the nearer axis, and a mask of where that is the y axis.
func (v vector) nearAxis(x vector) (angle, steep vector) {
	steep = x.less(v)
	return steep.choose(x, v).div(steep.choose(v, x)).odd(v.format().atan), steep
}

func (v vector) plusQuarterTurns(n vector) vector {
	pi := v.format().pi
	return v.plusTimes(n, v.number(pi[1]/2)).plusTimes(n, v.number(pi[0]/2))
}

// hypot scales the legs by a power of two if their squares could leave the range.
func (v vector) hypot(w vector) vector {
	bias, inf := v.format().bias, v.number(math.Inf(1))
	limit, factor := math.Ldexp(1, bias*4/10), math.Ldexp(1, bias*7/10)
	x, y := v.abs(), w.abs()
	swapped := x.less(y)
	long, short := swapped.choose(y, x), swapped.choose(x, y)
	scale := v.number(limit).less(long).choose(v.number(1/factor), long.less(v.number(1/limit)).choose(v.number(factor), v.number(1)))
	long, short = long.mul(scale), short.mul(scale)
	// The exponents of a power of two and its reciprocal add up to those of 1 and 1.
	back := v.pattern(2 * v.bitsOf(1)).subBits(scale)
	result := short.mul(short).plusTimes(long, long).sqrt().mul(back)
	return v.abs().equal(inf).or(w.abs().equal(inf)).choose(inf, result)
}
