package cpu

import (
	"fmt"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/op"
	"github.com/layouttensor/layouttensor/internal/plan"
)

// scratch is one goroutine's room for a block of each operand.
type scratch struct {
	blocks [plan.MaxOperands][plan.BlockElements]uint64
	axes   [16]plan.Axis
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// Elementwise runs the task block by block.
func (c *Backend) Elementwise(task *backend.Elementwise) error {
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
	loop := loopFor(task)
	var failure atomic.Pointer[error]
	parallel(blocks.Count, blocks.Elements, func(first, end int) {
		room := scratches.Get().(*scratch)
		defer scratches.Put(room)
		finished := false
		if task.Op == op.Map {
			defer catchPanic(&finished, &failure)
		}
		for i := first; i < end && failure.Load() == nil; i++ {
			runBlock(task, loop, blocks.Block(i, room.axes[:]), room)
		}
		finished = true
	})
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// catchPanic turns a panic in the user's function into an error, since on a
// worker it would end the program.
func catchPanic(finished *bool, failure *atomic.Pointer[error]) {
	if *finished {
		return
	}
	var err error
	switch cause := recover().(type) {
	case nil:
		err = fmt.Errorf("%w: it ended its goroutine with runtime.Goexit", fault.ErrPanic)
	case error:
		err = fmt.Errorf("%w: %w", fault.ErrPanic, cause)
	default:
		err = fmt.Errorf("%w: %v", fault.ErrPanic, cause)
	}
	failure.CompareAndSwap(nil, &err)
}

func runBlock(task *backend.Elementwise, loop backend.Loop, block plan.Nest, room *scratch) {
	size := task.Out.Kind.Size()
	out := unsafe.Pointer(&room.blocks[plan.Out])
	if block.Dense(plan.Out) {
		out = unsafe.Add(task.Out.Buffer.Host, block.Origins[plan.Out]*size)
	} else {
		defer scatter(size, block, plan.Out, task.Out.Buffer.Host, out)
	}
	if task.Op == op.Copy {
		copyBlock(task, block, out)
		return
	}
	var inputs [plan.MaxInputs]unsafe.Pointer
	for i := range op.Table[task.Op].Inputs {
		in, operand := &task.In[i], plan.In+i
		if in.Buffer != nil && block.Dense(operand) {
			inputs[i] = unsafe.Add(in.Buffer.Host, block.Origins[operand]*in.Kind.Size())
			continue
		}
		inputs[i] = unsafe.Pointer(&room.blocks[operand])
		gather(in.Kind.Size(), block, operand, memoryOf(in), inputs[i])
	}
	loop(out, inputs[0], inputs[1], block.Size())
}

func copyBlock(task *backend.Elementwise, block plan.Nest, out unsafe.Pointer) {
	size, elements := task.Out.Kind.Size(), block.Size()
	if task.Masked && block.Highest(plan.Mask) < 0 {
		clear(unsafe.Slice((*byte)(out), elements*size))
		return
	}
	gather(size, block, plan.In, memoryOf(&task.In[0]), out)
	if task.Masked && block.Lowest(plan.Mask) < 0 {
		clearMasked(block, unsafe.Slice((*byte)(out), elements*size), size)
	}
}

// clearMasked zeroes the elements of a packed block that the mask drops. The
// mask is linear, so on each row they are at one end.
func clearMasked(block plan.Nest, packed []byte, size int) {
	length, step := block.Axes[0].Size, block.Axes[0].Strides[plan.Mask]
	for start := 0; len(packed) > 0; start += length {
		row := packed[:length*size]
		packed = packed[len(row):]
		switch level := block.Offsets(start)[plan.Mask]; {
		case level >= 0 && step < 0:
			clear(row[min(level/-step+1, length)*size:])
		case level < 0 && step > 0:
			clear(row[:min(plan.CeilDiv(-level, step), length)*size])
		case level < 0:
			clear(row)
		}
	}
}

func memoryOf(in *backend.Operand) unsafe.Pointer {
	if in.Buffer == nil {
		return unsafe.Pointer(&in.Value)
	}
	return in.Buffer.Host
}
