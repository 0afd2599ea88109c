package plan

import (
	"math/bits"
)

// CeilDiv returns n/d rounded up, for positive n and d.
func CeilDiv(n, d int) int { return (n-1)/d + 1 }

// RoundUp returns the least multiple of unit that is at least n, which is not negative.
func RoundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

func floorPowerOfTwo(n int) int { return 1 << (bits.Len(uint(n)) - 1) }

func ceilPowerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }

func abs(n int) int { return max(n, -n) }
