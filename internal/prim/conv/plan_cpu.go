package conv

import (
	"runtime"

	"github.com/layouttensor/layouttensor/internal/cpu/blocking"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

// A core takes a block of results, and goes through the terms in chunks. Each result is the sum of its
// chunks' sums in order. The chunks depend only on the filters' shape, and so do the bits.
const (
	chunkTerms = 256
	// From manyFilters on, the product's micro-kernel pays for packing the terms.
	manyFilters, blockFilters = 4, 22 * inner.StripRows
	// These bound a block's staged pixels and its sums. With few filters, staging is much of the work, and stays nearer to the core.
	productBytes, filterBytes = 256 << 10, 32 << 10
)

// A fold is how a block stages one side of its windows. It makes some copies, each of pixels that are a
// stride apart, so that every tap meets adjacent pixels. Tap t is in copy t%copies, from t/copies × shift on.
type fold struct{ copies, shift, length int }

// fold shares copies among the taps, unless that makes them longer by more than a part of the results.
func (w *window) fold(part int) fold {
	shift, copies := w.periods()
	if halo := (ints.CeilDiv(w.taps.chunk, copies) - 1) * shift; halo <= w.results.chunk/part {
		return fold{min(copies, w.taps.chunk), shift, w.results.chunk + halo}
	}
	return fold{w.taps.chunk, 0, w.results.chunk}
}

// A cpuPlan cuts a task into blocks. The staged pixels lie by channel, copy, plane, row and column, and the
// sums by filter, plane, row and column, with the same pitches. So a term is one run of pixels for all
// rows, and the sums between the rows are thrown away.
type cpuPlan struct {
	*task
	loops
	down, across fold
	// These count elements. A line is the planes of one copy, or of one filter.
	plane, line int
	// starts has the byte of the staged pixels at which each term of a chunk starts.
	starts []int
}

func (t *task) planOnCPU() *cpuPlan {
	p := &cpuPlan{task: t, loops: t.loops()}
	h, w, size := &p.height, &p.width, t.kind.Partial().Size()
	w.taps.limit(chunkTerms)
	if w.taps.chunks() == 1 {
		h.taps.limit(chunkTerms / w.taps.chunk)
	}
	if w.taps.chunks() == 1 && h.taps.chunks() == 1 {
		p.channels.limit(chunkTerms / (w.taps.chunk * h.taps.chunk))
	}
	p.filters.chunk = min(ints.RoundUp(ints.EvenPart(p.filters.size, blockFilters), inner.StripRows), p.filters.size)

	room, part := filterBytes/size, 1
	if p.multiplies() {
		room, part = productBytes/size, 4
	}
	// Groups that share cache lines are staged together, as far as there is room for a step of each.
	least := 1
	if t.Groups > 1 && t.channelsAreNearer(w) {
		steps := productBytes / inner.FilterBytes / (p.filters.chunk + p.channels.chunk*h.taps.chunk*w.taps.chunk)
		room, least = productBytes/size, max(min(blocking.LineBytes/t.kind.Size()/p.channels.size, p.planes.size, steps), 1)
	}
	lines := func() int { return max(p.filters.chunk, p.channels.chunk*p.down.copies*p.across.copies) }
	// The halos and the copies show only once there is a block, which so may have to shrink.
	for results := room / max(p.filters.chunk, p.channels.chunk) / least; ; results = results * 3 / 4 {
		w.results.limit(results / min(h.results.size, max(8, 2*h.taps.chunk/h.stride)))
		h.results.limit(results / w.results.chunk)
		p.planes.limit(least * max(results/(w.results.chunk*h.results.chunk), 1))
		if p.down, p.across = h.fold(1), w.fold(part); p.sharesWeights() {
			p.down = h.fold(part)
		}
		if p.plane = p.down.length * p.across.length; !p.sharesWeights() {
			p.plane = ints.RoundUp(p.plane, inner.FilterBytes/size)
		}
		if lines()*p.planes.chunk*p.plane <= 2*room || results <= 1 {
			break
		}
	}
	p.balance(runtime.GOMAXPROCS(0))
	// The lines are padded, so that they start in different cache sets.
	p.line = ints.RoundUp(p.planes.chunk*p.plane, inner.FilterBytes/size) + blocking.LineBytes/size

	p.starts = make([]int, 0, p.channels.chunk*h.taps.chunk*w.taps.chunk)
	for channel := range p.channels.chunk {
		for i := range h.taps.chunk {
			for j := range w.taps.chunk {
				row, column := i/p.down.copies*p.down.shift, j/p.across.copies*p.across.shift
				p.starts = append(p.starts, (p.copyAt(channel, i%p.down.copies, j%p.across.copies)+row*p.across.length+column)*size)
			}
		}
	}
	return p
}

// balance cuts further where there are few blocks, so that the cores get equal shares.
func (p *cpuPlan) balance(cores int) {
	for p.blocks() < cores && p.filters.chunk > 4*inner.StripRows {
		p.filters.chunk = ints.RoundUp(p.filters.chunk/2, inner.StripRows)
	}
	if rows := &p.height.results; p.blocks() < 8*cores && p.planes.chunk == 1 && rows.chunks() > 1 {
		others := p.blocks() / rows.chunks()
		chunk := ints.CeilDiv(rows.size, ints.CeilDiv(ints.RoundUp(p.blocks(), cores), others))
		rows.chunk, p.down.length = chunk, p.down.length-rows.chunk+chunk
	}
}

func (p *cpuPlan) multiplies() bool { return p.filters.size >= manyFilters }

// sharesWeights reports whether a block has several images, which one run then covers.
func (p *cpuPlan) sharesWeights() bool { return p.Groups == 1 && p.planes.chunk > 1 }

// copyAt returns the staged element at which a copy starts.
func (p *cpuPlan) copyAt(channel, down, across int) int {
	return ((channel*p.down.copies+down)*p.across.copies + across) * p.line
}

func (p *cpuPlan) blocks() int {
	return p.filters.chunks() * p.width.results.chunks() * p.height.results.chunks() * p.planes.chunks() * p.images.size
}
