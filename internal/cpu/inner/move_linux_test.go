package inner

import (
	"runtime/debug"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/ir/loop"
)

func TestPackReadsOnlyBetweenItsElements(t *testing.T) {
	eachWayToMove(t, checkPackReadsOnlyBetweenItsElements)
}

func checkPackReadsOnlyBetweenItsElements(t *testing.T, table *Table) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	const part = 1 << 19
	readable, packed := fencedBytes(t, part), make([]byte, part)
	for _, size := range []int{1, 2, 4, 8} {
		for nest := range eachMove {
			for _, start := range []int{0, part - (nest.Highest(loop.In)+1)*size} {
				require.NotPanics(t, func() {
					table.Pack(size, &nest, loop.In, unsafe.Pointer(&readable[start]), unsafe.Pointer(&packed[0]))
				}, "%d bytes: %v", size, nest)
			}
		}
	}
}
