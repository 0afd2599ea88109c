package inner

import (
	"bytes"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/test/looptest"
)

func TestKeepClearsJustWhatItsMaskDrops(t *testing.T) {
	for _, table := range Tables() {
		t.Run(table.Name, func(t *testing.T) { checkKeep(t, table) })
	}
}

// Each block comes twice, so the second call takes the mask that the first has noted.
func checkKeep(t *testing.T, table *Table) {
	var room KeptBits
	const rows, margin = 6, 32
	noise := looptest.RandomBytes(8*130*rows*3 + margin)
	for _, size := range []int{1, 2, 4, 8} {
		for _, columns := range []int{1, 3, 4, 5, 8, 9, 17, 31, 32, 33, 70, 130} {
			// Each has the mask's steps along a row, from row to row, and from matrix to matrix.
			for _, steps := range [][3]int{{-1, 1, 0}, {1, -1, 0}, {-1, 1, rows}, {1, -1, -rows}, {-3, 2, 1}, {2, -1, 0}, {0, 1, -1}} {
				for _, level := range []int{-200, -columns / 2, -2, 0, 1, columns / 2, 200} {
					block := looptest.Strided(columns, 0, rows, 0, 3, 0)
					for axis, step := range steps {
						block.Axes[axis].Strides[loop.Mask] = step
					}
					block.Origins[loop.Mask] = level
					want := slices.Clone(noise[:block.Size()*size+margin])
					apart, inPlace := slices.Clone(want), slices.Clone(want)
					slices.Reverse(apart[:block.Size()*size])
					for i := range block.Size() {
						if block.Offset(loop.Mask, i) < 0 {
							clear(want[i*size:][:size])
						}
					}
					table.Keep(size, &block, loop.Mask, unsafe.Pointer(&apart[0]), unsafe.Pointer(&noise[0]), &room)
					table.Keep(size, &block, loop.Mask, unsafe.Pointer(&inPlace[0]), unsafe.Pointer(&inPlace[0]), &room)
					require.True(t, bytes.Equal(want, apart) && bytes.Equal(want, inPlace), "%d × %d bytes, %v from %d", columns, size, steps, level)
				}
			}
		}
	}
}
