package tiled

import (
	"math"
	"unsafe"

	"github.com/layouttensor/layouttensor/simt/math32"
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/tile"
)

type wide interface{ float32 | float64 }

// normalise divides weighted sums by the totals of their weights. Rounding may take a mean of finite values past
// the largest of them, which must not make it infinite.
func normalise[T tensor.Float, S wide](sum, total tile.Tile[S], largest S) tile.Tile[S] {
	limit := func(sum, mean S) S { return pick(isFinite(sum), min(max(mean, -largest), largest), mean) }
	total = tile.Map(total, func(x S) S { return pick(x == 0, 1, x) }) // a row that has seen no key gives 0
	if isHalf[T]() {
		return tile.Map2(sum, tile.Map(total, func(x S) S { return 1 / x }), func(x, inverse S) S { return limit(x, x*inverse) })
	}
	return tile.Map2(sum, total, func(x, total S) S { return limit(x, x/total) })
}

// relative returns the weight of a score beside a greater one.
func relative[S wide](score, peak, scale S) S { return exp2((score - base(peak)) * scale) }

// weighed is x × weight, for a weight that is 0 only by underflow. So an infinity stays one.
func weighed[S wide](x, weight S) S { return pick(isFinite(x), x*weight, x) }

// base stands in for the peak of a row that has seen no key.
func base[S wide](peak S) S { return pick(peak == lowest[S](), 0, peak) }

func lowest[S wide]() S { return S(math.Inf(-1)) }

func isFinite[S wide](x S) bool { return x*0 == 0 }

func isHalf[T tensor.Float]() bool {
	var x T
	return unsafe.Sizeof(x) == 2
}

func exp2[S wide](x S) S {
	if unsafe.Sizeof(x) == 4 {
		return S(math32.FastExp2(float32(x)))
	}
	return S(math.Exp2(float64(x)))
}

func pick[S wide](first bool, a, b S) S {
	if first {
		return a
	}
	return b
}

func remainder(a, b uint32) uint32 {
	if b != 0 {
		return a % b
	}
	return a
}
