package conv

import (
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/kernels"
)

const (
	shortStrip, tallStrip = 8, 16
	// These bound a block: its threads, its columns unless it has few rows, its sets of filters, and its shared memory.
	directThreads, directColumns, directSets, directShared = 128, 32, 8, 32 << 10
	// A class of fewer than shortClass results gains too little from sliding, so each tap gets a stage.
	shortClass = 3
	// With fewer than fewThreads most of a card is idle, so each takes less.
	fewThreads = 1 << 13
)

// A directStrip is the results of one thread: rows of one column, for some filters.
type directStrip struct{ rows, filters int }

// A directPlan cuts a task into the blocks and the stages of kernels.Convolution. The chunks of the
// height count the results of one class, and the taps of one phase.
type directPlan struct {
	*task
	loops
	strip             directStrip
	classes, phases   int
	interleaved, wide bool
	// lanes is the sums in a vector.
	lanes int
}

func (t *task) planDirect() *directPlan {
	p := &directPlan{task: t, loops: t.loops(), lanes: kernels.VectorBytes / t.kind.Partial().Size()}
	// The strips of a signal that has only a row or two would be nearly empty.
	if p.height.results.size <= 2 && p.width.results.size > 2*p.height.results.size {
		p.height, p.width = p.width, p.height
	}
	p.interleaved = t.channelsAreNearer(&p.width)
	p.classes, p.phases = p.height.periods()
	if p.phases >= p.height.taps.size || p.classes > 1 && p.classRows() < shortClass {
		p.classes, p.phases = 1, p.height.taps.size
	}
	p.wide = p.isWide()
	p.strip = p.chooseStrip()
	for threads := directThreads; ; threads /= 2 {
		if p.cutResults(threads); p.cutTerms(threads <= launch.WarpThreads) {
			return p
		}
	}
}

func (p *directPlan) classRows() int { return ints.CeilDiv(p.height.results.size, p.classes) }
func (p *directPlan) phaseTaps() int { return ints.CeilDiv(p.height.taps.size, p.phases) }

// isWide reports whether a position on some axis may not fit 32 bits.
// A stage reaches a few thousand steps past the image at most.
func (p *directPlan) isWide() bool {
	const most, mostSteps = 1 << 30, 1 << 14
	far := func(w *window, step int) bool {
		return w.pixels+2*w.padding > most || max(step, w.dilation) > most/mostSteps
	}
	return max(p.planes.size, p.filters.size, p.channels.size) > most || far(&p.height, p.classes*p.height.stride) || far(&p.width, p.width.stride)
}

// chooseStrip picks among the shapes of kernels/conv.cu.
func (p *directPlan) chooseStrip() directStrip {
	rows, many := p.classRows(), directStrip{shortStrip, 2 * p.lanes}
	results := p.out.sizes[batch] * p.out.sizes[channels] * p.out.sizes[height] * p.out.sizes[width]
	switch {
	case p.wide || results < fewThreads*tallStrip:
	case 2*p.filters.size > many.filters && results >= fewThreads*many.rows*many.filters:
		return many
	case p.kind != dtype.Float64 && 4*ints.RoundUp(rows, tallStrip) <= 5*ints.RoundUp(rows, shortStrip):
		return directStrip{tallStrip, 1}
	}
	return directStrip{shortStrip, 1}
}

// cutResults shares a block's threads among filters, columns, rows and planes.
func (p *directPlan) cutResults(threads int) {
	take := func(size, most int) int {
		n := ints.EvenPart(size, min(most, threads))
		threads /= n
		return n
	}
	p.filters.chunk = p.strip.filters * take(ints.CeilDiv(p.filters.size, p.strip.filters), directSets)
	planes := 1
	if p.interleaved && p.Groups > 1 {
		planes = take(p.planes.size, launch.SectorBytes/p.kind.Size()/p.channels.size)
	}
	across := &p.width.results
	all, strips := threads, ints.CeilDiv(p.classRows(), p.strip.rows)
	strips = ints.EvenPart(strips, all/ints.EvenPart(across.size, min(directColumns, all)))
	across.limit(all / strips)
	if whole := ints.RoundUp(across.chunk, launch.WarpThreads); across.chunks() > 1 && whole*strips <= all {
		across.chunk = whole
	}
	p.height.results.chunk = strips * p.strip.rows
	p.planes.limit(planes * (all / strips / across.chunk))
}

// cutTerms makes the stages as large as shared memory allows, and reports whether they fit. It cuts a
// window only where it is large, or if it must.
func (p *directPlan) cutTerms(must bool) bool {
	const smallTaps = 16
	down, across, room := &p.height.taps, &p.width.taps, directShared
	p.channels.chunk, down.chunk = 1, ints.EvenPart(p.phaseTaps(), kernels.Threads)
	across.limit(kernels.Threads)
	for p.sharedBytes() > room {
		_, columns := p.stagedColumns()
		heavy := must || 2*p.weightBytes() > room
		switch {
		case across.chunk > 1 && (heavy || columns > 2*p.width.results.chunk*p.width.stride || across.chunk > max(smallTaps, down.chunk)):
			across.limit(across.chunk / 2)
		case down.chunk > 1 && (heavy || down.chunk > smallTaps):
			down.chunk = ints.EvenPart(p.phaseTaps(), down.chunk/2)
		default:
			return false
		}
	}
	p.channels.limit(room / p.sharedBytes())
	return true
}

func (p *directPlan) threads() int {
	return p.width.results.chunk * p.height.results.chunk / p.strip.rows * p.filters.chunk / p.strip.filters * p.planes.chunk
}

func (p *directPlan) tilesDown() int     { return ints.CeilDiv(p.classRows(), p.height.results.chunk) }
func (p *directPlan) tapChunksDown() int { return ints.CeilDiv(p.phaseTaps(), p.height.taps.chunk) }

func (p *directPlan) blocks() int {
	return p.filters.chunks() * p.width.results.chunks() * p.classes * p.tilesDown() * p.planes.chunks() * p.images.size
}

func (p *directPlan) stages() int {
	return p.width.taps.chunks() * p.tapChunksDown() * p.phases * p.channels.chunks()
}

// packs counts the stages whose weights differ.
func (p *directPlan) packs() int {
	return p.stages() * p.filters.chunks() * ints.CeilDiv(p.Groups, p.planes.chunk)
}

// tapRoom makes the weights of a set whole vectors.
func (p *directPlan) tapRoom() int {
	return ints.RoundUp(p.height.taps.chunk*p.strip.filters, p.lanes) / p.strip.filters
}

func (p *directPlan) stageWeights() int {
	return p.channels.chunk * p.width.taps.chunk * min(p.Groups, p.planes.chunk) * p.filters.chunk * p.tapRoom()
}

func (p *directPlan) weightBytes() int { return p.stageWeights() / p.lanes * kernels.VectorBytes }

// stagedColumns returns the pixels from one to the next, and how many a stage has.
func (p *directPlan) stagedColumns() (step, count int) {
	w := &p.width
	results, taps := w.results.chunk-1, w.taps.chunk-1
	step = max(gcd(min(results, 1)*w.stride, min(taps, 1)*w.dilation), 1)
	return step, (results*w.stride+taps*w.dilation)/step + 1
}

func (p *directPlan) columnVectors() int {
	return ints.CeilDiv(p.height.results.chunk+p.height.taps.chunk-1, p.lanes)
}

func (p *directPlan) runs() int { return ints.CeilDiv(p.columnVectors(), kernels.ConvRunVectors) }

// columnPitch and channelPitch are odd numbers of vectors, which spreads neighbours over the banks.
func (p *directPlan) columnPitch() int { return (p.columnVectors() | 1) * kernels.VectorBytes }

func (p *directPlan) channelPitch() int {
	_, columns := p.stagedColumns()
	return columns*p.columnPitch() | kernels.VectorBytes
}

func (p *directPlan) sharedBytes() int {
	return p.weightBytes() + p.planes.chunk*p.channels.chunk*p.channelPitch()
}
