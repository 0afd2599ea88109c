package inner

import (
	"bytes"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/cpu/blocking"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/test/looptest"
)

// eachMove yields patterns for every loop, with lengths around their widths.
func eachMove(yield func(loop.Nest) bool) {
	lengths := []int{1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 63, 64, 65, 130}
	var all [][]int
	for _, n := range lengths {
		for _, m := range lengths {
			all = append(all,
				[]int{n, m, m, 1}, []int{n, -m - 1, m, -1}, []int{n, 1, m, n + 3}, []int{n, -1, m, n},
				[]int{n, 0, m, 1}, []int{n, 1, m, 0}, []int{n, 2 * m, m, 2})
		}
		for _, stride := range []int{-3, -1, 0, 1, 2, 3, 4, 5, 40} {
			all = append(all, []int{5 * n, stride})
		}
		for _, pixel := range []int{2, 3, 4, 8} {
			// These are transposed, reversed, repeated, and windows that slide by less than their length.
			all = append(all, []int{pixel, 1, n, 19 * pixel, 19, pixel}, []int{pixel, 1, n, -pixel, 2, n * pixel}, []int{pixel, 1, n, 0}, []int{pixel, 1, 3 * n, 1})
		}
		for side := 2; side <= 8; side++ {
			all = append(all, []int{side, side, side, 1, n, side * side}, []int{side, 1, 3, 4 * side * n, n, side, 2, 0})
		}
		all = append(all, []int{2, 1, 2, 4, 2, 16, 2, 64, 2, 256, 2, 2, 2, 8, 2, 32, min(n, 4), 1024})
	}
	for _, axes := range all {
		if !yield(looptest.Strided(axes...)) {
			return
		}
	}
}

// packedByHand is Pack, an element at a time.
func packedByHand(size int, nest loop.Nest, operand int, memory []byte) (packed []byte) {
	for i := range nest.Size() {
		packed = append(packed, memory[nest.Offset(operand, i)*size:][:size]...)
	}
	return packed
}

func TestPackAndUnpackMoveJustTheirElements(t *testing.T) {
	eachWayToMove(t, checkPackAndUnpackMoveJustTheirElements)
}

func checkPackAndUnpackMoveJustTheirElements(t *testing.T, table *Table) {
	const margin = 64
	noise := looptest.RandomBytes(1 << 19)
	for _, size := range []int{1, 2, 4, 8} {
		for nest := range eachMove {
			shift := nest.Size() % 8 * size
			memory := noise[shift:][:(nest.Highest(loop.In)+1)*size]
			values := packedByHand(size, nest, loop.In, memory)
			want := slices.Concat(make([]byte, margin+shift), values, make([]byte, margin))
			got := make([]byte, len(want))
			table.Pack(size, &nest, loop.In, unsafe.Pointer(&memory[0]), unsafe.Pointer(&got[margin+shift]))
			if !bytes.Equal(want, got) {
				require.Equal(t, want, got, "Pack of %d bytes: %v", size, nest)
			}

			want, got = make([]byte, len(memory)+2*margin), make([]byte, len(memory)+2*margin)
			for i := range nest.Size() {
				copy(want[margin+nest.Offset(loop.In, i)*size:], values[i*size:][:size])
			}
			table.Unpack(size, &nest, loop.In, unsafe.Pointer(&got[margin]), unsafe.Pointer(&values[0]))
			if !bytes.Equal(want, got) {
				require.Equal(t, want, got, "Unpack of %d bytes: %v", size, nest)
			}
		}
	}
}

func TestStreamInPiecesWritesJustWhatIsComputed(t *testing.T) {
	eachTable(t, func(t *testing.T, table *Table) {
		for _, n := range []int{1, streamedRowBytes, pieceBytes, pieceBytes + 1, 3*pieceBytes - 70} {
			for shift := range blocking.LineBytes {
				values, packed, got := looptest.RandomBytes(n), make([]byte, n), make([]byte, n+2*blocking.LineBytes)
				table.StreamInPieces(unsafe.Pointer(&got[shift]), unsafe.Pointer(&packed[0]), n, func(start, bytes int) {
					copy(packed[start:start+bytes], values[start:])
				})
				table.Fence()
				want := make([]byte, len(got))
				copy(want[shift:], values)
				require.True(t, bytes.Equal(want, got), "%d bytes at %d", n, shift)
			}
		}
	})
}

func TestStreamScaledWritesJustItsProducts(t *testing.T) {
	eachTable(t, func(t *testing.T, table *Table) {
		checkStreamScaled[float32](t, table, dtype.Float32)
		checkStreamScaled[float64](t, table, dtype.Float64)
	})
}

func checkStreamScaled[T float32 | float64](t *testing.T, table *Table, kind dtype.Kind) {
	const margin = 16
	values, factor := make([]T, 100), slices.Repeat([]T{0.3}, margin)
	for i := range values {
		values[i] = T(i + 1)
	}
	for n := 64; n < len(values); n += 5 {
		for shift := range margin {
			want, got := make([]T, n+2*margin), make([]T, n+2*margin)
			did := table.StreamScaled(kind, unsafe.Pointer(&got[shift]), unsafe.Pointer(&values[0]), unsafe.Pointer(&factor[0]), n)
			table.Fence()
			require.Equal(t, table.moves != nil && table.moves.Stream != nil, did)
			for i := 0; did && i < n; i++ {
				want[shift+i] = values[i] * factor[0]
			}
			require.Equal(t, want, got, "%d at %d", n, shift)
		}
	}
}

func TestStreamWritesJustItsRows(t *testing.T) { eachTable(t, checkStreamWritesJustItsRows) }

func checkStreamWritesJustItsRows(t *testing.T, table *Table) {
	values := looptest.RandomBytes(3 * 400)
	for origin := range blocking.LineBytes {
		for length := 250; length < 400; length += 3 {
			nest := loop.Nest{Axes: []loop.Axis{{Size: length, Strides: looptest.Offsets{1}}, {Size: 3, Strides: looptest.Offsets{512}}}}
			nest.Origins[loop.Out] = origin
			want, got := make([]byte, 3*512), make([]byte, 3*512)
			for row := range 3 {
				copy(want[origin+512*row:], values[row*length:][:length])
			}
			table.Stream(1, &nest, unsafe.Pointer(&got[0]), unsafe.Pointer(&values[0]), Upcoming{})
			table.Fence()
			require.Equal(t, want, got, "%d from %d", length, origin)
		}
	}
}
