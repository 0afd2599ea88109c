package ops_test

import "math"

// A reference defines an elementwise op on the widest types. Narrower integers
// wrap its result, and narrower floats round it: float64 has enough spare bits
// that rounding twice changes nothing for + - * / and the square root.
type reference struct {
	signed   func(x, y int64) int64
	unsigned func(x, y uint64) uint64
	float    func(x, y float64) float64
	ulps     uint64
}

type wide interface{ int64 | uint64 | float64 }

func plus[W wide](x, y W) W     { return x + y }
func minus[W wide](x, y W) W    { return x - y }
func times[W wide](x, y W) W    { return x * y }
func lesser[W wide](x, y W) W   { return min(x, y) }
func greater[W wide](x, y W) W  { return max(x, y) }
func negated[W wide](x, _ W) W  { return -x }
func absolute[W wide](x, _ W) W { return max(x, -x) }

func quotient[W int64 | uint64](x, y W) W {
	if y == 0 {
		return 0
	}
	return x / y
}

func remainder[W int64 | uint64](x, y W) W {
	if y == 0 {
		return 0
	}
	return x % y
}

func function(f func(float64) float64, ulps uint64) reference {
	return reference{float: func(x, _ float64) float64 { return f(x) }, ulps: ulps}
}

// promisedUlps bounds the error of the functions that are not exact.
const promisedUlps = 4

var references = map[string]reference{
	"Add":     {plus[int64], plus[uint64], plus[float64], 0},
	"Sub":     {minus[int64], minus[uint64], minus[float64], 0},
	"Mul":     {times[int64], times[uint64], times[float64], 0},
	"Div":     {quotient[int64], quotient[uint64], func(x, y float64) float64 { return x / y }, 0},
	"Rem":     {remainder[int64], remainder[uint64], math.Mod, 0},
	"Minimum": {lesser[int64], lesser[uint64], lesser[float64], 0},
	"Maximum": {greater[int64], greater[uint64], greater[float64], 0},
	"Neg":     {negated[int64], negated[uint64], negated[float64], 0},
	"Abs":     {absolute[int64], func(x, _ uint64) uint64 { return x }, absolute[float64], 0},
	"Pow":     {float: math.Pow, ulps: promisedUlps},
	"Sqrt":    function(math.Sqrt, 0),
	"Floor":   function(math.Floor, 0),
	"Ceil":    function(math.Ceil, 0),
	"Round":   function(math.RoundToEven, 0),
	"Exp":     function(math.Exp, promisedUlps),
	"Log":     function(math.Log, promisedUlps),
	"Sin":     function(math.Sin, promisedUlps),
	"Cos":     function(math.Cos, promisedUlps),
	"Tanh":    function(math.Tanh, promisedUlps),
	"Erf":     function(math.Erf, promisedUlps),
	"Sigmoid": function(func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }, promisedUlps),
}

// apply replaces each of xs with its result. A unary op ignores ys.
func (r reference) apply(f format, xs, ys []uint64) {
	for i, x := range xs {
		switch y := ys[i]; f.class {
		case floating:
			xs[i] = f.encode(r.float(f.decode(x), f.decode(y)))
		case signed:
			xs[i] = f.wrap(uint64(r.signed(f.extend(x), f.extend(y))))
		default:
			xs[i] = f.wrap(r.unsigned(x, y))
		}
	}
}
