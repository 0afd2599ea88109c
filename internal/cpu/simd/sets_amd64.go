//go:build !purego

package simd

import "github.com/klauspost/cpuid/v2"

// AVX512 has only the loops that gain from it, and leaves the rest to AVX2.
var (
	AVX2   = Set{Name: "avx2", Bytes: 32}
	AVX512 = Set{Name: "avx512", Bytes: 64}
)

// Usable returns the sets that the processor can run, each of which builds on those before it.
// cpuid reports only those whose registers the system saves.
func Usable() []*Set {
	switch {
	case !cpuid.CPU.Supports(cpuid.AVX2, cpuid.F16C, cpuid.FMA3, cpuid.BMI2):
		return nil
	case !cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512BW, cpuid.AVX512DQ, cpuid.AVX512VL):
		return []*Set{&AVX2}
	}
	return []*Set{&AVX2, &AVX512}
}
