package scan

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"

	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

// OnCPU finds each line's peak, then the weights and their sum, and then scales. Lines of
// one link stay in the cache meanwhile. Longer ones are read and weighed twice.
func (s softmax) OnCPU(q *cpu.Queue) error {
	t := newPanelTask(q, s.task, linkBytes)
	if t.links > 1 {
		return softmaxOfLongLines(q, t)
	}
	t.each(t.count, 1, func(p *panel, panel int) {
		values := p.readLink(panel)
		p.repeatForStep(unsafe.Pointer(&p.peaks), p.fold(op.Max, values))
		p.setScales(p.weighLink(values))
		if p.streamLink() {
			return
		}
		for step, offset := range p.steps {
			p.normalise(step, unsafe.Add(unsafe.Pointer(&p.held), offset))
		}
	})
	return nil
}

func softmaxOfLongLines(q *cpu.Queue, t *panelTask) error {
	links := t.count * t.links
	scratch, err := q.Scratch(dtype.Float64, links*2*t.maxColumns)
	if err != nil {
		return err
	}
	defer q.FreeScratch(scratch)
	// Each link has the peaks of its columns, and the sums of the weights relative to them.
	summary := func(link int) (peaks, sums []float64) {
		return inner.RowAt[float64](scratch.Host, 2*link, 8*t.maxColumns, t.maxColumns), inner.RowAt[float64](scratch.Host, 2*link+1, 8*t.maxColumns, t.maxColumns)
	}
	t.each(links, 1, func(p *panel, link int) {
		peaks, sums := summary(link)
		values := p.readLink(link)
		own := p.fold(op.Max, values)
		p.table.Casts[p.workKind][dtype.Float64](unsafe.Pointer(&peaks[0]), own, nil, p.columns)
		p.repeatForStep(unsafe.Pointer(&p.peaks), own)
		copy(sums, p.weighLink(values))
	})
	t.each(t.count, 1, func(p *panel, panel int) {
		p.moveTo(panel, 0)
		p.mergeSummaries(func(link int) (peaks, sums []float64) { return summary(panel*p.links + link) })
	})
	t.each(links, 1, func(p *panel, link int) {
		p.moveTo(link/p.links, link%p.links)
		peaks, sums := summary(link - link%p.links)
		p.table.Casts[dtype.Float64][p.workKind](unsafe.Pointer(&p.results), unsafe.Pointer(&peaks[0]), nil, p.columns)
		p.repeatForStep(unsafe.Pointer(&p.peaks), unsafe.Pointer(&p.results))
		p.setScales(sums[:p.columns])
		for step := range p.steps {
			weights := unsafe.Pointer(&p.held)
			p.weigher()(weights, p.read(step), unsafe.Pointer(&p.peaks), p.upcoming(step, step.Size()), step.Size())
			p.normalise(step, weights)
		}
	})
	return nil
}

// mergeSummaries replaces the first link's summary with that of the whole panel.
func (p *panel) mergeSummaries(summary func(link int) (peaks, sums []float64)) {
	highest, weights := inner.RowAt[float64](unsafe.Pointer(&p.peaks), 0, 0, p.columns), inner.RowAt[float64](unsafe.Pointer(&p.results), 0, 0, p.columns)
	firstPeaks, firstSums := summary(0)
	copy(highest, firstPeaks)
	for link := range p.links {
		peaks, _ := summary(link)
		p.table.Ops[op.Maximum][dtype.Float64](unsafe.Pointer(&p.peaks), unsafe.Pointer(&p.peaks), unsafe.Pointer(&peaks[0]), nil, p.columns)
	}
	p.carries.Reset(dtype.Float64, p.columns)
	for link := range p.links {
		peaks, sums := summary(link)
		terms := unsafe.Pointer(&p.results)
		p.table.Weights[dtype.Float64](terms, unsafe.Pointer(&peaks[0]), unsafe.Pointer(&p.peaks), terms, p.columns)
		for i := range weights {
			// The sum of a link of only -Inf is NaN, but it has no weight beside the others.
			if weights[i] != 0 {
				weights[i] *= sums[i] / simd.Headroom
			}
		}
		p.table.Scans[dtype.Float64].Across(terms, terms, unsafe.Pointer(&p.carries), p.columns, 1, 0, uintptr(terms))
	}
	copy(firstPeaks, highest)
	copy(firstSums, weights)
}

// repeats reports whether the link is of one line, whose peak and scale the loops can read from one place.
func (p *panel) repeats() bool {
	return p.slabs*p.columns == 1 && p.table.RepeatingWeights[p.workKind] != nil
}

func (p *panel) weigher() inner.OpLoop {
	if p.repeats() {
		return p.table.RepeatingWeights[p.workKind]
	}
	return p.table.Weights[p.workKind]
}

// repeatForStep fills a step with a value for each line. That serves every step of the link.
func (p *panel) repeatForStep(block, ofLines unsafe.Pointer) {
	if p.repeats() {
		inner.Repeat(block, ofLines, p.size)
		return
	}
	axes := [...]loop.Axis{{Size: p.columns}, {Size: min(p.rows, p.stepRows())}, {Size: p.slabs}}
	axes[0].Strides[loop.In], axes[2].Strides[loop.In] = 1, p.columns
	p.table.Pack(p.size, &loop.Nest{Axes: axes[:]}, loop.In, ofLines, block)
}

// weighLink puts the weights in held, and returns their sum for each line.
func (p *panel) weighLink(values unsafe.Pointer) []float64 {
	for step, offset := range p.steps {
		weights, upcoming := unsafe.Add(unsafe.Pointer(&p.held), offset), p.upcoming(step, p.link.Size())
		p.weigher()(weights, unsafe.Add(values, offset), unsafe.Pointer(&p.peaks), upcoming, step.Size())
	}
	if p.slabs*p.columns == 1 && p.workKind == dtype.Float32 && p.rows >= 8*sumLanes {
		return p.sumOfLongLine()
	}
	return unsafe.Slice((*float64)(p.fold(op.Sum, unsafe.Pointer(&p.held))), p.slabs*p.columns)
}

const sumLanes = 64

// sumOfLongLine adds the weights as the columns of short rows, which the widest vectors can do in a fixed order.
func (p *panel) sumOfLongLine() []float64 {
	lanes, sum := unsafe.Pointer(&p.results), unsafe.Pointer(&p.before)
	clear(p.results[:sumLanes])
	p.before[0][0] = 0
	rows := inner.Plane{First: unsafe.Pointer(&p.held), Length: sumLanes, Rows: p.rows / sumLanes, Pitch: 4 * sumLanes}
	sums := &p.table.Folds[inner.FoldSum]
	sums[dtype.Float32].Run(false, lanes, rows, nil)
	if rest := p.rows % sumLanes; rest > 0 {
		sums[dtype.Float32].Run(true, sum, inner.Plane{First: rows.Row(rows.Rows), Length: rest, Rows: 1}, nil)
	}
	sums[dtype.Float64].Run(true, sum, inner.Plane{First: lanes, Length: sumLanes, Rows: 1}, nil)
	return unsafe.Slice((*float64)(sum), 1)
}

func (p *panel) setScales(sums []float64) {
	wide, narrow, n := unsafe.Pointer(&p.carries), unsafe.Pointer(&p.results), len(sums)
	if n == 1 && p.workKind == dtype.Float32 {
		*(*float32)(narrow) = float32(1 / sums[0])
	} else {
		ones := p.accumulator.Divisors.Filled(dtype.ValueOf(1.0), 8, n)
		p.table.Ops[op.Div][dtype.Float64](wide, ones, unsafe.Pointer(&sums[0]), nil, n)
		p.table.Casts[dtype.Float64][p.workKind](narrow, wide, nil, n)
	}
	p.repeatForStep(unsafe.Pointer(&p.scales), narrow)
}

// streamLink normalises the held weights straight into a large result, and reports whether it could.
func (p *panel) streamLink() bool {
	return p.streams && p.kind == p.workKind && p.repeats() && p.link.Dense(loop.Out) &&
		p.table.StreamScaled(p.kind, p.place(&p.link), unsafe.Pointer(&p.held), unsafe.Pointer(&p.scales), p.link.Size())
}

func (p *panel) normalise(step *loop.Nest, weights unsafe.Pointer) {
	results, multiply := p.room(step), p.table.Ops[op.Mul][p.workKind]
	if p.repeats() {
		multiply = p.table.Repeating[op.Mul][p.workKind]
	}
	multiply(results, weights, unsafe.Pointer(&p.scales), nil, step.Size())
	p.write(step, results)
}
