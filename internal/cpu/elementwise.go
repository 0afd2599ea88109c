package cpu

import (
	"math/bits"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cpu/blocking"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/cpu/parallel"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

const (
	// blockBytes is the size of a node's values in a block.
	blockBytes = 16 << 10
	// prefetchedBlockBytes replaces it where the next blocks of several inputs must fit the first cache too.
	prefetchedBlockBytes = 8 << 10
	// fusedBlockBytes replaces it in a program of several ops that does not run in strips. Their values
	// fit the first cache together, and memory is not left idle for long.
	fusedBlockBytes = 4 << 10
)

// Elementwise runs the task block by block. A single block that cannot panic runs at once on the
// caller's goroutine.
func (q *Queue) Elementwise(task *backend.Elementwise) error {
	size := task.Nest.Size()
	if size > blocking.MaxElements || len(task.Maps) > 0 {
		return q.hoist(task.Expression, task.Nest, func(e backend.Expression, nest loop.Nest) error {
			t := newTraversal(q.Table, e, nest, task.Out)
			q.Tracer.Emit(func() backend.Trace { return t.describe(task.Name) })
			return t.run()
		})
	}
	q.traceBlock(task.Name, size)
	w := idleWorkers.Get().(*worker)
	w.load(q.Table, &task.Expression)
	w.write(&task.Nest, &task.Out)
	w.unload()
	idleWorkers.Put(w)
	return nil
}

// Dense makes a small task one call of the op's inner loop.
func (q *Queue) Dense(task backend.Dense) error {
	// A copy and a cast have no loop in the table of ops.
	if task.Size > blocking.MaxElements || task.Op < op.Where {
		return task.AsElementwise(q)
	}
	var (
		runs [op.MaxInputs]unsafe.Pointer
		kind dtype.Kind
	)
	for i, in := range task.Inputs() {
		if in.Constant {
			return task.AsElementwise(q)
		}
		runs[i], kind = unsafe.Add(in.Buffer.Host, in.Origin*in.Kind.Size()), in.Kind
	}
	q.traceBlock(task.Name, task.Size)
	q.Table.Ops[task.Op][kind](task.Out.Host, runs[0], runs[1], runs[2], task.Size)
	return nil
}

func (q *Queue) traceBlock(name string, n int) {
	q.Tracer.Emit(func() backend.Trace {
		return backend.Trace{Op: name, Kernel: "rows", Grid: [3]int{1, 1, 1}, Block: [3]int{n, 1, 1}}
	})
}

func element(operand *backend.Operand, offset int) unsafe.Pointer {
	return unsafe.Add(operand.Buffer.Host, offset*operand.Kind.Size())
}

// A traversal is a task of several blocks. An item of its work is a block, or a tile of
// them if some inputs cross the loops.
type traversal struct {
	backend.Expression
	table *inner.Table
	out   backend.Operand
	items blocking.Blocks
	// limit is the most elements in a block.
	limit int
	// large has a bit for each input that the stores prefetch.
	large          uint
	streams, fused bool
	group          parallel.Group
}

func newTraversal(table *inner.Table, e backend.Expression, nest loop.Nest, out backend.Operand) *traversal {
	t := &traversal{Expression: e, table: table, out: out, streams: inner.WorthStreaming(nest.Size() * out.Kind.Size())}
	widest, inputs := e.Program.Widest(), e.Program.Count(op.Input)
	for _, in := range e.In[:inputs] {
		// A result that is also an input is in the cache already, so streaming gains nothing.
		t.streams = t.streams && in.Buffer != out.Buffer
	}
	t.large = prefetchedInputs(&t.Expression, out.Kind.Size())
	t.limit = min(blockBytes/widest, blocking.MaxElements)
	if t.streams && bits.OnesCount(t.large) > 1 {
		t.limit = min(t.limit, prefetchedBlockBytes/widest)
	}
	var staged bool
	t.items, staged = blocking.StagedTiles(&nest, inputs, widest)
	if staged {
		t.large &^= t.items.Staged
		if len(e.Program) == 1 {
			// A copy's values are the staged tile itself, so they need no room.
			t.limit = t.items.Elements
		}
		return t
	}
	t.items = blocking.Cut(nest)
	if t.items.Tiled && nest.Size() <= blocking.StagedBytes/widest {
		return t
	}
	t.items = blocking.Runs(&nest, t.limit)
	if t.fused = !e.Program.Single(); !t.fused {
		return t
	}
	if first := t.items.Block(0, nil); t.streamsStrips(&first) {
		t.items = blocking.Runs(&nest, min(blockBytes/widest, blocking.MaxElements))
	} else {
		t.items = blocking.Runs(&nest, fusedBlockBytes/widest)
	}
	return t
}

// prefetchedInputs returns a bit for each input that is worth prefetching among the stores of elements of a size.
func prefetchedInputs(e *backend.Expression, size int) (inputs uint) {
	for _, node := range e.Program {
		// The stores prefetch byte for byte, so they keep step with an input of their size. For one op,
		// blocks of narrow elements are so short that the core's own prefetcher does as well.
		inStep := node.Kind.Size() == size && size > 2
		if node.Op == op.Input && isLarge(&e.In[node.Index]) && (inStep || !e.Program.Single()) {
			inputs |= 1 << node.Index
		}
	}
	return inputs
}

func (t *traversal) streamsStrips(block *loop.Nest) bool {
	return t.streams && block.Dense(loop.Out) && suitsStrips(&t.Expression, block)
}

func (t *traversal) describe(name string) backend.Trace {
	kernel, items := "rows", &t.items
	if items.Tiled {
		kernel = "tiles"
	}
	return backend.Trace{
		Op: name, Kernel: kernel, Grid: [3]int{items.Count, 1, 1}, Block: [3]int{items.Width, items.Elements / items.Width, 1},
	}
}

func (t *traversal) run() error {
	parallel.For(t.items.Count, t.items.Elements, func(first, end int) {
		if t.streams {
			defer t.table.Fence()
		}
		eachItem(&t.group, t.table, &t.Expression, first, end, t.writeItem)
	})
	return t.group.Err()
}

func (t *traversal) writeItem(w *worker, item int) {
	w.tile.Axes = w.tileAxes[:]
	t.items.Load(&w.tile, item)
	w.eachBlock(&w.tile, t.items.Staged, t.limit, func(block *loop.Nest) { t.writeBlock(w, block) })
}

func (t *traversal) writeBlock(w *worker, block *loop.Nest) {
	if !t.streams {
		w.write(block, &t.out)
		return
	}
	if t.fused && t.streamsStrips(block) {
		values, size := unsafe.Pointer(&w.values), t.out.Kind.Size()
		w.planStrips(block, values)
		w.table.StreamInPieces(element(&t.out, block.Origins[loop.Out]), values, block.Size()*size, func(start, bytes int) {
			w.strips.run(start/size, (start+bytes)/size)
		})
		return
	}
	values := w.evaluate(block, unsafe.Pointer(&w.values))
	w.table.Stream(t.out.Kind.Size(), block, t.out.Buffer.Host, values, t.upcoming(w, block))
}

// upcoming guesses where the large inputs' later blocks are. A core moves far more when it
// reads and writes at once than when it takes turns.
func (t *traversal) upcoming(w *worker, block *loop.Nest) (upcoming inner.Upcoming) {
	if w.dropping(block) != 0 {
		return upcoming
	}
	found := upcoming[:]
	for left := t.large; left != 0 && len(found) > 0; left &= left - 1 {
		input := bits.TrailingZeros(left)
		in, operand := &t.In[input], loop.In+input
		first, ahead, pitch := block.Origins[operand], block.Size(), 0
		switch row, rows := &block.Axes[0], &block.Axes[len(block.Axes)-1]; {
		case len(block.Axes) == 2 && row.Strides[operand] == 1 && rows.Strides[operand] != 0 && !block.Dense(loop.Out):
			// Packing these rows asks for the next block itself.
			pitch = rows.Strides[operand]
			ahead = 2 * rows.Size * pitch
		case !block.Dense(operand):
			// Elements in any order, with few gaps, count as one run.
			first = block.Lowest(operand)
			extent := block.Highest(operand) + 1 - first
			if extent < ahead || extent > ahead+ahead/4 {
				continue
			}
			ahead = extent
		}
		size := in.Kind.Size()
		found[0].First, found[0].Pitch = uintptr(in.Buffer.Host)+uintptr((first+ahead)*size), pitch*size
		found = found[1:]
	}
	return upcoming
}

func (w *worker) write(block *loop.Nest, out *backend.Operand) {
	size := out.Kind.Size()
	if !block.Dense(loop.Out) {
		w.table.Unpack(size, block, loop.Out, out.Buffer.Host, w.evaluate(block, unsafe.Pointer(&w.values)))
		return
	}
	place := element(out, block.Origins[loop.Out])
	inner.CopyBytes(place, w.evaluate(block, place), block.Size()*size)
}
