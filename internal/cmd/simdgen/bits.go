package main

// These take the bits of floats.

func (v vector) withoutSign() vector { return v.pattern(v.topBit() - 1).and(v) }

func (v vector) withSignOf(w vector) vector { return v.withoutSign().or(w.signBit()) }

// nextAfter steps through the signed integers that have the order of the floats, in which both zeros are 0.
func (v vector) nextAfter(w, inf vector) vector {
	above := func(a, b vector) vector { return b.signed().less(a.signed()).as(a.kind) }
	rank := func(a vector) vector {
		negative := above(v.number(0), a)
		return a.withoutSign().xor(negative).sub(negative)
	}
	from, to := rank(v), rank(w)
	next := from.sub(above(to, from)).add(above(from, to))
	// A step that reaches or leaves 0 has the sign of its other end.
	sign := from.or(next).signBit()
	negative := above(v.number(0), next)
	result := from.equal(to).choose(w, next.xor(negative).sub(negative).or(sign))
	isNaN := above(v.withoutSign(), inf).or(above(w.withoutSign(), inf))
	return isNaN.choose(inf.loaded().shiftRight(1).or(inf), result)
}
