//go:build !purego

package simd

// NEON takes two registers as a vector.
var NEON = Set{Name: "neon", Bytes: 32}

// Usable returns the sets that the processor can run. Every arm64 processor that runs Go has NEON.
func Usable() []*Set { return []*Set{&NEON} }
