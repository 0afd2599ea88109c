package scan

import (
	"sync"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/cpu/blocking"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/cpu/parallel"
	"github.com/layouttensor/layouttensor/internal/cpu/reducer"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

// A panelTask is a task with its lines cut into panels.
type panelTask struct {
	*task
	panels
	table *inner.Table
	// workKind is what the loops compute on, and size its bytes. Halves are widened to it.
	workKind dtype.Kind
	size     int
}

func newPanelTask(q *cpu.Queue, task *task, linkBytes int) *panelTask {
	t := &panelTask{task: task, table: q.Table, workKind: task.kind.Partial(), size: task.kind.Partial().Size()}
	t.panels = task.lines.cutPanels(t.size, linkBytes)
	q.Tracer.Emit(func() backend.Trace {
		return backend.Trace{Op: task.name, Kernel: "panels", Grid: [3]int{t.count, t.links, 1}, Block: [3]int{t.maxColumns, t.maxRows, t.maxSlabs}}
	})
	return t
}

// each does items of so many links each, on all cores.
func (t *panelTask) each(items, links int, do func(p *panel, item int)) {
	parallel.For(items, links*t.maxSlabs*t.maxRows*t.maxColumns, func(first, end int) {
		p := idlePanels.Get().(*panel)
		p.panelTask, p.accumulator.Table, p.streams = t, t.table, inner.WorthStreaming(t.out.Bytes)
		for item := first; item < end; item++ {
			do(p, item)
		}
		if p.streams {
			p.table.Fence()
		}
		p.panelTask = nil // or the pool would keep the buffers alive
		idlePanels.Put(p)
	})
}

// A panel is one goroutine's view of a link. Its values are packed as a row-major array of
// (slabs, rows, columns).
type panel struct {
	// The blocks come first, where they are aligned.
	results, narrowed [stepBytes / 8]uint64
	peaks, scales     [stepBytes / 8]uint64
	held              [linkBytes / 8]uint64
	halves            [linkBytes / 16]uint64
	carries, before   inner.Carries
	accumulator       reducer.Accumulator

	*panelTask
	streams              bool
	link, step           loop.Nest
	columns, rows, slabs int
	linkAxes, stepAxes   [3]loop.Axis
	// scaled marks the second pass of a scan.
	scaled bool
	// products are the carries of a CumProd.
	products []product
}

var idlePanels = sync.Pool{New: func() any { return new(panel) }}

func (p *panel) moveTo(panel, link int) {
	p.link = p.linkLoops(panel, link, p.linkAxes[:])
	p.columns, p.rows, p.slabs = p.link.Axes[0].Size, p.link.Axes[1].Size, p.link.Axes[2].Size
}

// readLink moves to a link, counted through all panels, and reads it.
func (p *panel) readLink(link int) unsafe.Pointer {
	p.moveTo(link/p.links, link%p.links)
	return p.read(&p.link)
}

func (p *panel) stepRows() int { return p.maxStep / p.columns }

// steps yields the loops of each step of the link, and the bytes of packed values before it.
func (p *panel) steps(yield func(step *loop.Nest, offset int) bool) {
	rows, line := p.stepRows(), &p.link.Axes[1]
	if rows >= p.rows {
		yield(&p.link, 0)
		return
	}
	p.stepAxes = p.linkAxes
	p.step = loop.Nest{Axes: p.stepAxes[:], Origins: p.link.Origins}
	for row := 0; row < p.rows; row += rows {
		p.stepAxes[1].Size = min(rows, p.rows-row)
		if !yield(&p.step, row*p.columns*p.size) {
			return
		}
		p.step.Origins[loop.In] += rows * line.Strides[loop.In]
		p.step.Origins[loop.Out] += rows * line.Strides[loop.Out]
	}
}

// read returns the packed values of the link or a step. They are in held, unless they lie so in the input.
func (p *panel) read(block *loop.Nest) unsafe.Pointer {
	size, held := p.kind.Size(), unsafe.Pointer(&p.held)
	values := unsafe.Add(p.in.Host, block.Origins[loop.In]*size)
	if !block.Dense(loop.In) {
		values = held
		if p.kind != p.workKind {
			values = unsafe.Pointer(&p.halves)
		}
		p.table.Pack(size, block, loop.In, p.in.Host, values)
	}
	if p.kind == p.workKind {
		return values
	}
	p.table.Casts[p.kind][p.workKind](held, values, nil, block.Size())
	return held
}

// upcoming returns the input that most likely is read after a block, for a loop on as many
// values to prefetch. It is not to be read.
func (p *panel) upcoming(block *loop.Nest, distance int) unsafe.Pointer {
	size := p.kind.Size()
	if start := (block.Origins[loop.In] + distance) * size; p.lines.dense && block.Dense(loop.In) && start < p.in.Bytes {
		return unsafe.Add(p.in.Host, start)
	}
	return unsafe.Pointer(&p.results)
}

// room returns where to compute the results of a step, which write then stores.
func (p *panel) room(step *loop.Nest) unsafe.Pointer {
	if p.kind == p.workKind && !p.streams && step.Dense(loop.Out) {
		return p.place(step)
	}
	return unsafe.Pointer(&p.results)
}

// place returns where the results of a step start in the output, which must be of workKind.
func (p *panel) place(step *loop.Nest) unsafe.Pointer {
	return unsafe.Add(p.out.Host, step.Origins[loop.Out]*p.size)
}

func (p *panel) write(step *loop.Nest, results unsafe.Pointer) {
	if results != unsafe.Pointer(&p.results) {
		return
	}
	if p.kind != p.workKind {
		p.table.Casts[p.workKind][p.kind](unsafe.Pointer(&p.narrowed), results, nil, step.Size())
		results = unsafe.Pointer(&p.narrowed)
	}
	p.table.StoreBlock(p.kind.Size(), step, p.out.Host, results, p.streams)
}

// maxLaneRows bounds the drift of sums that are no wider than their terms.
const maxLaneRows = 64

// fold reduces each line of the link's values, and returns the states.
func (p *panel) fold(how op.Reduction, values unsafe.Pointer) unsafe.Pointer {
	along, lanes := p.columns == 1, 1
	if p.slabs == 1 && !along {
		lanes = blocking.LanesAcross(p.columns, p.rows, p.size)
		if p.workKind == inner.SumKind(p.workKind) {
			lanes = max(lanes, p.rows/maxLaneRows)
		}
	} else if p.slabs == 1 && how != op.Max {
		lanes = blocking.LanesAlong(p.rows)
	}
	p.accumulator.Begin(p.table, &reducer.ByKind[p.workKind][how], along, p.slabs*p.columns, lanes)
	if along {
		p.accumulator.Take(0, inner.Plane{First: values, Length: p.rows, Rows: p.slabs, Pitch: p.rows * p.size}, 0)
		return p.accumulator.End()
	}
	for slab := range p.slabs {
		first := unsafe.Add(values, slab*p.rows*p.columns*p.size)
		p.accumulator.Take(slab*p.columns, inner.Plane{First: first, Length: p.columns, Rows: p.rows, Pitch: p.columns * p.size}, 0)
	}
	return p.accumulator.End()
}
