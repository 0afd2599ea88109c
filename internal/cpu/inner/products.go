package inner

import (
	"math"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// A ScaledProduct is fraction × 2^exponent, so it neither overflows nor underflows on the way. The
// fraction is normal unless a factor was zero, infinite or NaN.
type ScaledProduct struct {
	Fraction float64
	Exponent int64
}

// IsNormal reports whether x is finite, and neither zero nor subnormal.
func IsNormal(x float64) bool { return math.Float64bits(x)<<1-1<<53 < 2046<<53 }

// isSpecial reports whether x is zero, infinite or NaN.
func isSpecial(x float64) bool { return math.Float64bits(x)<<1-1 >= 2047<<53-1 }

// Times multiplies p by x.
func (p *ScaledProduct) Times(x float64) {
	next := p.Fraction * x
	if IsNormal(next) || isSpecial(p.Fraction) || isSpecial(x) {
		p.Fraction = next
		return
	}
	a, ofA := math.Frexp(p.Fraction)
	b, ofB := math.Frexp(x)
	p.Fraction, p.Exponent = a*b, p.Exponent+int64(ofA+ofB)
}

// Value rounds p to a float64.
func (p ScaledProduct) Value() float64 {
	const beyond = 4096
	return math.Ldexp(p.Fraction, int(min(max(p.Exponent, -beyond), beyond)))
}

// groupSize is how many factors are multiplied in a tree, so that a loop seldom waits for
// the fraction, and checks the range once for all.
const groupSize = 8

// outsize has a bit of outsizeBits unless x is within a factor of 2^128 from ±1. Four such
// numbers have a normal product.
func outsize(x float64) uint64 { return math.Float64bits(x) - (1023-128)<<52 }

const outsizeBits = 0x700 << 52

// pairAt returns the product of the factors at two offsets in bytes.
func pairAt[E dtype.Float](first unsafe.Pointer, i, j int) float64 {
	return float64(*(*E)(unsafe.Add(first, i))) * float64(*(*E)(unsafe.Add(first, j)))
}

// timesEach multiplies p by n factors that are step bytes apart, one by one.
func timesEach[E dtype.Float](p *ScaledProduct, first unsafe.Pointer, n, step int) {
	fraction := p.Fraction
	for i := range n {
		x := float64(*(*E)(unsafe.Add(first, i*step)))
		if next := fraction * x; IsNormal(next) || isSpecial(fraction) {
			fraction = next
			continue
		}
		p.Fraction = fraction
		p.Times(x)
		fraction = p.Fraction
	}
	p.Fraction = fraction
}

// groupsAlong multiplies a fraction by groups of factors for as long as no step leaves the
// range of float64, and returns the factors that are left.
func groupsAlong[E dtype.Float](fraction float64, xs []E) (float64, []E) {
	for ; len(xs) >= groupSize; xs = xs[groupSize:] {
		a, b := float64(xs[0])*float64(xs[1]), float64(xs[2])*float64(xs[3])
		c, d := float64(xs[4])*float64(xs[5]), float64(xs[6])*float64(xs[7])
		next := fraction * ((a * b) * (c * d))
		if (outsize(a)|outsize(b)|outsize(c)|outsize(d))&outsizeBits != 0 || !IsNormal(next) {
			break
		}
		fraction = next
	}
	return fraction, xs
}

// spoiledAlong multiplies zero, an infinity or NaN by factors. Their order and size no longer
// matter, so two chains share them.
func spoiledAlong[E dtype.Float](fraction float64, xs []E) float64 {
	other := math.Abs(fraction)
	for ; len(xs) >= 2; xs = xs[2:] {
		fraction, other = fraction*float64(xs[0]), other*float64(xs[1])
	}
	for _, x := range xs {
		fraction *= float64(x)
	}
	return fraction * other
}

// shortAlong multiplies each product by a row of less than a group. It stops at the first for
// which a step leaves the range of float64, and returns how many it has done.
func shortAlong[E dtype.Float](all []ScaledProduct, first unsafe.Pointer, length, pitch int) int {
	for row := range all {
		fraction := all[row].Fraction
		for i := range length {
			fraction *= float64(*(*E)(unsafe.Add(first, row*pitch+i*int(unsafe.Sizeof(E(0))))))
			if !IsNormal(fraction) {
				return row
			}
		}
		all[row].Fraction = fraction
	}
	return len(all)
}

func productsAlong[E dtype.Float](states, in unsafe.Pointer, length, rows, pitch, _ int, _ *simd.Order) {
	all := unsafe.Slice((*ScaledProduct)(states), rows)
	for row := 0; row < rows; row++ {
		if length < groupSize {
			row += shortAlong[E](all[row:], unsafe.Add(in, row*pitch), length, pitch)
			if row == rows {
				return
			}
		}
		p, xs := &all[row], RowAt[E](in, row, pitch, length)
		for len(xs) > 0 && !isSpecial(p.Fraction) {
			p.Fraction, xs = groupsAlong(p.Fraction, xs)
			if len(xs) > 0 {
				n := min(len(xs), groupSize)
				timesEach[E](p, unsafe.Pointer(&xs[0]), n, int(unsafe.Sizeof(xs[0])))
				xs = xs[n:]
			}
		}
		if len(xs) > 0 {
			p.Fraction = spoiledAlong(p.Fraction, xs)
		}
	}
}

// groupsAcross multiplies each product by a group from its column. It stops at the first
// for which a step leaves the range of float64, and returns how many it has done.
func groupsAcross[E dtype.Float](all []ScaledProduct, first unsafe.Pointer, pitch int) int {
	second, third, fourth := unsafe.Add(first, 2*pitch), unsafe.Add(first, 4*pitch), unsafe.Add(first, 6*pitch)
	for i := range all {
		p, at := &all[i], i*int(unsafe.Sizeof(E(0)))
		below := at + pitch
		a, b, c, d := pairAt[E](first, at, below), pairAt[E](second, at, below), pairAt[E](third, at, below), pairAt[E](fourth, at, below)
		group := (a * b) * (c * d)
		if unsafe.Sizeof(E(0)) == 8 {
			if (outsize(a)|outsize(b)|outsize(c)|outsize(d))&outsizeBits != 0 {
				return i
			}
		} else if !IsNormal(group) { // four factors of float32 cannot leave the range
			return i
		}
		next := p.Fraction * group
		if !IsNormal(next) && !isSpecial(p.Fraction) {
			return i
		}
		p.Fraction = next
	}
	return len(all)
}

// rowAcross is groupsAcross for one factor each.
func rowAcross[E dtype.Float](all []ScaledProduct, xs []E) int {
	for i, x := range xs[:len(all)] {
		fraction := all[i].Fraction
		next := fraction * float64(x)
		if !IsNormal(next) && !isSpecial(fraction) {
			return i
		}
		all[i].Fraction = next
	}
	return len(all)
}

func productsAcross[E dtype.Float](states, in unsafe.Pointer, length, rows, pitch, _ int, _ *simd.Order) {
	all, row := unsafe.Slice((*ScaledProduct)(states), length), 0
	for ; row+groupSize <= rows; row += groupSize {
		xs := RowAt[E](in, row, pitch, length)
		for i := 0; i < length; i++ {
			i += groupsAcross[E](all[i:], unsafe.Pointer(&xs[i]), pitch)
			if i < length {
				timesEach[E](&all[i], unsafe.Pointer(&xs[i]), groupSize, pitch)
			}
		}
	}
	for ; row < rows; row++ {
		xs := RowAt[E](in, row, pitch, length)
		for i := 0; i < length; i++ {
			i += rowAcross(all[i:], xs[i:])
			if i < length {
				all[i].Times(float64(xs[i]))
			}
		}
	}
}
