package cpu

import (
	"slices"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/internal/ir/scalar"
)

const (
	// hoistedRepeats is how often a node must repeat each value to be computed ahead.
	hoistedRepeats = 4
	// hoistedBytes bounds the memory for one such node.
	hoistedBytes = 16 << 20
)

// repeatingNode returns the last op whose values repeat, as they do over broadcast inputs,
// and a bit for each axis on which they vary. It reports false if there is none.
func repeatingNode(program scalar.Program, axes []loop.Axis) (node int, varies uint64, ok bool) {
	var varying [scalar.MaxNodes]uint64
	for i := range program {
		n := &program[i]
		for _, arg := range n.Operands() {
			varying[i] |= varying[arg]
		}
		values, repeats := 1, 1
		for j := range axes {
			strides := &axes[j].Strides
			if n.Op == op.Input && strides[loop.In+n.Index] != 0 || n.Op == op.Keep && strides[loop.Mask+n.Index] != 0 {
				varying[i] |= 1 << j
			}
			if varying[i]>>j&1 != 0 {
				values *= axes[j].Size
			} else {
				repeats *= axes[j].Size
			}
		}
		if len(n.Operands()) > 0 && repeats >= hoistedRepeats && values <= hoistedBytes/n.Kind.Size() {
			node, varies, ok = i, varying[i], true
		}
	}
	return node, varies, ok
}

// partOf returns the expression of one node, and its nest. Its inputs are numbered anew, since they must have no gaps.
func partOf(e backend.Expression, nest loop.Nest, node int) (backend.Expression, loop.Nest) {
	part, own := backend.Expression{Program: e.Program.For(node), Constants: e.Constants, Maps: e.Maps}, nest
	own.Axes = slices.Clone(nest.Axes)
	for i := range own.Axes {
		clear(own.Axes[i].Strides[loop.In:][:loop.MaxInputs])
	}
	var inputs uint8
	for i := range part.Program {
		n := &part.Program[i]
		if n.Op != op.Input {
			continue
		}
		from, to := loop.In+n.Index, loop.In+inputs
		part.In[inputs], own.Origins[to] = e.In[n.Index], nest.Origins[from]
		for j := range own.Axes {
			own.Axes[j].Strides[to] = nest.Axes[j].Strides[from]
		}
		n.Index, inputs = inputs, inputs+1
	}
	return part, own
}

// hoist computes each repeating op of an expression once, and then calls run with an expression
// and a nest that read those values as inputs.
func (q *Queue) hoist(e backend.Expression, nest loop.Nest, run func(backend.Expression, loop.Nest) error) error {
	node, varies, ok := repeatingNode(e.Program, nest.Axes)
	input := e.Program.Count(op.Input)
	if !ok || input == loop.MaxInputs {
		return run(e, nest)
	}
	varying, count := loop.Nest{Origins: nest.Origins}, 1
	nest.Axes, nest.Origins[loop.In+input], varying.Origins[loop.Out] = slices.Clone(nest.Axes), 0, 0
	for i := range nest.Axes {
		axis := &nest.Axes[i]
		axis.Strides[loop.In+input] = 0
		if varies>>i&1 != 0 {
			own := *axis
			own.Strides[loop.Out], axis.Strides[loop.In+input] = count, count
			varying.Axes, count = append(varying.Axes, own), count*axis.Size
		}
	}
	if varies == 0 {
		varying.Axes = []loop.Axis{{Size: 1}}
	}
	kind := e.Program[node].Kind
	buffer, err := q.Scratch(kind, count)
	if err != nil {
		return err
	}
	defer q.FreeScratch(buffer)
	values := backend.Operand{Kind: kind, Buffer: buffer}
	part, varying := partOf(e, varying, node)
	err = q.hoist(part, varying, func(e backend.Expression, nest loop.Nest) error { return newTraversal(q.Table, e, nest, values).run() })
	if err != nil {
		return err
	}
	e.Program, e.In[input] = slices.Clone(e.Program), values
	e.Program[node] = scalar.Node{Op: op.Input, Kind: kind, Index: uint8(input)}
	e, nest = partOf(e, nest, len(e.Program)-1)
	return q.hoist(e, nest, run)
}
