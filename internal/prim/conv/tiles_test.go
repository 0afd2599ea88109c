package conv

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/cuda/fusion"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/cuda/ptx"
	"github.com/layouttensor/layouttensor/internal/gokernel/lower"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/internal/ir/scalar"
	"github.com/layouttensor/layouttensor/internal/prim"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/kernels"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// A forcedTask takes a tiling that only a larger one would be given.
type forcedTask struct {
	*task
	plan tiling
}

func (f forcedTask) InTiles(q prim.TileQueue, _ launch.GPU, address func(*backend.Buffer) uint64) error {
	return (&tiledTask{task: f.task, tiling: f.plan, queue: q, address: address}).run()
}

func untyped[T tensor.Element](t *tensor.Tensor[T]) *core.Tensor {
	return (*core.Typed[T])(t).Untyped()
}

// smallNumbers have sums that are exact in any order. They are on the CPU, whose memory the interpreter shares.
func smallNumbers[T tensor.Number](r *rand.Rand, shape ...int) *tensor.Tensor[T] {
	elements := make([]T, shape[0]*shape[1]*shape[2]*shape[3])
	for i := range elements {
		elements[i] = tensor.As[T](r.IntN(3) - 1)
	}
	return tensor.FromSlice(device.CPU(), elements, shape...)
}

// checkTileKernels runs each of those for T with an epilogue that casts to Out and adds an input.
func checkTileKernels[T tensor.Float, Out tensor.Number](t *testing.T) {
	r, kind, wide := rand.New(rand.NewPCG(1, 2)), dtype.Of[T](), dtype.Of[Out]()
	program := scalar.Program{
		{Op: op.Input, Kind: kind}, {Op: op.Cast, Kind: wide}, {Op: op.Input, Kind: wide, Index: 1}, {Op: op.Add, Kind: wide, Args: [op.MaxInputs]uint8{1, 2}},
	}
	for i, k := range tileKernels()[kind] {
		gpu := devicetest.Card([]int{90, 80}[i%2])
		// The input is the destination, which has one row; or a row for all channels; or a column for all pixels.
		groups, filters := []int{1, 2, 2}[i%3], []int{1, 19, k.filters}[i%3]
		o := Options{Stride: [2]int{2, 1}, Padding: [2]int{1, 0}, Dilation: [2]int{1, 1}, Groups: groups}
		x, weight := untyped(smallNumbers[T](r, 3, groups*k.channels, 5, 4)), untyped(smallNumbers[T](r, groups*filters, k.channels, 2, 1))
		sums := (*tensor.Tensor[T])(core.As[T](Conv2D(x, weight, o)))
		out := smallNumbers[Out](r, sums.Shape()...)
		input := []*tensor.Tensor[Out]{out, smallNumbers[Out](r, 3, 1, 3, 4), smallNumbers[Out](r, 1, out.Dim(1), 1, 1)}[i%3].BroadcastTo(out.Shape()...)
		want := devicetest.Elements(t, ops.Add(ops.Cast[Out](sums), input))

		task, from := newTask(name, out.Layout(), x, weight, o), untyped(input)
		task.out.kind, task.out.buffer = wide, untyped(out).Buffer()
		task.epilogueInputs = []operand{operandOf(wide, from.Buffer(), from.View())}
		task.epilogue = &lower.Epilogue{Key: fmt.Sprint(program), Piece: func() (ptx.Piece, error) {
			return fusion.Epilogue(program, 0, kind.Partial(), nil, gpu.Capability)
		}}
		plan, ok := task.tilingWith(gpu, &k)
		require.True(t, ok, k.code.Name)
		require.NoError(t, prim.Run((*backend.Device)(devicetest.Interpreted(gpu.Capability)), forcedTask{task, plan}))
		require.Equal(t, want, devicetest.Elements(t, out), k.code.Name)
		runtime.KeepAlive([]*core.Tensor{x, weight, from})
	}
}

func TestEachTileKernelTakesAnEpilogue(t *testing.T) {
	if !kernels.Embedded {
		t.Skip("needs the pieces of fused kernels")
	}
	checkTileKernels[tensor.Float16, float32](t)
	checkTileKernels[float64, int8](t)
}
