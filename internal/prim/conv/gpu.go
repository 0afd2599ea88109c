package conv

import (
	"errors"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cuda"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/prim"
)

// OnGPU queues the tile kernel, or the direct ones if they should be faster.
func (t *task) OnGPU(q *cuda.Queue) error {
	plan, pays := t.tilesThatPay(q.Target())
	if !pays {
		return t.direct(q)
	}
	return (&tiledTask{task: t, tiling: plan, queue: q, address: deviceAddress}).run()
}

func deviceAddress(b *backend.Buffer) uint64 { return b.Address }

func (t *task) tilesThatPay(gpu launch.GPU) (plan tiling, pays bool) {
	if gpu.Capability < launch.Ampere {
		return plan, false
	}
	plan, time := t.planTiles(gpu)
	return plan, time+t.timeToPack() < t.timeOfDirect(gpu)
}

// InTiles is for the interpreter, which has no direct kernels.
func (t *task) InTiles(q prim.TileQueue, gpu launch.GPU, address func(*backend.Buffer) uint64) error {
	plan, _ := t.planTiles(gpu)
	if plan.tileKernel == nil {
		return errors.ErrUnsupported
	}
	return (&tiledTask{task: t, tiling: plan, queue: q, address: address}).run()
}
