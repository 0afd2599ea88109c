package inner

import (
	"math/rand/v2"
	"os"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/ir/op"
)

func TestVectorLoopsReadOnlyTheirElements(t *testing.T) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	size := os.Getpagesize()
	var pages [op.MaxInputs][]byte
	for i := range pages {
		pages[i] = fencedBytes(t, size)
	}
	r, out := rand.New(rand.NewPCG(7, 8)), make([]byte, size)
	for _, l := range twinnedLoops(t) {
		for _, n := range []int{1, l.step - 1, l.step, l.step + 1, 2 * l.step} {
			var atStart, atEnd [][]byte
			for i, input := range l.awkwardInputs(r, n) {
				atStart, atEnd = append(atStart, pages[i]), append(atEnd, pages[i][size-len(input):])
				copy(atEnd[i], input)
			}
			require.NotPanics(t, func() {
				callOn(l.vector, out, atStart, n)
				callOn(l.vector, out, atEnd, n)
			}, "%s on %d", l.name, n)
		}
	}
}
