package cuda

import (
	"slices"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cuda/fusion"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/cuda/ptx"
	"github.com/layouttensor/layouttensor/internal/cuda/traffic"
	"github.com/layouttensor/layouttensor/internal/gokernel/lower"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/internal/ir/scalar"
	"github.com/layouttensor/layouttensor/kernels"
)

// A ThinLaunch is one launch of a thin product.
type ThinLaunch struct {
	launch.Plan
	Descriptor kernels.ThinProduct
	// Preloaded, if it is set, is read before the kernel waits for the one ahead.
	Preloaded *backend.Buffer
	// Late keeps the kernel from starting before the one ahead has ended.
	Late bool
	// Model may be nil.
	Model  traffic.Model[kernels.ThinProduct]
	Ending fusion.Ending
	// Without an Epilogue, the sums are only cast.
	Epilogue *lower.Epilogue
}

// RunThin queues a launch, for the op of that name.
func (q *Queue) RunThin(name string, l *ThinLaunch) error {
	report(q, name, &l.Plan, nil, &l.Descriptor, l.Model)
	if !kernels.Embedded || q.card.standIn {
		return nil
	}
	kernel, ending, gpu := l.Kernel, l.Ending, q.GPU
	k := &jitRef{key: jitKey{kernel: kernel, ending: ending}, early: gpu.StartsEarly() && !l.Late}
	piece := func() (ptx.Piece, error) {
		return fusion.Epilogue(scalar.Program{{Op: op.Input, Kind: ending.Out}}, 0, ending.Sum, nil, gpu.Capability)
	}
	if l.Epilogue != nil {
		k.key.functions, piece = l.Epilogue.Key, l.Epilogue.Piece
	}
	if l.Preloaded != nil {
		k.early = k.early && q.onlyReads(l.Preloaded)
	}
	k.source = func() (text, entry string, err error) {
		epilogue, err := piece()
		if err == nil {
			text, err = fusion.Thin(kernel, ending, epilogue, gpu.StartsEarly())
		}
		return text, kernel.String(), err
	}
	parameter := unsafe.Slice((*byte)(unsafe.Pointer(&l.Descriptor)), unsafe.Sizeof(l.Descriptor))
	err := q.launchJIT(k, [3]int{l.Grid, 1, 1}, [3]int{l.Block[0], l.Block[1], 1}, l.Shared, parameter)
	if err == nil && k.early && l.Preloaded != nil {
		q.batch.steps[len(q.batch.steps)-1].Preloads = true
	}
	return err
}

// onlyReads reports whether the queue has a batch that began with some memory, and writes none of it.
func (q *Queue) onlyReads(b *backend.Buffer) bool {
	overlaps := func(other *backend.Buffer) bool {
		return b.Address < other.Address+uint64(other.Bytes) && other.Address < b.Address+uint64(b.Bytes)
	}
	return q.batch != nil && slices.ContainsFunc(q.batch.in, overlaps) && !slices.ContainsFunc(q.batch.out, overlaps)
}
