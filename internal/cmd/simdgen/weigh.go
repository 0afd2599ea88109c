package main

import (
	"math"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

func weights(w *writer) {
	for _, kind := range []dtype.Kind{dtype.Float32, dtype.Float64} {
		for _, row := range []string{"Weights", "RepeatingWeights"} {
			l := mapLoop{
				name: row + kind.Ident(), row: row, column: kind, inputs: []dtype.Kind{kind, kind, kind}, body: weigh,
				lanes: w.set.bytes / kind.Size(), ways: 4, repeats: row != "Weights",
			}
			if w.set.has(l.name) {
				if text, _ := w.set.trial(func(w *writer) { l.write(w, "trial") }); text == "" {
					l.ways = 2
				}
				l.write(w, l.name)
				l.list(w, w.symbol)
			}
		}
	}
}

// weigh gives back to the exponent what the subtraction rounds away, which would cost up
// to |x - y| ulp.
func weigh(inputs []vector) vector {
	x, y, f := inputs[0], inputs[1], inputs[0].format()
	for line := 0; line < x.step.ways*x.bytes(); line += cacheLineBytes {
		x.step.prefetch(inputs[2].locations[0].(place).plus(line), 1)
	}
	if x.step.set.registers >= 32 {
		x, y = x.loaded(), y.loaded()
	}
	// At this gap the power of two has the bits of zero.
	least := -float64(f.bias+simd.HeadroomBits) * math.Ln2
	gap := x.sub(y)
	fromY := gap.sub(x)
	ofY := fromY.add(y)
	excess := gap.sub(fromY).sub(x).add(ofY).unless(gap.less(x.number(least)))
	n, r := gap.atLeast(least).splitExponent(f.bias + simd.HeadroomBits)
	return r.sub(excess).polynomial(append([]float64{1, 1}, f.exp...)...).mul(n.shiftLeft(f.fraction))
}
