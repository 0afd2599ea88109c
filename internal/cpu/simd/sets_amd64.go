//go:build !purego

package simd

import (
	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sys/cpu"
)

// AVX512 has only the loops that gain from it, and leaves the rest to AVX2.
var (
	AVX2   = Set{Name: "avx2", Bytes: 32}
	AVX512 = Set{Name: "avx512", Bytes: 64}
)

// Usable returns the sets that the processor can run, each of which builds on those before it.
// Both packages report only those whose registers the system saves. Only cpuid knows F16C, and
// only cpu knows that a signal spoils the mask registers on macOS before 12.2.
func Usable() []*Set {
	switch {
	case !cpuid.CPU.Supports(cpuid.AVX2, cpuid.F16C, cpuid.FMA3, cpuid.BMI2):
		return nil
	case !cpu.X86.HasAVX512F, !cpu.X86.HasAVX512BW, !cpu.X86.HasAVX512DQ, !cpu.X86.HasAVX512VL:
		return []*Set{&AVX2}
	}
	return []*Set{&AVX2, &AVX512}
}
