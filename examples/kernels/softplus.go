package main

import (
	"math"

	"github.com/layouttensor/layouttensor/simt/math32"
)

// softplus is a map function: ops.Map applies it to each element, on any device.
//
//layouttensor:map
func softplus(x float32) float32 { return float32(math.Log1p(math.Exp(float64(x)))) }

// softplus32 keeps to float32, which a GPU does faster. Exp overflows early there, so
// it only gets numbers up to 0.
//
//layouttensor:map
func softplus32(x float32) float32 {
	return max(x, 0) + math32.Log1p(math32.Exp(-math32.Abs(x)))
}
