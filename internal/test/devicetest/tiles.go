package devicetest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cuda"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/gokernel/interpret"
	"github.com/layouttensor/layouttensor/internal/gokernel/lower"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/prim"
)

type tileKernel interface {
	Tiles() (*lower.Launch, []backend.Loan)
}

// A tiledPrimitive runs on the library's own tile kernels.
type tiledPrimitive interface {
	InTiles(prim.TileQueue, launch.GPU, func(*backend.Buffer) uint64) error
}

func hostAddress(b *backend.Buffer) uint64 { return uint64(uintptr(b.Host)) }

// A tileQueue is a queue of the CPU that runs tile kernels on the interpreter.
type tileQueue struct {
	backend.Queue
	gpu launch.GPU
}

// Scratch is full of NaNs.
func (q *tileQueue) Scratch(kind dtype.Kind, elements int) (*backend.Buffer, error) {
	b, err := q.Queue.Scratch(kind, elements)
	if err == nil {
		copy(b.HostBytes(), bytes.Repeat([]byte{0xff}, elements*kind.Size()))
	}
	return b, err
}

// RunTiles returns the kernel's fault at once.
func (q *tileQueue) RunTiles(_ string, l *lower.Launch, _ backend.Checker, _ bool) error {
	return RunTiles(q.gpu, l)
}

var ampere = sync.OnceValue(func() *device.Device { return Interpreted(80) })

// Tiles is [Kernels] with the interpreter as an 8.0 card too, since tile kernels take a path of their own there.
func Tiles(t *testing.T, body func(t *testing.T, dev *device.Device)) {
	t.Helper()
	Kernels(t, body)
	t.Run(ampere().String(), func(t *testing.T) { body(t, ampere()) })
}

// Capability returns the one that a GPU's kernels are written for, as 90 for 9.0.
func Capability(t *testing.T, dev *device.Device) int {
	q, err := (*backend.Device)(dev).Info().Queue.(cuda.Planner).Own()
	require.NoError(t, err)
	return q.Target().Capability
}

// Card describes a card of capability 75, 80, 86 or 90. It has so few multiprocessors that small grids make persistent blocks loop.
func Card(capability int) launch.GPU {
	return launch.GPU{Multiprocessors: 2, Capability: capability, SharedBytes: map[int]int{75: 64, 80: 163, 86: 99, 90: 227}[capability] << 10}
}

// RunTiles interprets a launch whose tensors are in the CPU's memory, and returns its fault. The order of
// the warps depends on the tensors' sizes. If the variable PTXAS names NVIDIA's assembler, the module must assemble too.
func RunTiles(gpu launch.GPU, l *lower.Launch) error {
	card := interpret.Card{GPU: gpu, Schedule: 1, MaxTurns: maxTurns, Inspect: assemble}
	for _, t := range l.Tensors {
		for _, size := range t.Sizes[:t.Rank] {
			card.Schedule = (card.Schedule*31+size)%1009 + 1
		}
	}
	return card.RunTiles(l)
}

var target = regexp.MustCompile(`\.target (\w+)`)

// assemble passes on the assembler's warnings, which tell of ignored or serialised instructions.
func assemble(module string) error {
	ptxas := os.Getenv("PTXAS")
	if ptxas == "" {
		return nil
	}
	folder, err := os.MkdirTemp("", "ptxas")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	command := exec.Command(ptxas, "-arch="+target.FindStringSubmatch(module)[1], "-o", filepath.Join(folder, "tiles.cubin"), "-")
	command.Stdin = strings.NewReader(module)
	output, err := command.CombinedOutput()
	if err != nil {
		return fmt.Errorf("the module does not assemble: %w: %s", err, output)
	}
	_, err = os.Stderr.Write(output)
	return err
}
