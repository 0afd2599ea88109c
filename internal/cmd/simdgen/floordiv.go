package main

import "github.com/layouttensor/layouttensor/internal/ir/dtype"

// These are the twins of the functions in internal/cpu/inner/scalar.go.

// quotient divides in a float with bits enough that no quotient rounds up to an integer.
func (v vector) quotient(w vector) vector { return v.wideQuotient(w).convert(v.kind) }

func (v vector) remainder(w vector) vector {
	x, y := v.convert(dtype.Int32), w.convert(dtype.Int32).loaded()
	return x.sub(v.wideQuotient(w).mul(y)).unless(y.equal(y.number(0))).convert(v.kind)
}

func (v vector) wideQuotient(w vector) vector { return v.floatQuotient(w).apply(opToInt32) }

func (v vector) floatQuotient(w vector) vector {
	float := dtype.Float32
	switch {
	case v.kind == dtype.Int32:
		float = dtype.Float64
	case v.kind.Size() > 2:
		return v.refuse()
	}
	y := w.convert(float)
	return v.convert(float).div(y).unless(y.equal(y.number(0)))
}

func (v vector) floorQuotient(w vector) vector {
	if !v.kind.IsSigned() {
		return v.quotient(w)
	}
	return v.wideFloorQuotient(w).convert(v.kind)
}

func (v vector) floorRemainder(w vector) vector {
	if !v.kind.IsSigned() {
		return v.remainder(w)
	}
	quotient, y := v.wideFloorQuotient(w), w.convert(dtype.Int32).loaded()
	return v.convert(dtype.Int32).sub(quotient.mul(y)).unless(y.equal(y.number(0))).convert(v.kind)
}

// wideFloorQuotient returns int32.
func (v vector) wideFloorQuotient(w vector) vector {
	return v.floatQuotient(w).floor().apply(opToInt32)
}

func (v vector) floorDivide(y vector) vector {
	rest := v.mod(y)
	one := v.number(1)
	near := v.sub(rest).div(y).sub(rest.opposes(y).and(one))
	whole := near.floor()
	return whole.add(v.number(0.5).less(near.sub(whole)).and(one)).withSignOf(v.xor(y))
}

func (v vector) floorModulo(y vector) vector {
	rest := v.mod(y)
	return rest.add(rest.opposes(y).and(y)).withSignOf(y)
}

// opposes gives a mask of the remainders that have the other sign than their divisors.
func (v vector) opposes(y vector) vector { return v.xor(y.signBit()).less(v.number(0)) }
