package main

import (
	"math"
	"slices"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// A floatFormat has what the functions below need to know of float32 or float64.
//
// The polynomials start with their constant term. Each minimises the largest relative error
// of its function. They were fitted by Lawson's reweighted least squares on 120 Chebyshev
// nodes, in 50 digits: the lowest free coefficient was rounded, and the others fitted again.
type floatFormat struct {
	fraction, bias int
	// ln2 and pi are sums of floats.
	ln2, pi []float64
	// exp is 0 or infinite past ±expLimit, and pi is too short for angles past angleLimit.
	expLimit, angleLimit float64
	// e^r = 1 + r + r² exp(r), for |r| ≤ 0.3468.
	exp []float64
	// log((1+s)/(1-s)) = 2s + s³ log(s²), for s² ≤ 0.02944.
	log []float64
	// sin r = r + r³ sin(r²), for |r| ≤ 1.62. In float32 the last coefficient is raised a little, so that cos 0 is 1.
	sin []float64
	// tan r = r + r³ tan(r²), for |r| ≤ 0.83 in float32, whose reduction is less sure, and else 0.7855.
	tan []float64
	// atan q = q + q³ atan(q²), for |q| ≤ 1.
	atan []float64
}

var floatFormats = map[dtype.Kind]floatFormat{
	dtype.Float32: {
		fraction: 23, bias: 127, expLimit: 110, angleLimit: 1 << 20,
		ln2: []float64{0x1.62e43p-1, -0x1.05c61p-29},
		pi:  []float64{0x1.921fb6p+1, -0x1.777a5cp-24, -0x1.ee59dap-49},
		exp: []float64{0.49999997, 0.16666546, 0.04166743, 0.008366265, 0.0013871015},
		log: []float64{0.66666776, 0.39977583, 0.29870808},
		sin: []float64{-0.16666658, 0.008333024, -0.00019806105, 2.5975933e-06},
		tan: []float64{0.33333376, 0.13331796, 0.05415469, 0.020809067, 0.012022383, -0.0013661858, 0.005071223},
		atan: []float64{
			-0.333333, 0.19998534, -0.14264102, 0.109515056, -0.08401576, 0.057927046, -0.031148667, 0.010899502, -0.0017903509,
		},
	},
	dtype.Float64: {
		fraction: 52, bias: 1023, expLimit: 750, angleLimit: 1 << 30,
		ln2: []float64{0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56},
		pi:  []float64{0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53, -0x1.f1976b7ed8fbcp-109},
		exp: []float64{
			0.5000000000000006, 0.16666666666666632, 0.04166666666657526, 0.008333333333367525, 0.0013888888931778806,
			0.0001984126975909973, 2.480150513804684e-05, 2.7557376330933563e-06, 2.76260722036835e-07, 2.5062616369905e-08,
		},
		log: []float64{
			0.6666666666666734, 0.39999999999416624, 0.28571428742038635, 0.22222198603216936,
			0.18183562986788673, 0.1531408037454394, 0.1479568772160853,
		},
		sin: []float64{
			-0.16666666666666666, 0.008333333333333182, -0.00019841269841199, 2.7557319208769725e-06,
			-2.505210661875651e-08, 1.6058925642104695e-10, -7.642601668441659e-13, 2.7168910758032762e-15,
		},
		tan: []float64{
			0.33333333333332776, 0.13333333333414746, 0.05396825392662741, 0.02186948960972335, 0.008863219156200669,
			0.003592289139804346, 0.0014547576378096652, 0.0005950660291492186, 0.00022237622738263433, 0.0001365325214289577,
			-2.6395464920056196e-05, 8.94604301010836e-05, -4.488071246825936e-05, 2.0864212750037885e-05,
		},
		atan: []float64{
			-0.33333333333333065, 0.19999999999951062, -0.14285714282556194, 0.11111111006552103, -0.09090906995627693,
			0.07692279761968981, -0.06666403478695933, 0.05880524613788879, -0.05253505160146394, 0.0472227910550197,
			-0.04219071061658719, 0.036639800292291254, -0.029900629980625166, 0.0219810106775251, -0.013897041506788726,
			0.007194074077721853, -0.002883696164016293, 0.0008308989946318242, -0.00015207097777470132, 1.3216227033191509e-05,
		},
	},
}

// For float32, erf a = a + a erfNear(a²) below 1, and 1 - e^erfFar(a-1) from there to 4.
var (
	erfNear = []float64{0.12837917, -0.37612626, 0.11283579, -0.026853347, 0.0051871613, -0.00079978263, 7.80672e-05}
	erfFar  = []float64{-1.8496056, -2.6389604, -0.84321296, -0.04106261, 0.009063221, -0.0011629042}
)

func (v vector) format() floatFormat { return floatFormats[v.kind] }

func (v vector) polynomial(coefficients ...float64) vector {
	sum := v.number(coefficients[len(coefficients)-1])
	for _, c := range slices.Backward(coefficients[:len(coefficients)-1]) {
		sum = sum.timesPlus(v, v.number(c))
	}
	return sum
}

// rounder is so large that adding it rounds to an integer, which the sum's low bits then hold.
func (f floatFormat) rounder() float64 { return math.Ldexp(1.5, f.fraction) }

// minusMultiple returns v - n × the sum of the parts. It overwrites v.
func (v vector) minusMultiple(n vector, parts []float64) vector {
	for _, part := range parts {
		v = v.plusTimes(n, v.number(-part))
	}
	return v
}

// splitExponent writes v as n ln 2 + r, and returns n + offset in the low bits of a float.
// It overwrites v.
func (v vector) splitExponent(offset int) (n, r vector) {
	rounder := v.number(v.format().rounder() + float64(offset))
	n = rounder.plusTimes(v, v.number(math.Log2E))
	return n, v.minusMultiple(n.sub(rounder), v.format().ln2)
}

func (v vector) exp() vector { return v.atMost(v.format().expLimit).expWithoutOverflow() }

// expWithoutOverflow is exp for arguments up to expLimit.
func (v vector) expWithoutOverflow() vector {
	f := v.format()
	n, r := v.atLeast(-f.expLimit).splitExponent(2 * f.bias)
	return r.polynomial(append([]float64{1, 1}, f.exp...)...).timesTwoToThe(n)
}

// timesTwoToThe takes an exponent plus twice the bias, from splitExponent. The power may be no
// float, so it is applied in two halves.
func (v vector) timesTwoToThe(n vector) vector {
	fraction := v.format().fraction
	first := n.shiftRight(1).shiftLeft(fraction)
	second := n.shiftLeft(fraction).subBits(first)
	return v.mul(first).mul(second)
}

// sigmoid never takes exp of a positive number, which could overflow.
func (v vector) sigmoid() vector {
	e := v.pattern(v.topBit()).or(v).expWithoutOverflow()
	one := v.number(1).loaded()
	numerator := v.chooseBySign(e, one)
	return numerator.div(e.add(one))
}

// tanh is m / (m + 2) for m = e^2|v| - 1, which is computed without cancellation.
func (v vector) tanh() vector {
	const roundsToOne = 20
	f, size := v.format(), v.abs().atMost(roundsToOne)
	n, r := size.add(size).splitExponent(f.bias)
	rest := r.polynomial(f.exp...).mul(r).timesPlus(r, r)
	scale := n.shiftLeft(f.fraction)
	m := rest.timesPlus(scale, scale.sub(v.number(1)))
	return m.div(m.add(v.number(2))).or(v.signBit())
}

// splitFraction writes a positive v as 2^n (1 + d), with 1 + d between √½ and √2.
func (v vector) splitFraction() (n, d vector) {
	f := v.format()
	unit, rootHalf := math.Ldexp(1, f.fraction), v.bitsOf(math.Sqrt2/2)
	subnormal := v.less(v.number(math.Ldexp(1, 1-f.bias)))
	shifted := subnormal.choose(v.mul(v.number(unit)), v).addBits(v.pattern(v.bitsOf(1) - rootHalf))
	offset := subnormal.and(v.number(float64(f.fraction))).add(v.number(unit + float64(f.bias)))
	n = shifted.shiftRight(f.fraction).or(v.number(unit)).sub(offset)
	return n, shifted.and(v.pattern(1<<f.fraction - 1)).addBits(v.pattern(rootHalf)).sub(v.number(1))
}

func (v vector) log() vector {
	f := v.format()
	n, d := v.splitFraction()
	s, tail := d.logTerms()
	return v.logAtEdges(d.plusTimes(s, tail).plusTimes(n, v.number(f.ln2[1])).plusTimes(n, v.number(f.ln2[0])))
}

// logTerms writes log(1 + v) as v + s × tail. With s = v / (2 + v), 2s is v - sv, so the rounding of s
// reaches only a small term.
func (v vector) logTerms() (s, tail vector) {
	s = v.div(v.add(v.number(2)))
	square := s.mul(s)
	return s, square.polynomial(v.format().log...).timesMinus(square, v)
}

// logAtEdges corrects a logarithm of v where v is not a positive finite number.
func (v vector) logAtEdges(result vector) vector {
	result = v.equal(v.number(0)).choose(v.number(math.Inf(-1)), result)
	result = v.equal(v.number(math.Inf(1))).choose(v, result)
	return result.or(v.apply(opNotAtLeast, v.number(0)))
}

func (v vector) sin() vector { return v.abs().sinShifted(0).xor(v.signBit()) }
func (v vector) cos() vector { return v.abs().sinShifted(0.5) }

// sinShifted returns sin(v + turn × π) for v ≥ 0, and stops the loop at a large v. It overwrites v.
func (v vector) sinShifted(turn float64) vector {
	f := v.format()
	v.stopAt(v.number(f.angleLimit).less(v))
	rounder := v.number(f.rounder())
	var halfTurns, n vector
	if turn == 0 {
		halfTurns = rounder.plusTimes(v, v.number(1/math.Pi))
		n = halfTurns.sub(rounder)
	} else {
		halfTurns = v.number(turn).plusTimes(v, v.number(1/math.Pi)).add(rounder)
		n = halfTurns.sub(rounder).sub(v.number(turn))
	}
	r := v.minusMultiple(n, f.pi).xor(halfTurns.shiftLeft(8*v.kind.Size() - 1))
	square := r.mul(r)
	// Rounding can take the polynomial past 1.
	return square.polynomial(f.sin...).mul(square).timesPlus(r, r).atMost(1).atLeast(-1)
}

func (v vector) erf() vector {
	if v.kind != dtype.Float32 {
		return v.refuse()
	}
	const roundsToOne = 4
	f, one := v.format(), v.number(1)
	n, r := v.abs().atMost(roundsToOne).sub(one).polynomial(erfFar...).splitExponent(f.bias)
	far := one.minusTimes(r.polynomial(append([]float64{1, 1}, f.exp...)...), n.shiftLeft(f.fraction))
	size := v.abs()
	near := size.mul(size).polynomial(erfNear...).timesPlus(size, size)
	return size.less(one).choose(near, far).or(v.signBit())
}

// mod is exact. It stops the loop at a large quotient or an infinite divisor.
func (v vector) mod(y vector) vector {
	size, divisor := v.abs(), y.abs()
	quotient := size.div(divisor).trunc()
	v.stopAt(v.number(math.Ldexp(1, v.format().fraction)).less(quotient).or(divisor.equal(v.number(math.Inf(1)))))
	size = size.minusTimes(quotient, divisor)
	// The division may have rounded up to an integer.
	return size.add(size.less(v.number(0)).and(divisor)).or(v.signBit())
}
