//go:build !(amd64 || arm64) || purego

package simd

// Usable returns the sets that the processor can run.
func Usable() []*Set { return nil }
