package fused

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cpu/blocking"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/cpu/reducer"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
)

// A worker is what one goroutine needs for its share of a pass.
type worker struct {
	*Pass
	constants []dtype.Value
	// buffers has the memory of each array.
	buffers [backend.MaxGroupArrays]unsafe.Pointer
	// memory is the aligned start of room. parts has the states of the parts of one bundle,
	// or of all if they are shared.
	room          []byte
	memory, parts unsafe.Pointer

	// The current block has starts and sizes in the group's loops, and counts of steps in each
	// shape. It has so many lines, and is the block-th of them.
	starts, sizes, counts []int
	lines, block          int
	// changes has what each sweep has not seen yet.
	changes []loopSet
	// found says where each instruction's values for the current block are, and results each fold's.
	found, results []unsafe.Pointer

	running   []*reducer.OnePass
	scanners  []*scanner
	combiners []*combiner
	nest      loop.Nest
	axes      [blocking.MaxBlockAxes]loop.Axis
	spans     [2]inner.Span
	maskBits  inner.KeptBits

	gathering inner.Gather
}

var idleWorkers = sync.Pool{New: func() any { return new(worker) }}

func zeroed[T any](list []T, n int) []T {
	list = slices.Grow(list[:0], n)[:n]
	clear(list)
	return list
}

func atLeast[T any](list []*T, n int) []*T {
	for len(list) < n {
		list = append(list, new(T))
	}
	return list
}

func newWorker(p *Pass, buffers []*backend.Buffer, constants []dtype.Value, sharedParts unsafe.Pointer) *worker {
	w := idleWorkers.Get().(*worker)
	w.Pass, w.constants = p, constants
	for i := range p.arrays {
		if buffer := p.arrays[i].Buffer; buffer != backend.NoBuffer {
			w.buffers[i] = buffers[buffer].Host
		}
	}
	bytes := p.workBytes + 2*blocking.LineBytes
	if p.Parts > 1 && !p.shared {
		bytes += p.Parts * p.partBytes
	}
	if len(w.room) < bytes {
		w.room = make([]byte, bytes)
		w.memory = unsafe.Pointer(&w.room[-uintptr(unsafe.Pointer(&w.room[0]))%blocking.LineBytes])
	}
	if w.parts = sharedParts; !p.shared {
		w.parts = unsafe.Add(w.memory, p.workBytes)
	}
	w.starts, w.sizes, w.counts = zeroed(w.starts, len(p.Loops)), zeroed(w.sizes, len(p.Loops)), zeroed(w.counts, len(p.shapes))
	w.changes, w.found, w.results = zeroed(w.changes, len(p.sweeps)), zeroed(w.found, len(p.code)), zeroed(w.results, len(p.folds))
	w.running, w.scanners = atLeast(w.running, len(p.folds)), atLeast(w.scanners, p.scans)
	w.combiners = atLeast(w.combiners, len(p.folds))
	w.note(^loopSet(0))
	return w
}

// finish lets go of the run's memory.
func (w *worker) finish() {
	if w.streams {
		w.table.Fence()
	}
	clear(w.found)
	clear(w.results)
	clear(w.buffers[:len(w.arrays)])
	w.Pass, w.constants, w.parts = nil, nil, nil
	idleWorkers.Put(w)
}

func (w *worker) note(changes loopSet) {
	for i := range w.changes {
		w.changes[i] |= changes
	}
}

// moveOn goes to a stretch of one loop, and returns what has changed.
func (w *worker) moveOn(l *blocking.GroupLoop, stretch int) (changes loopSet) {
	start := stretch * l.Extent
	if start != w.starts[l.Axis] {
		w.starts[l.Axis], changes = start, 1<<l.Axis
	}
	if size := min(l.Extent, l.Size-start); size != w.sizes[l.Axis] {
		w.sizes[l.Axis], changes = size, changes|resized
	}
	return changes
}

func (w *worker) moveToBundle(bundle int) {
	var changes loopSet
	w.lines = 1
	for i := range w.Loops {
		l, stretch := &w.Loops[i], bundle
		if i == w.Line {
			continue
		}
		if bundle = 0; stretch >= l.Count {
			bundle, stretch = stretch/l.Count, stretch%l.Count
		}
		changes |= w.moveOn(l, stretch)
		w.lines *= w.sizes[l.Axis]
	}
	w.note(changes)
}

func (w *worker) doBundle(bundle int) {
	w.moveToBundle(bundle)
	if w.Line < 0 {
		w.doBlock(0)
		return
	}
	last := len(w.sweeps) - 1
	for sweep := range last {
		for part := range w.Parts {
			w.doPart(sweep, part, w.parts)
		}
		w.conclude(sweep, w.parts)
	}
	w.doBlock(last)
}

func (w *worker) sharedParts(bundle int) unsafe.Pointer {
	return unsafe.Add(w.parts, bundle*w.Parts*w.partBytes)
}

func (w *worker) doSharedPart(item int) {
	w.moveToBundle(item / w.Parts)
	w.doPart(0, item%w.Parts, w.sharedParts(item/w.Parts))
}

func (w *worker) mergeSharedParts(bundle int) {
	w.moveToBundle(bundle)
	w.conclude(0, w.sharedParts(bundle))
	w.doBlock(1)
}

// doPart makes a part of a sweep. If there are others, it saves its states among the parts.
func (w *worker) doPart(sweep, part int, parts unsafe.Pointer) {
	s := &w.sweeps[sweep]
	for i := s.firstFold; i < s.endFold; i++ {
		if f := &w.folds[i]; f.function == nil {
			w.running[i].Begin(w.table, f.Reducer, w.Along, w.lines, f.lanes)
		}
	}
	for w.block = part * w.PartBlocks; w.block < min((part+1)*w.PartBlocks, w.LineBlocks); w.block++ {
		w.note(w.moveOn(&w.Loops[w.Line], w.block))
		w.doBlock(sweep)
	}
	for i := s.firstFold; i < s.endFold; i++ {
		f := &w.folds[i]
		if f.function != nil {
			w.results[i] = w.combiners[i].end()
		} else {
			w.results[i] = w.running[i].End()
		}
		if w.Parts > 1 {
			inner.CopyBytes(unsafe.Add(parts, part*w.partBytes+f.offset), w.results[i], w.lines*f.StateSize*f.StatesEach())
		}
	}
}

// conclude makes results of the states of a sweep's folds.
func (w *worker) conclude(sweep int, parts unsafe.Pointer) {
	for i := w.sweeps[sweep].firstFold; i < w.sweeps[sweep].endFold; i++ {
		f, acc := &w.folds[i], &w.running[i].Accumulator
		if acc.Table = w.table; w.Parts > 1 {
			w.results[i] = unsafe.Add(parts, f.offset)
			f.MergeParts(w.table, w.results[i], w.partBytes, w.Parts, w.lines)
		}
		f.Conclude(acc, w.results[i], w.lines, f.StatesEach(), w.Loops[w.Line].Size)
	}
}
