package conv

import (
	"fmt"
	"math"

	"github.com/layouttensor/layouttensor/internal/cuda"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/kernels"
)

// direct queues the kernels without tensor cores, which take every task. The first puts the weights in the
// order of the stages.
func (t *task) direct(q *cuda.Queue) error {
	p := t.planDirect()
	d := p.describe()
	blocks, packs := p.blocks(), p.packs()
	if max(blocks, packs) > math.MaxInt32 {
		return fmt.Errorf("%w: it takes %d blocks, and a grid has 2^31-1", fault.ErrLaunch, max(blocks, packs))
	}
	packed, err := q.Scratch(t.kind.Partial(), packs*p.stageWeights())
	if err != nil {
		return err
	}
	defer q.FreeScratch(packed)
	d.Packed = packed.Address
	if err := cuda.Enqueue(q, t.name, launch.Flat(kernels.Conv, t.kind.String(), packs, kernels.Threads), &d, nil); err != nil {
		return err
	}
	return cuda.Enqueue(q, t.name, p.launch(), &d, nil)
}

func (p *directPlan) launch() launch.Plan {
	variant := fmt.Sprintf("%dx%d_%v", p.strip.rows, p.strip.filters, p.kind)
	if p.wide {
		variant = "wide_" + variant
	} else if p.strip.rows == tallStrip && p.stages() == 1 {
		variant = "single_" + variant
	}
	return launch.Plan{
		Kernel: kernels.Kernel{Family: kernels.Conv, Traversal: kernels.Tiles, Variant: variant},
		Grid:   p.blocks(),
		Block:  [2]int{ints.RoundUp(p.threads(), launch.WarpThreads), 1},
		Shared: p.sharedBytes(),
	}
}

// describe fills in all but the packed weights.
func (p *directPlan) describe() kernels.Convolution {
	size, by := p.kind.Size(), kernels.NewDivisor
	address := func(o *operand) uint64 { return launch.Array{Kind: p.kind, Address: o.buffer.Address}.At(o.origin) }
	axis := func(a cut, chunks int) kernels.ConvAxis {
		return kernels.ConvAxis{
			Size: int64(a.size), In: int64(a.in * size), Out: int64(a.out * size), Weight: int64(a.weight * size),
			Chunk: by(a.chunk), Chunks: by(chunks),
		}
	}
	whole := func(a cut) kernels.ConvAxis { return axis(a, a.chunks()) }
	side := func(w *window, step int, results, taps kernels.ConvAxis) kernels.ConvWindow {
		return kernels.ConvWindow{
			Pixels: int64(w.pixels), Stride: int64(w.stride), Dilation: int64(w.dilation), Padding: int64(w.padding),
			Step: int64(step), Results: results, Taps: taps,
		}
	}
	h, w := &p.height, &p.width
	step, columns := p.stagedColumns()
	vectors, runs := p.columnVectors(), p.runs()
	pitch := p.columnPitch()
	return kernels.Convolution{
		Out: address(&p.out), In: address(&p.x), Weights: address(&p.weight),
		Stages: uint32(p.stages()), StageVectors: uint32(p.stageWeights() / p.lanes),
		Grouped: uint32(ints.OneIf(p.Groups > 1)), Interleaved: uint32(ints.OneIf(p.interleaved)),
		Images: axis(p.images, 1), Planes: whole(p.planes), Filters: whole(p.filters), Channels: whole(p.channels),
		Height:  side(h, p.classes*h.stride, axis(h.results, p.tilesDown()), axis(h.taps, p.tapChunksDown())),
		Width:   side(w, step, whole(w.results), whole(w.taps)),
		Classes: by(p.classes), Phases: by(p.phases),
		ClassRows: int64(h.results.size / p.classes), LongClasses: uint32(h.results.size % p.classes),
		InDown: int64(p.classes * h.stride * h.results.in * size), OutDown: int64(p.classes * h.results.out * size),
		Strips: by(h.results.chunk / p.strip.rows), Sets: by(p.filters.chunk / p.strip.filters),
		TapRoom: by(p.tapRoom()), SetFilters: by(p.strip.filters),
		Columns: by(columns), Runs: by(runs), Vectors: uint32(vectors), RunVectors: uint32(ints.CeilDiv(vectors, runs)),
		Jobs:        uint32(p.planes.chunk * p.channels.chunk * columns * runs),
		ColumnPitch: uint32(pitch), ChannelPitch: uint32(p.channelPitch()),
		ResultPitch: uint32(w.stride / step * pitch), TapPitch: uint32(w.dilation / step * pitch),
		WeightPitch: uint32(p.weightBytes() / p.channels.chunk / w.taps.chunk),
	}
}
