package cpu

import (
	"runtime/debug"
	"syscall"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/plan"
)

func TestGatherReadsOnlyBetweenItsElements(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	const part = 1 << 19
	memory, err := syscall.Mmap(-1, 0, 3*part, syscall.PROT_NONE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	require.NoError(t, err)
	defer syscall.Munmap(memory) //nolint:errcheck // the test is over
	readable, packed := memory[part:2*part], make([]byte, part)
	require.NoError(t, syscall.Mprotect(readable, syscall.PROT_READ))
	for _, size := range []int{1, 2, 4, 8} {
		for nest := range eachMove {
			for _, start := range []int{0, part - (nest.Highest(plan.In)+1)*size} {
				require.NotPanics(t, func() {
					gather(size, nest, plan.In, unsafe.Pointer(&readable[start]), unsafe.Pointer(&packed[0]))
				}, "%d bytes: %v", size, nest)
			}
		}
	}
}
