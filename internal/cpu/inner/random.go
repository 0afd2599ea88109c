package inner

import (
	"math"
	"math/bits"
)

// UniformStep is how many numbers Table.Uniform and Table.Words draw at a time. It divides ChunkElements.
const UniformStep = 32

func drawUniform(values []float64, counter, key uint64, precision int) {
	unit, dropped := math.Ldexp(1, -precision), (64-precision)&63
	for ; len(values) >= 2; values, counter = values[2:], counter+1 {
		a, b := Philox(counter, key)
		values[0], values[1] = float64(int64(a>>dropped))*unit, float64(int64(b>>dropped))*unit
	}
}

func drawWords(words []uint64, counter, key uint64) {
	for ; len(words) >= 2; words, counter = words[2:], counter+1 {
		words[0], words[1] = Philox(counter, key)
	}
}

// Philox is Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), with the upper
// half of the counter zero.
func Philox(counter, key uint64) (low, high uint64) {
	var c2, c3 uint32
	c0, c1 := uint32(counter), uint32(counter>>32)
	k0, k1 := uint32(key), uint32(key>>32)
	for range 10 {
		high0, low0 := bits.Mul32(0xD2511F53, c0)
		high2, low2 := bits.Mul32(0xCD9E8D57, c2)
		c0, c1, c2, c3 = high2^c1^k0, low2, high0^c3^k1, low0
		k0, k1 = k0+0x9E3779B9, k1+0xBB67AE85
	}
	return uint64(c1)<<32 | uint64(c0), uint64(c3)<<32 | uint64(c2)
}
