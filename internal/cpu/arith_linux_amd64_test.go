//go:build !purego

package cpu

import (
	"math/rand/v2"
	"os"
	"runtime/debug"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/op"
)

func TestVectorLoopsReadOnlyTheirElements(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	// Each input has a page between two that cannot be read.
	size := os.Getpagesize()
	memory, err := syscall.Mmap(-1, 0, (2*op.MaxInputs+1)*size, syscall.PROT_NONE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	require.NoError(t, err)
	defer syscall.Munmap(memory) //nolint:errcheck // the test is over
	page := func(i int) []byte { return memory[(2*i+1)*size:][:size] }
	for i := range op.MaxInputs {
		require.NoError(t, syscall.Mprotect(page(i), syscall.PROT_READ|syscall.PROT_WRITE))
	}
	r, out := rand.New(rand.NewPCG(7, 8)), make([]byte, size)
	for _, l := range twinnedLoops(t) {
		for _, n := range []int{1, l.step - 1, l.step, l.step + 1, 2 * l.step} {
			var atStart, atEnd [][]byte
			for i, input := range l.awkwardInputs(r, n) {
				atStart, atEnd = append(atStart, page(i)), append(atEnd, page(i)[size-len(input):])
				copy(atEnd[i], input)
			}
			require.NotPanics(t, func() {
				callOn(l.vector, out, atStart, n)
				callOn(l.vector, out, atEnd, n)
			}, "%s on %d", l.name, n)
		}
	}
}
