package cpu

import (
	"sync"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/internal/half"
	"github.com/layouttensor/layouttensor/internal/op"
	"github.com/layouttensor/layouttensor/internal/plan"
)

// loopFor returns the inner loop of a task. A copy has none.
func loopFor(task *backend.Elementwise) backend.Loop {
	switch kind := task.In[0].Kind; {
	case task.Op == op.Copy:
		return nil
	case task.Op == op.Map:
		return task.Map
	case task.Op == op.Cast:
		return castLoop(kind, task.Out.Kind)
	case kind == dtype.Float16:
		return inFloat32(loops[task.Op][dtype.Float32], widenIEEE[float32], narrowIEEE[float32])
	case kind == dtype.BFloat16:
		return inFloat32(loops[task.Op][dtype.Float32], widenBrain[float32], narrowBrain[float32])
	default:
		return loops[task.Op][kind]
	}
}

// Unary makes an untyped loop of a typed one.
func Unary[T, U comparable](loop func(out []U, xs []T)) backend.Loop {
	return func(out, x, _ unsafe.Pointer, n int) {
		loop(unsafe.Slice((*U)(out), n), unsafe.Slice((*T)(x), n))
	}
}

func binary[T dtype.Number](loop func(out, xs, ys []T)) backend.Loop {
	return func(out, x, y unsafe.Pointer, n int) {
		loop(unsafe.Slice((*T)(out), n), unsafe.Slice((*T)(x), n), unsafe.Slice((*T)(y), n))
	}
}

// wideBlock holds a block between two loops: one of 8-byte elements, or two of
// float32.
type wideBlock [2][plan.BlockElements / 2]uint64

var wideBlocks = sync.Pool{New: func() any { return new(wideBlock) }}

// inFloat32 runs a float32 loop on a half type. Rounding twice is harmless for
// + - * / and sqrt, since float32 has over twice the precision.
func inFloat32[H half.IEEE | half.Brain](loop backend.Loop, widen func([]float32, []H), narrow func([]H, []float32)) backend.Loop {
	return func(out, x, y unsafe.Pointer, n int) {
		room := wideBlocks.Get().(*wideBlock)
		defer wideBlocks.Put(room)
		wideX, wideY := unsafe.Pointer(&room[0]), unsafe.Pointer(&room[1])
		widen(unsafe.Slice((*float32)(wideX), n), unsafe.Slice((*H)(x), n))
		if y != nil {
			widen(unsafe.Slice((*float32)(wideY), n), unsafe.Slice((*H)(y), n))
		}
		loop(wideX, wideX, wideY, n)
		narrow(unsafe.Slice((*H)(out), n), unsafe.Slice((*float32)(wideX), n))
	}
}
