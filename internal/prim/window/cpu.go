package window

import (
	"sync"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/cpu/parallel"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

const (
	// stageBytes is the room for each stage of a tile. Together they stay in a core's second cache.
	stageBytes = 192 << 10
	// Rows that need packing or widening are taken bandBytes at a time, or bandRows if that is more and fits.
	bandBytes, bandRows = 24 << 10, 8
	// tileLines is how many rows of a tile, in all of its planes, make the calls of the inner loops cheap.
	tileLines = 128
	// vectorBytes is the shortest row that is transposed in registers.
	vectorBytes = 32
	// The adjacent planes of a pixel are moved as they lie if they have wholePixelBytes.
	wholePixelBytes = 64
	// Windows that are at most shortStepBytes apart are folded together, runBytes at a time.
	shortStepBytes, runBytes = 128, 8 << 10
)

// A worker computes tiles. Only rows of adjacent values are ever folded, by the table's own loops: it
// folds the rows of the input, transposes the outcome, folds its rows, and transposes back.
type worker struct {
	*task
	table *inner.Table
	// work is the kind that is computed in, and size its bytes.
	work dtype.Kind
	size int
	// tile is the one at hand, which starts at top and left of the result.
	tile
	top, left int
	in, out   unsafe.Pointer

	packed, widened, folded, turned, results stage
	weights                                  [maxShortTaps]float64
	run                                      [runBytes / 8]uint64
	divisors                                 [inner.RepeatedBytes / 8]uint64
}

type stage [stageBytes / 8]uint64

func (s *stage) at(bytes int) unsafe.Pointer { return unsafe.Add(unsafe.Pointer(s), bytes) }

var idleWorkers = sync.Pool{New: func() any { return new(worker) }}

// OnCPU shares tiles among the cores.
func (t *task) OnCPU(q *cpu.Queue) error {
	work := t.workKind()
	of := t.cutForCPU(work.Size())
	counts, tiles := t.counts(of), t.tiles(of)
	cost := of.planes * of.rows * (t.across.maxSpan(of.columns)*t.down.maxTaps() + of.columns*t.across.maxTaps())
	q.TraceParts(t.name, "window", tiles, of.planes*of.rows*of.columns)
	parallel.For(tiles, cost, func(first, end int) {
		w := idleWorkers.Get().(*worker)
		w.task, w.table, w.work, w.size = t, q.Table, work, work.Size()
		for i := first; i < end; i++ {
			w.left, w.top = i%counts.columns*of.columns, i/counts.columns%counts.rows*of.rows
			rest := i / (counts.columns * counts.rows)
			plane, set := rest%counts.planes*of.planes, rest/counts.planes
			w.tile = tile{min(of.planes, t.planes.Size-plane), min(of.rows, t.down.length-w.top), min(of.columns, t.across.length-w.left)}
			origin := func(operand int) int {
				return (t.origins[operand] + set*t.sets.Strides[operand] + plane*t.planes.Strides[operand]) * t.kind.Size()
			}
			w.in, w.out = unsafe.Add(t.in.Host, origin(loop.In)), unsafe.Add(t.out.Host, origin(loop.Out))
			w.compute()
		}
		w.task, w.in, w.out = nil, nil, nil
		idleWorkers.Put(w)
	})
	return nil
}

func (t *task) workKind() dtype.Kind {
	switch {
	case t.kind == dtype.Float64, t.mean && !t.isShort():
		return dtype.Float64
	case t.mean, t.kind.IsFloat():
		return dtype.Float32
	}
	return t.kind
}

// cutForCPU returns tiles whose stages fit, for values of some size. Only the span of a single column may not.
func (t *task) cutForCPU(size int) tile {
	room, vector := stageBytes/size, vectorBytes/size
	of := tile{1, min(t.down.length, vector), t.across.length}
	if t.planesAreInner() {
		if of.planes = ints.EvenPart(t.planes.Size, 64); of.planes*size >= wholePixelBytes {
			of.rows = 1 // which leaves room for longer runs of the input
		}
	}
	width := func() int { return max(t.across.maxSpan(of.columns), of.columns) }
	lines := max(min(tileLines, of.planes*t.down.length), of.planes*of.rows)
	for of.columns > 1 && width() > room/lines {
		of.columns = ints.CeilDiv(of.columns, 2)
	}
	lines = max(room/width(), lines)
	of.rows = ints.EvenPart(t.down.length, lines/of.planes)
	if planes := min(lines/of.rows, t.planes.Size); !t.planesAreInner() && planes >= vector {
		of.planes = planes
	}
	return of
}

func (w *worker) compute() {
	size, lines := w.size, w.tile.planes*w.rows
	low, end := w.across.span(w.left, w.columns)
	for first := low; first < end; {
		width := min(end-first, stageBytes/size/lines)
		w.foldDown(first, width)
		w.turn(width)
		turned := band{w.turned.at(0), first, width, lines * size, lines}
		_, first = w.fold(&w.across, w.left, w.left+w.columns, w.results.at(0), &turned)
	}
	w.store()
}

// turn gives each of the folded columns a row.
func (w *worker) turn(width int) {
	size, planes := w.size, w.tile.planes
	height, length := planes*w.rows, width
	if w.planesAreInner() {
		if pixel := planes * size; pixel >= wholePixelBytes {
			w.table.Move(size, w.turned.at(0), w.folded.at(0), []inner.Span{{Size: planes, To: size, From: size}, {Size: width, To: w.rows * pixel, From: pixel}, {Size: w.rows, To: pixel, From: width * pixel}})
			return
		}
		height, length = w.rows, width*planes // the planes go along with the columns
	}
	w.table.Move(size, w.turned.at(0), w.folded.at(0), []inner.Span{{Size: height, To: size, From: length * size}, {Size: length, To: height * size, From: size}})
}

// foldDown folds some columns of the input for each row of the tile.
func (w *worker) foldDown(left, width int) {
	s := &w.down
	next, end := s.span(w.top, w.rows)
	for pending := w.top; pending < w.top+w.rows; {
		count := end - next
		// Rows that no window takes are not loaded.
		if s.pitch > s.extent+s.unit {
			_, last := s.span(pending, 1)
			count = last - next
		}
		source := w.load(next, count, left, width)
		pending, next = w.fold(s, pending, w.top+w.rows, w.folded.at((pending-w.top)*source.length*w.size), &source)
	}
}

// load returns up to count rows of the tile's input, from top on, in the kind that is computed in.
func (w *worker) load(top, count, left, width int) band {
	size, planes := w.kind.Size(), w.tile.planes
	length := width * planes
	b := band{unsafe.Add(w.in, (top*w.row+left*w.column)*size), top, count, w.row * size, length}
	fast, slow := inner.Span{Size: width, From: w.column * size}, inner.Span{Size: planes, From: w.task.planes.Strides[loop.In] * size}
	if w.planesAreInner() {
		fast, slow = slow, fast
	}
	fast.To, slow.To = size, fast.Size*size
	adjacent := (fast.Size == 1 || fast.From == fast.To) && (slow.Size == 1 || slow.From == slow.To)
	if adjacent && w.work == w.kind {
		return b
	}
	b.count = min(count, min(max(bandBytes, bandRows*length*w.size), stageBytes)/w.size/length)
	if !adjacent {
		w.table.Move(size, w.packed.at(0), b.memory, []inner.Span{fast, slow, {Size: b.count, To: length * size, From: b.pitch}})
		b.memory, b.pitch = w.packed.at(0), length*size
	}
	if w.work != w.kind {
		widen, pitch := w.table.Casts[w.kind][w.work], length*w.size
		if b.pitch == length*size {
			widen(w.widened.at(0), b.memory, nil, b.count*length)
		} else {
			for i := range b.count {
				widen(w.widened.at(i*pitch), unsafe.Add(b.memory, i*b.pitch), nil, length)
			}
		}
		b.memory, b.pitch = w.widened.at(0), pitch
	}
	return b
}

// store rounds the tile's results, and moves them to their places.
func (w *worker) store() {
	size, planes, results := w.kind.Size(), w.tile.planes, w.results.at(0)
	if count := planes * w.rows * w.columns; w.work != w.kind {
		if w.kind.IsInteger() {
			w.table.Ops[op.Round][w.work](results, results, nil, nil, count)
		}
		w.table.Casts[w.work][w.kind](w.packed.at(0), results, nil, count)
		results = w.packed.at(0)
	}
	plane, row := size, planes*size
	if w.planesAreInner() && planes*w.size < wholePixelBytes {
		plane, row = w.rows*size, size
	}
	spans := []inner.Span{
		{Size: w.columns, To: size, From: planes * w.rows * size},
		{Size: w.rows, To: w.across.length * size, From: row},
		{Size: planes, To: w.task.planes.Strides[loop.Out] * size, From: plane},
	}
	w.table.Move(size, unsafe.Add(w.out, (w.top*w.across.length+w.left)*size), results, spans[:2+ints.OneIf(planes > 1)])
}
