package main

import "github.com/layouttensor/layouttensor/internal/ir/dtype"

func casts(w *writer) {
	var loops []mapLoop
	for _, from := range numberKinds() {
		for _, to := range append([]dtype.Kind{dtype.Bool}, numberKinds()...) {
			loops = append(loops, mapLoop{
				name: from.String() + "To" + to.Ident(), row: "Casts[dtype." + from.Ident() + "]", column: to,
				inputs: []dtype.Kind{from}, body: func(in []vector) vector { return in[0].convert(from.Partial()).convert(to) },
			})
		}
	}
	w.mapLoops(loops)
}

// convert casts as internal/cpu/inner does, rounding at most once.
func (v vector) convert(to dtype.Kind) vector {
	switch {
	case v.kind == to || v.step.refused:
		return v.as(to)
	case v.kind == dtype.Float16:
		return v.step.cast(v, dtype.Float32).convert(to)
	case v.kind == dtype.BFloat16:
		return v.as(dtype.Uint16).convert(dtype.Uint32).shiftLeft(16).as(dtype.Float32).convert(to)
	case to == dtype.Bool:
		return v.notEqual(v.number(0)).truth()
	case to == dtype.Float16:
		return v.forHalf(to).toIEEE()
	case to == dtype.BFloat16:
		return v.forHalf(to).toBrain()
	}
	return v.step.cast(v, to)
}

// forHalf returns float32 that round to a half type as v itself would.
func (v vector) forHalf(to dtype.Kind) vector {
	if v.kind == dtype.Float32 || v.kind.Size() <= 2 || v.kind == dtype.Int32 && to == dtype.Float16 {
		return v.convert(dtype.Float32) // an int32 that this rounds is past every float16
	}
	const dropped = 52 - 12 // which leaves two more bits than float16 has
	return v.forNarrowing().roundedToOdd(dropped).convert(dtype.Float32)
}

// forNarrowing returns float64 that round to a narrower float as v itself would.
func (v vector) forNarrowing() vector {
	if v.kind.IsFloat() || v.kind.Size() < 8 {
		return v.convert(dtype.Float64)
	}
	v = v.loaded()
	exact := v.abs().shiftRight(53).equal(v.number(0))
	return exact.choose(v, v.roundedToOdd(12)).convert(dtype.Float64)
}

// roundedToOdd clears the low bits, and sets the next if any was set. That leaves a number on
// the same side of every tie of a coarser rounding.
func (v vector) roundedToOdd(bits int) vector {
	v, low := v.loaded(), v.pattern(1<<bits-1).loaded()
	return v.and(low).addBits(low).or(v).unless(low)
}

// toIEEE and toBrain drop the payload of NaN, as internal/ir/half does. The plain NaN is the
// least of its sign as an integer: signed if it is positive, and else unsigned.

func (v vector) plainNaN(positive uint64) vector {
	return v.signed().min(v.pattern(positive)).unsigned().min(v.pattern(positive | v.topBit()))
}

func (v vector) toIEEE() vector {
	return v.step.cast(v, dtype.Float16).plainNaN(0x7e00).as(dtype.Float16)
}

func (v vector) toBrain() vector {
	x := v.add(v.pattern(v.topBit())).plainNaN(0x7fc00000) // adding -0 changes only a signalling NaN
	odd := x.shiftRight(16).and(x.number(1))
	return x.add(x.number(0x7fff)).add(odd).apply(opHighHalves).as(dtype.BFloat16)
}
