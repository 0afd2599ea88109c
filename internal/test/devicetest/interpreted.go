package devicetest

import (
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/gokernel/interpret"
)

// Interpreted returns a new device that runs the compiled code of kernels in package interpret, as
// a card of some capability would: 10×major + minor. It is the CPU in all else, so a launch
// returns its own fault.
func Interpreted(capability int) *device.Device { return InterpretedAs(Card(capability)) }

// InterpretedAs is [Interpreted] for any card.
func InterpretedAs(gpu launch.GPU) *device.Device {
	info := *cpu.Device().Info()
	info.Name, info.Queue = fmt.Sprint("sm_", gpu.Capability), &interpreted{info.Queue, gpu}
	return (*device.Device)(backend.NewDevice(&info))
}

// interpreters are made on demand, since each prints the CPU's trace again.
var interpreters = sync.OnceValue(func() []*device.Device { return []*device.Device{Interpreted(75), Interpreted(90)} })

// Kernels is [Each] with two more devices: the interpreter as the oldest card, and as a recent one.
func Kernels(t *testing.T, body func(t *testing.T, dev *device.Device)) {
	t.Helper()
	t.Run("cpu", func(t *testing.T) { body(t, device.CPU()) })
	Compiled(t, body)
}

// Compiled is [Kernels] without the CPU.
func Compiled(t *testing.T, body func(t *testing.T, dev *device.Device)) {
	t.Helper()
	for _, dev := range interpreters() {
		t.Run(dev.String(), func(t *testing.T) { body(t, dev) })
	}
	if device.Default() != device.CPU() {
		t.Run("gpu", func(t *testing.T) { body(t, GPU(t)) })
	}
}

type interpreted struct {
	backend.Queue
	gpu launch.GPU
}

// maxTurns stops an endless thread within a second or so.
const maxTurns = 1 << 22

func (q *interpreted) Run(p backend.Primitive) error {
	if k, ok := p.(interface{ Compiled() *interpret.Kernel }); ok {
		return k.Compiled().Run(q.gpu.Capability, maxTurns)
	}
	if k, ok := p.(tileKernel); ok {
		l, loans := k.Tiles()
		defer runtime.KeepAlive(loans)
		return RunTiles(q.gpu, l)
	}
	if t, ok := p.(tiledPrimitive); ok {
		return t.InTiles(&tileQueue{q.Queue, q.gpu}, q.gpu, hostAddress)
	}
	return q.Queue.Run(p)
}
