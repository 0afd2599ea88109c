package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// registers returns new ones, of the least width that holds the step's lanes.
func (c *x86) registers(s *stepper, kind dtype.Kind) vector {
	bytes := s.lanes * kind.Size()
	s.refused = s.refused || bytes > s.set.bytes
	return s.each(kind, func(int) location { return c.register(bytes) })
}

func (c *x86) register(bytes int) reg.VecVirtual {
	switch {
	case bytes < 32:
		return c.XMM()
	case bytes < 64:
		return c.YMM()
	}
	return c.ZMM()
}

// narrowed returns the low part of a register.
func narrowed(r location, bytes int) reg.Register {
	switch {
	case bytes < 32:
		return r.(reg.Vec).AsX()
	case bytes < 64:
		return r.(reg.Vec).AsY()
	}
	return r.(reg.Vec).AsZ()
}

func (v vector) immediate(value int) vector {
	return v.step.each(dtype.Uint8, func(int) location { return operand.U8(value) })
}

// evexNames has the instructions that AVX-512 spells otherwise.
var evexNames = map[string]string{
	"VMOVDQU": "VMOVDQU64", "VPAND": "VPANDQ", "VPANDN": "VPANDNQ", "VPOR": "VPORQ", "VPXOR": "VPXORQ", "VROUNDP?": "VRNDSCALEP?",
}

// emit writes an instruction, given its operands in Intel's order. A ? in the mnemonic
// stands for the letter of the first operand's size.
func (c *x86) emit(mnemonic string, vectors ...vector) {
	s := vectors[0].step
	if s.refused {
		return
	}
	s.instructions += s.ways
	if other, ok := evexNames[mnemonic]; ok && c.wide {
		mnemonic = other
	}
	letters := "??SD"
	if strings.HasPrefix(mnemonic, "VP") {
		letters = "BWDQ"
	}
	mnemonic = strings.Replace(mnemonic, "?", string(letters[vectors[0].sizeLog()]), 1)
	vectors = slices.Clone(vectors)
	for i, v := range vectors {
		if k, ok := v.locations[0].(*constant); ok {
			where := c.constant(k, v.bytes())
			vectors[i] = s.each(v.kind, func(int) location { return where })
		}
	}
	for way := range s.ways {
		var operands []operand.Op
		for _, v := range slices.Backward(vectors) {
			if p, ok := v.locations[way].(place); ok {
				operands = append(operands, c.mem(p))
			} else {
				operands = append(operands, v.locations[way].(operand.Op))
			}
		}
		c.do(mnemonic, operands...)
	}
}

// constant returns an operand that has it. Loads are scarcer than arithmetic, so with AVX-512, which has
// registers to spare, all ways share one. That broadcasts a word, since the linker does not align 64 bytes.
func (c *x86) constant(k *constant, bytes int) operand.Op {
	if !c.wide {
		return c.constantData(k, ymmBytes)
	} else if len(k.words) > 1 {
		return c.constantData(k, 2*ymmBytes)
	}
	r := c.register(bytes)
	c.VPBROADCASTQ(c.constantData(k, 8), r)
	return r
}

func (c *x86) constantData(k *constant, bytes int) operand.Mem {
	name := "bits"
	for _, w := range k.words {
		name += fmt.Sprintf("_%x", w)
	}
	return c.data(name, slices.Repeat(k.words, bytes/8/len(k.words))...)
}

// into returns the result of an instruction on v and others, which has the given kind.
func (c *x86) into(kind dtype.Kind, mnemonic string, v vector, others ...vector) vector {
	if len(others) > 0 {
		v = v.loaded()
	}
	operands := []vector{c.registers(v.step, kind), c.expanded(v)}
	for _, other := range others {
		operands = append(operands, c.expanded(other))
	}
	c.emit(mnemonic, operands...)
	return operands[0]
}

func (c *x86) op(mnemonic string, v vector, others ...vector) vector {
	return c.into(v.kind, mnemonic, v, others...)
}

// moveOf returns the instruction that moves just v's bytes from or to memory.
func moveOf(v vector) string {
	if v.bytes() < blockBytes {
		return map[int]string{4: "VMOVD", 8: "VMOVQ"}[v.bytes()]
	}
	return "VMOVDQU"
}

// contained loads a vector that is narrower than any register, since an instruction would read past it.
func (c *x86) contained(v vector) vector {
	if _, ok := v.locations[0].(place); ok && v.bytes() < blockBytes {
		return c.op(moveOf(v), v)
	}
	return v
}

func (c *x86) copy(v vector) vector {
	switch k, ok := v.locations[0].(*constant); {
	case !ok || len(k.words) > 1:
	case k.words[0] == 0:
		zero := c.registers(v.step, v.kind)
		c.emit("VPXOR", zero, zero, zero)
		// avo does not know that AVX-512's form ignores its inputs, which would keep them alive from the start.
		for _, i := range c.lastInstructions(v.step) {
			i.CancellingInputs = true
		}
		return zero
	case c.wide && v.step.ways == 1:
		return v.step.each(v.kind, func(int) location { return c.constant(k, v.bytes()) })
	}
	return c.op("VMOVDQU", v)
}

// lastInstructions returns those that emit has just written.
func (c *x86) lastInstructions(s *stepper) []*ir.Instruction {
	if s.refused {
		return nil
	}
	all := c.current().Instructions()
	return all[len(all)-s.ways:]
}

func (c *x86) store(to, from vector) { c.emit(moveOf(from), to, c.expanded(from.loaded())) }

func (c *x86) assign(to, from vector) {
	if from = c.expanded(c.contained(from)).loaded(); to.step.refused {
		return
	}
	c.emit("VMOVDQU", to, from)
	nodes := c.current().Nodes
	for _, move := range nodes[len(nodes)-to.step.ways:] {
		c.assignments = append(c.assignments, move.(*ir.Instruction))
	}
}

// coalesce drops the assignments whose value can be computed in its destination: it is made and
// used within the move's basic block, and meanwhile nothing needs the destination.
func (c *x86) coalesce() {
	f := c.current()
	for _, move := range c.assignments {
		from, to := move.Operands[0].(reg.Register), move.Operands[1].(reg.Register)
		end := slices.Index(f.Nodes, ir.Node(move))
		start := slices.IndexFunc(f.Nodes, mentions(from))
		blocked := func(n ir.Node) bool {
			i, ok := n.(*ir.Instruction)
			return !ok || i.IsBranch || mentions(to)(n)
		}
		if start == end || slices.ContainsFunc(f.Nodes[start+1:end], blocked) || slices.ContainsFunc(f.Nodes[end+1:], mentions(from)) {
			continue
		}
		for _, n := range f.Nodes[start:end] {
			i := n.(*ir.Instruction)
			for _, operands := range [][]operand.Op{i.Operands, i.Inputs, i.Outputs} {
				for j, o := range operands {
					if r, ok := o.(reg.Register); ok && r.ID() == from.ID() {
						operands[j] = narrowed(to, int(r.Size()))
					}
				}
			}
		}
		f.Nodes = slices.Delete(f.Nodes, end, end+1)
	}
	c.assignments = nil
}

func mentions(r reg.Register) func(ir.Node) bool {
	return func(n ir.Node) bool {
		i, ok := n.(*ir.Instruction)
		return ok && slices.ContainsFunc(i.Registers(), func(other reg.Register) bool { return other.ID() == r.ID() })
	}
}
