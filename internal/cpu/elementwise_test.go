package cpu

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/internal/ir/scalar"
	"github.com/layouttensor/layouttensor/internal/test/looptest"
)

// checkTraversal subtracts a second input from the nest's own, under a triangle of its first two
// axes. The second is laid out as the result is, or else as the first.
func checkTraversal[T uint8 | uint16 | int32 | int64](t *testing.T, nest loop.Nest, like int) {
	kind := dtype.Of[T]()
	nest.Axes = slices.Clone(nest.Axes)
	for i := range nest.Axes {
		nest.Axes[i].Strides[loop.In+1] = nest.Axes[i].Strides[like]
	}
	nest.Origins[loop.In+1] = nest.Origins[like]
	nest.Axes[0].Strides[loop.Mask], nest.Axes[1].Strides[loop.Mask], nest.Origins[loop.Mask] = -1, 1, nest.Axes[0].Size/2
	noise := dtype.Elements[T](looptest.RandomBytes((max(nest.Highest(loop.In), nest.Size()) + 2) * kind.Size()))
	xs, ys, want := noise, noise[1:], make([]T, nest.Size())
	for i := range want {
		if nest.Offset(loop.Mask, i) >= 0 {
			want[i] = xs[nest.Offset(loop.In, i)] - ys[nest.Offset(loop.In+1, i)]
		}
	}
	program := scalar.Program{
		{Op: op.Input, Kind: kind}, {Op: op.Input, Kind: kind, Index: 1},
		{Op: op.Sub, Kind: kind, Args: [op.MaxInputs]uint8{0, 1}}, {Op: op.Keep, Kind: kind, Args: [op.MaxInputs]uint8{2}},
	}
	for _, streams := range []bool{false, true} {
		got := slices.Clone(noise[:len(want)])
		in := [loop.MaxInputs]backend.Operand{hostOperand(xs), hostOperand(ys)}
		walk := newTraversal(inner.Tables()[0], backend.Expression{Program: program, In: in}, nest, hostOperand(got))
		walk.streams = streams
		require.NoError(t, walk.run())
		assert.True(t, slices.Equal(want, got), "%v, streamed: %v", kind, streams)
	}
}

// The program has casts both ways, a constant, and loops of one and two inputs. Its result starts inside a cache line.
func TestStripsAreRight(t *testing.T) {
	const n = inner.PrefetchedBytes/2 + 1237
	noise := dtype.Elements[int16](looptest.RandomBytes(2 * (n + 1)))
	xs, ys, want := noise, noise[1:], make([]int16, n)
	for i := range want {
		want[i] = int16(-((int32(xs[i]) + 7) * int32(ys[i])))
	}
	program := scalar.Program{
		{Op: op.Input, Kind: dtype.Int16}, int32Node(op.Cast, 0), int32Node(op.Constant), int32Node(op.Add, 1, 2),
		{Op: op.Input, Kind: dtype.Int16, Index: 1}, int32Node(op.Cast, 4), int32Node(op.Mul, 3, 5), int32Node(op.Neg, 6),
		{Op: op.Cast, Kind: dtype.Int16, Args: [op.MaxInputs]uint8{7}},
	}
	e := backend.Expression{Program: program, In: [loop.MaxInputs]backend.Operand{hostOperand(xs), hostOperand(ys)}}
	e.Constants = []dtype.Value{dtype.ValueOf(int32(7))}
	nest := loop.Nest{Axes: []loop.Axis{{Size: n, Strides: looptest.Offsets{loop.Out: 1, loop.In: 1, loop.In + 1: 1}}}}
	for _, table := range inner.Tables() {
		got := make([]int16, n+3)[3:]
		walk := newTraversal(table, e, nest, hostOperand(got))
		walk.streams = true
		require.True(t, walk.streamsStrips(&nest))
		require.NoError(t, walk.run())
		assert.True(t, slices.Equal(want, got), table.Name)
	}
}

func TestLargeTraversalsAreRightStreamedOrNot(t *testing.T) {
	for name, nest := range map[string]loop.Nest{
		"window":         looptest.Strided(1101, 1, 250, 1103),
		"transposed":     looptest.Strided(521, 530, 523, 1),
		"flipped":        looptest.Strided(600, -450, 450, -1),
		"planes":         looptest.Strided(45001, 3, 3, 1, 2, 135003),
		"pixels":         looptest.Strided(3, 90001, 90001, 1),
		"axes reversed":  looptest.Strided(5, 59*900, 59, 900, 900, 1),
		"tiled":          looptest.Strided(32, 1, 40, 1024, 32, 32, 7, 40960),
		"small matrices": looptest.Strided(5, 1, 5, 5, 11000, 25),
	} {
		t.Run(name, func(t *testing.T) {
			checkTraversal[uint8](t, nest, loop.Out)
			checkTraversal[uint16](t, nest, loop.In)
			checkTraversal[int32](t, nest, loop.Out)
			checkTraversal[int64](t, nest, loop.In)
		})
	}
}
