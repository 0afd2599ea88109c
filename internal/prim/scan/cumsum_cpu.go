package scan

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
)

// fewPanels are too few to keep the cores busy, so that their links are shared instead.
const fewPanels = 8

// OnCPU works on panels of lines.
func (c cumSum) OnCPU(q *cpu.Queue) error {
	t := newPanelTask(q, c.task, linkBytes/2)
	if t.count < fewPanels && t.links > 1 {
		return scanInChains(q, t)
	}
	t.each(t.count, t.links, func(p *panel, panel int) {
		if p.scanPanel(panel, false) {
			p.scanPanel(panel, true)
		}
	})
	return nil
}

// scanPanel makes one pass over a panel, and reports whether it needs a scaled one.
func (p *panel) scanPanel(panel int, scaled bool) bool {
	p.beginPass(scaled)
	for link := range p.links {
		p.moveTo(panel, link)
		if link == 0 {
			p.carries.Reset(p.workKind, p.columns)
		}
		for step := range p.steps {
			p.scanStep(step)
		}
	}
	return p.overflowed()
}

// scanStep reads the rows of a strip where they lie, and prefetches the next step meanwhile.
func (p *panel) scanStep(step *loop.Nest) {
	if p.kind != p.workKind || p.scaled || p.columns == 1 || p.slabs > 1 || step.Axes[0].Strides[loop.In] != 1 {
		p.scan(step, p.terms(step), p.columns*p.size, uintptr(p.upcoming(step, step.Size())))
		return
	}
	first, pitch := unsafe.Add(p.in.Host, step.Origins[loop.In]*p.size), step.Axes[1].Strides[loop.In]*p.size
	p.scan(step, first, pitch, uintptr(first)+uintptr(step.Axes[1].Size*pitch))
}

// scan takes the values of a step, whose rows are pitch bytes apart.
func (p *panel) scan(step *loop.Nest, values unsafe.Pointer, pitch int, upcoming uintptr) {
	loops, carries, results, rows := &p.table.Scans[p.workKind], unsafe.Pointer(&p.carries), p.room(step), step.Axes[1].Size
	if p.scaled {
		results = unsafe.Pointer(&p.results)
	}
	if p.columns == 1 && p.slabs == 1 && !p.scaled && p.streams && p.kind == p.workKind && step.Dense(loop.Out) {
		p.table.StreamInPieces(p.place(step), results, rows*p.size, func(start, bytes int) {
			loops.Along(unsafe.Add(results, start), unsafe.Add(values, start), carries, bytes/p.size, 1, 0, upcoming+uintptr(start))
		})
		return
	}
	if p.columns == 1 {
		loops.Along(results, values, carries, rows, p.slabs, rows*pitch, upcoming)
	} else {
		for slab := range p.slabs {
			if slab > 0 {
				p.carries.Reset(p.workKind, p.columns)
			}
			offset := slab * rows * pitch
			loops.Across(unsafe.Add(results, offset), unsafe.Add(values, offset), carries, p.columns, rows, pitch, upcoming+uintptr(offset))
		}
	}
	switch {
	case p.scaled:
		p.mend(step, results)
	case p.streams && p.kind == p.workKind && pitch != p.columns*p.size:
		// The scan of a strip is quick, so its stores ask for the step after the next.
		p.table.Stream(p.size, step, p.out.Host, results, inner.Upcoming{{First: upcoming + uintptr(rows*pitch), Pitch: pitch}})
	default:
		p.write(step, results)
	}
}
