package cpu

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cpu/blocking"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/internal/ir/scalar"
)

// An evaluator runs a program on one block at a time, an inner loop for each node.
type evaluator struct {
	*backend.Expression
	table *inner.Table
	// masks has a bit for each mask that the program uses.
	masks  uint8
	guards [scalar.MaxNodes]uint8
	// Nodes before direct write to the scratch block of their register, and the others to
	// the caller's memory.
	direct    int
	registers [scalar.MaxNodes]uint8
	scratch   [scalar.MaxNodes]*inner.Scratch
	// found says where each node's values for the current block are.
	found     [scalar.MaxNodes]unsafe.Pointer
	constants [loop.MaxConstants]inner.Constant
	maskBits  inner.KeptBits
	// memory has each input's buffer, or its copy in staged.
	memory [loop.MaxInputs]unsafe.Pointer
	staged *[blocking.StagedBytes / 8]uint64
	strips strips
	ahead  rowsAhead
}

func (e *evaluator) load(table *inner.Table, expression *backend.Expression) {
	e.table, e.Expression, e.masks = table, expression, 0
	var lastUse [scalar.MaxNodes]uint8
	for i := range e.Program {
		node := &e.Program[i]
		for _, arg := range node.Operands() {
			lastUse[arg] = uint8(i)
		}
		if node.Op == op.Input {
			e.memory[node.Index] = e.In[node.Index].Buffer.Host
		}
		if node.Op == op.Keep {
			e.masks |= 1 << node.Index
		} else {
			// Only masks follow the last such node, so it may overwrite an input.
			e.direct = i
		}
	}
	if e.masks != 0 {
		e.guards = e.Program.Guards()
	}
	// A register is free again after the last node that reads it.
	var freeFrom [scalar.MaxNodes]uint16
	for i := range e.direct {
		if e.Program[i].Op == op.Constant {
			continue
		}
		register := 0
		for int(freeFrom[register]) > i {
			register++
		}
		e.registers[i], freeFrom[register] = uint8(register), uint16(lastUse[i])+1
	}
}

// unload lets go of the task's memory.
func (e *evaluator) unload() {
	e.strips.forget()
	e.ahead.left = 0
	clear(e.found[:len(e.Program)])
	e.Expression, e.memory = nil, [loop.MaxInputs]unsafe.Pointer{}
}

// evaluate returns a block's values, packed in the order of its loops. They are in
// room unless they lie somewhere already. room may be an input's own part of the block.
func (e *evaluator) evaluate(block *loop.Nest, room unsafe.Pointer) unsafe.Pointer {
	dropped, n := e.dropping(block), block.Size()
	for i := range e.Program {
		node := &e.Program[i]
		size, operand := node.Kind.Size(), loop.In+int(node.Index)
		switch {
		case e.guards[i]&dropped != 0:
		case node.Op == op.Constant:
			e.found[i] = e.constants[node.Index].Filled(e.Constants[node.Index], size, n)
		case node.Op == op.Input && block.Dense(operand):
			e.found[i] = unsafe.Add(e.memory[node.Index], block.Origins[operand]*size)
		case node.Op == op.Keep && i > e.direct && block.Lowest(loop.Mask+int(node.Index)) >= 0:
			e.found[i] = e.found[node.Args[0]]
		default:
			e.found[i] = room
			if i < e.direct {
				e.found[i] = inner.EnsureScratch(&e.scratch[e.registers[i]])
			}
			if node.Op != op.Input {
				e.ahead.ask(e.table, e.ahead.share)
			}
			e.compute(node, block, e.found[i], n)
		}
	}
	return e.found[len(e.Program)-1]
}

// dropping returns a bit for each mask that drops the whole of a block.
func (e *evaluator) dropping(block *loop.Nest) (dropped uint8) {
	for mask := range loop.MaxMasks {
		if e.masks>>mask&1 != 0 && block.Highest(loop.Mask+mask) < 0 {
			dropped |= 1 << mask
		}
	}
	return dropped
}

// stage copies some inputs' parts of a tile, given as bits, to the cache in the order of the
// loops. It changes the tile's strides to match, so that its blocks find them there.
func (e *evaluator) stage(tile *loop.Nest, inputs uint) {
	if e.staged == nil {
		e.staged = new([blocking.StagedBytes / 8]uint64)
	}
	dropped, used := e.dropping(tile), 0
	for i := range e.Program {
		node := &e.Program[i]
		if node.Op != op.Input || inputs>>node.Index&1 == 0 || e.guards[i]&dropped != 0 {
			continue
		}
		size, operand, stride := node.Kind.Size(), loop.In+int(node.Index), 1
		e.memory[node.Index] = unsafe.Pointer(&e.staged[used])
		e.table.Pack(size, tile, operand, e.In[node.Index].Buffer.Host, e.memory[node.Index])
		tile.Origins[operand] = 0
		for axis := range tile.Axes {
			tile.Axes[axis].Strides[operand] = stride
			stride *= tile.Axes[axis].Size
		}
		used += ints.RoundUp(stride*size, blocking.LineBytes) / 8
	}
}

func (e *evaluator) compute(node *scalar.Node, block *loop.Nest, out unsafe.Pointer, n int) {
	x, y, z := e.found[node.Args[0]], e.found[node.Args[1]], e.found[node.Args[2]]
	switch index := int(node.Index); node.Op {
	case op.Input:
		e.table.Pack(node.Kind.Size(), block, loop.In+index, e.memory[index], out)
	case op.Keep:
		e.table.Keep(node.Kind.Size(), block, loop.Mask+index, out, x, &e.maskBits)
	case op.Map, op.Map2, op.Map3:
		e.Maps[index].Loop(out, x, y, z, n)
	case op.Cast:
		e.table.Casts[e.Program[node.Args[0]].Kind][node.Kind](out, x, nil, n)
	default:
		args := node.Operands()
		if len(args) == 1 {
			y, z = e.lastInputs(args[0])
		}
		e.table.Ops[node.Op][e.Program[args[len(args)-1]].Kind](out, x, y, z, n)
	}
}

// lastInputs returns where the last two inputs up to a node are, for a loop to prefetch.
func (e *evaluator) lastInputs(node uint8) (earlier, later unsafe.Pointer) {
	for i := range e.Program[:int(node)+1] {
		if e.Program[i].Op == op.Input {
			earlier, later = later, e.found[i]
		}
	}
	return earlier, later
}
