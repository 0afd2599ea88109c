package cpu

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/internal/op"
	"github.com/layouttensor/layouttensor/internal/plan"
)

// Elementwise runs the task block by block.
func (c *Backend) Elementwise(task *backend.Elementwise) error {
	if runDirectly(task) {
		c.tracer.Emit(func() backend.Launch {
			return backend.Launch{Op: task.Name, Kernel: "rows", Grid: [3]int{1, 1, 1}, Block: [3]int{task.Nest.Size(), 1, 1}}
		})
		return nil
	}
	blocks := task.Nest.Blocks()
	c.tracer.Emit(func() backend.Launch {
		kernel := "rows"
		if blocks.Tiled {
			kernel = "tiles"
		}
		return backend.Launch{
			Op: task.Name, Kernel: kernel,
			Grid: [3]int{blocks.Count, 1, 1}, Block: [3]int{blocks.Width, blocks.Elements / blocks.Width, 1},
		}
	})
	var team crew
	parallel(blocks.Count, blocks.Elements, func(first, end int) {
		team.work(&task.Expression, first, end, func(w *worker, i int) {
			block := blocks.Block(i, w.axes[:])
			w.write(&block, task.Out)
		})
	})
	return team.err()
}

// runDirectly does a task that is one call of one inner loop, and reports whether it was.
func runDirectly(task *backend.Elementwise) bool {
	run, result := &task.Nest.Axes[0], task.Program.Result()
	if len(task.Nest.Axes) > 1 || run.Size > plan.BlockElements || run.Strides[plan.Out] != 1 || result.Op < op.Where {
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

func (w *worker) write(block *plan.Nest, out backend.Operand) {
	size := out.Kind.Size()
	if !block.Dense(plan.Out) {
		scatter(size, *block, plan.Out, out.Buffer.Host, w.evaluate(block, unsafe.Pointer(&w.values)))
		return
	}
	place := unsafe.Add(out.Buffer.Host, block.Origins[plan.Out]*size)
	copyBytes(place, w.evaluate(block, place), block.Size()*size)
}
