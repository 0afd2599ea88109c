package cpu

import (
	"math/bits"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/internal/op"
	"github.com/layouttensor/layouttensor/internal/plan"
)

const (
	// blockBytes is the size of a node's values in a block. Several fit the first cache, and
	// memory is not left idle for long while they are worked on.
	blockBytes = 4096
	// streamedBytes is the smallest result that is written past the cache.
	streamedBytes = 8 << 20
)

// Elementwise runs the task block by block.
func (c *Backend) Elementwise(task *backend.Elementwise) error {
	size := task.Nest.Size()
	if size > plan.BlockElements {
		return c.traverse(newTraversal(task))
	}
	c.tracer.Emit(func() backend.Launch {
		return backend.Launch{Op: task.Name, Kernel: "rows", Grid: [3]int{1, 1, 1}, Block: [3]int{size, 1, 1}}
	})
	if runDirectly(task) {
		return nil
	}
	var team crew
	team.work(&task.Expression, 0, 1, func(w *worker, _ int) { w.write(&task.Nest, &task.Out) })
	return team.err()
}

// runDirectly does a task that is one call of one inner loop, and reports whether it was.
func runDirectly(task *backend.Elementwise) bool {
	run, result := &task.Nest.Axes[0], task.Program.Result()
	if len(task.Nest.Axes) > 1 || run.Strides[plan.Out] != 1 || result.Op < op.Where {
		return false
	}
	var (
		args [op.MaxInputs]unsafe.Pointer
		kind dtype.Kind
	)
	for i, arg := range result.Operands() {
		node := &task.Program[arg]
		operand := plan.In + int(node.Index)
		if node.Op != op.Input || run.Strides[operand] != 1 {
			return false
		}
		args[i], kind = element(&task.In[node.Index], task.Nest.Origins[operand]), node.Kind
	}
	opLoops[result.Op][kind](element(&task.Out, task.Nest.Origins[plan.Out]), args[0], args[1], args[2], run.Size)
	return true
}

func element(operand *backend.Operand, offset int) unsafe.Pointer {
	return unsafe.Add(operand.Buffer.Host, offset*operand.Kind.Size())
}

// A traversal is a task of several blocks. An item of its work is a block, or a tile of
// them if some inputs cross the loops.
type traversal struct {
	*backend.Elementwise
	items plan.Blocks
	// limit is the most elements in a block.
	limit    int
	crossing uint
	streams  bool
	team     crew
}

func newTraversal(task *backend.Elementwise) *traversal {
	t := &traversal{Elementwise: task, streams: task.Nest.Size()*task.Out.Kind.Size() >= streamedBytes}
	widest, inputs := task.Program.Widest(), task.Program.Count(op.Input)
	for _, in := range task.In[:inputs] {
		// What is read anyway gains nothing by streaming.
		t.streams = t.streams && in.Buffer != task.Out.Buffer
	}
	t.limit = min(blockBytes/widest, plan.BlockElements)
	t.items = task.Nest.Runs(t.limit)
	switch crossing := t.items.Crossing(inputs, widest); {
	case crossing == 0:
	case task.Nest.Size()*widest <= plan.TileBytes:
		t.items = task.Nest.Blocks() // it is all in the cache already
	default:
		each := plan.TileBytes/bits.OnesCount(crossing) - plan.LineBytes
		t.items, t.crossing = task.Nest.Tiles(crossing, widest, each/widest), crossing
	}
	return t
}

func (c *Backend) traverse(t *traversal) error {
	c.tracer.Emit(func() backend.Launch {
		kernel, items := "rows", &t.items
		if items.Tiled {
			kernel = "tiles"
		}
		return backend.Launch{
			Op: t.Name, Kernel: kernel, Grid: [3]int{items.Count, 1, 1}, Block: [3]int{items.Width, items.Elements / items.Width, 1},
		}
	})
	parallel(t.items.Count, t.items.Elements, func(first, end int) {
		if t.streams {
			defer fence()
		}
		t.team.work(&t.Expression, first, end, t.writeItem)
	})
	return t.team.err()
}

func (t *traversal) writeItem(w *worker, item int) {
	tile := t.items.Block(item, w.tileAxes[:])
	if t.crossing == 0 {
		t.writeBlock(w, &tile)
		return
	}
	w.stage(&tile, t.crossing)
	blocks := tile.Runs(t.limit)
	for i := range blocks.Count {
		block := blocks.Block(i, w.axes[:])
		t.writeBlock(w, &block)
	}
}

func (t *traversal) writeBlock(w *worker, block *plan.Nest) {
	if !t.streams {
		w.write(block, &t.Out)
		return
	}
	values := w.evaluate(block, unsafe.Pointer(&w.values))
	// The next block of an input that is read in place most likely follows this one.
	upcoming, count := [...]uintptr{uintptr(values), uintptr(values)}, 0
	for i := 0; i < len(t.Program) && count < len(upcoming); i++ {
		if node := &t.Program[i]; node.Op == op.Input && t.crossing>>node.Index&1 == 0 && block.Dense(plan.In+int(node.Index)) {
			upcoming[count] = uintptr(w.found[i]) + uintptr(block.Size()*node.Kind.Size())
			count++
		}
	}
	stream(t.Out.Kind.Size(), block, t.Out.Buffer.Host, values, upcoming)
}

func (w *worker) write(block *plan.Nest, out *backend.Operand) {
	size := out.Kind.Size()
	if !block.Dense(plan.Out) {
		scatter(size, *block, plan.Out, out.Buffer.Host, w.evaluate(block, unsafe.Pointer(&w.values)))
		return
	}
	place := element(out, block.Origins[plan.Out])
	copyBytes(place, w.evaluate(block, place), block.Size()*size)
}
