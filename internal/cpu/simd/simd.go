// Package simd has the CPU back end's vector loops, in a Set for each instruction set. Each has a twin
// in Go in package inner, which serves other processors and builds with -tags purego.
package simd

// The generator imports this package's constants. With purego it does not need its own output.
//go:generate go run -C ../../cmd/simdgen -tags purego .
