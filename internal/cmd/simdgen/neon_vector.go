package main

import (
	"slices"

	"github.com/layouttensor/layouttensor/internal/cmd/simdgen/arm64"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// A neonVector is a location with a register for each block. Past a vector's lanes, a register holds anything.
// It is used through a pointer, so that locations can be compared.
type neonVector struct{ blocks []arm64.Register }

func (v vector) blockCount() int { return (v.bytes() + blockBytes - 1) / blockBytes }

// blocks returns the registers of one way, and loads them if it lies in memory.
func (n *neon) blocks(v vector, way int) []arm64.Register {
	if held, ok := v.locations[way].(*neonVector); ok {
		return held.blocks[:v.blockCount()]
	}
	blocks := make([]arm64.Register, v.blockCount())
	for i := range blocks {
		if c, ok := v.locations[way].(*constant); ok {
			blocks[i] = n.f.Constant(c.words[2*i%len(c.words)], c.words[(2*i+1)%len(c.words)])
		} else {
			blocks[i] = n.f.Load(min(v.bytes(), blockBytes), n.address(v.locations[way].(place).plus(i*blockBytes)))
		}
	}
	return blocks
}

// eachWay returns a vector of the blocks that a function gives for each way.
func (n *neon) eachWay(s *stepper, kind dtype.Kind, blocks func(way int) []arm64.Register) vector {
	s.refused = s.refused || s.lanes*kind.Size() > s.set.bytes
	if s.refused {
		return s.table(kind, 0)
	}
	s.instructions += s.ways
	return s.each(kind, func(way int) location { return &neonVector{blocks(way)} })
}

// eachBlock returns what a function makes of the operands' blocks, one at a time.
func (n *neon) eachBlock(block func(in ...arm64.Register) arm64.Register, operands ...vector) vector {
	first := operands[0]
	return n.eachWay(first.step, first.kind, func(way int) (result []arm64.Register) {
		inputs := make([][]arm64.Register, first.blockCount())
		for _, v := range operands {
			for i, r := range n.blocks(v.as(first.kind), way) {
				inputs[i] = append(inputs[i], r)
			}
		}
		for _, in := range inputs {
			result = append(result, block(in...))
		}
		return result
	})
}

// do applies an instruction to lanes of the first operand's size.
func (n *neon) do(name string, operands ...vector) vector {
	return n.eachBlock(func(in ...arm64.Register) arm64.Register { return n.f.Do(name, operands[0].kind.Size(), in...) }, operands...)
}

// neonInstructions has those that take their operands in order: for floats, for signed integers and for unsigned ones.
var neonInstructions = map[operation][3]string{
	opAdd: {"fadd", "add", "add"}, opSub: {"fsub", "sub", "sub"}, opMul: {"fmul", "mul", "mul"}, opDiv: {"fdiv"}, opSqrt: {"fsqrt"},
	opNeg: {"fneg", "neg", "neg"}, opAbs: {"fabs", "abs"},
	opMin: {"fmin", "smin", "umin"}, opMax: {"fmax", "smax", "umax"}, opLesser: {"fmin"}, opGreater: {"fmax"},
	opToEven: {"frintn"}, opFloor: {"frintm"}, opCeil: {"frintp"}, opTrunc: {"frintz"},
	opPlusTimes: {"fmla", "mla", "mla"}, opMinusTimes: {"fmls"},
	opAnd: {"and", "and", "and"}, opOr: {"orr", "orr", "orr"}, opXor: {"eor", "eor", "eor"}, opAndNot: {"bic", "bic", "bic"},
	opEqual: {"fcmeq", "cmeq", "cmeq"},
	// These two take them in reverse.
	opLess: {"fcmgt", "cmgt", "cmhi"}, opLessEqual: {"fcmge", "cmge", "cmhs"},
}

func neonInstruction(o operation, kind dtype.Kind) string {
	switch {
	case kind.IsFloat():
		return neonInstructions[o][0]
	case kind.IsSigned():
		return neonInstructions[o][1]
	}
	return neonInstructions[o][2]
}

func (n *neon) compute(o operation, operands ...vector) vector {
	v, w, last := operands[0], operands[min(1, len(operands)-1)].as(operands[0].kind), operands[len(operands)-1]
	name, longInteger := neonInstruction(o, v.kind), v.kind.IsInteger() && v.kind.Size() == 8
	switch {
	case longInteger && (o == opMul || o == opPlusTimes):
		return v.refuse()
	case longInteger && o == opMin:
		v, w = v.loaded(), w.loaded()
		return v.less(w).choose(v, w)
	case longInteger && o == opMax:
		v, w = v.loaded(), w.loaded()
		return v.less(w).choose(w, v)
	case o == opCopy, o == opAbs && name == "":
		return n.eachBlock(func(in ...arm64.Register) arm64.Register { return n.f.Copied(in[0]) }, v)
	}
	switch o {
	case opGreaterNumber:
		// fmaxnm would not drop a signalling NaN.
		return w.less(v).choose(v, w)
	case opTimesSign:
		return w.chooseBySign(v.neg(), v)
	case opToInt32:
		return n.resized(n.do("fcvtzs", v).signed(), dtype.Int32)
	case opHighHalves:
		return n.unzipped("uzp2", v, dtype.Uint16)
	case opPlusTimes, opMinusTimes:
		result := n.do(name, operands...)
		if v.inMemory() {
			return result
		}
		n.assign(v, result)
		return v
	case opTimesPlus:
		return n.do("fmla", last.as(v.kind), v, w)
	case opTimesMinus:
		return n.do("fmla", last.as(v.kind).neg(), v, w)
	case opShiftLeft, opShiftRight:
		return n.shifted(o, v, w.unsigned())
	case opLess, opLessEqual:
		return n.do(name, w, v)
	case opNotEqual:
		return n.do("mvn", v.equal(w))
	case opUnordered:
		either := v.max(w)
		return either.notEqual(either)
	case opNotAtLeast:
		return n.do("mvn", w.lessEqual(v))
	case opChooseBySign:
		negative := n.eachBlock(func(in ...arm64.Register) arm64.Register { return n.f.Negative(v.kind.Size(), in[0]) }, last)
		return n.choose(negative, w, v)
	case opChoose:
		return n.choose(last, w, v)
	}
	return n.do(name, operands...)
}

// choose overwrites an operand that it has to load anyway, or else the mask, which is seldom needed again.
func (n *neon) choose(mask, yes, no vector) vector {
	_, yesLoads := yes.locations[0].(place)
	_, noLoads := no.locations[0].(place)
	switch {
	case noLoads:
		return n.do("bit", no, yes, mask)
	case yesLoads:
		return n.do("bif", yes, no, mask)
	}
	return n.do("bsl", mask.as(no.kind), yes, no)
}

// shifted limits the counts, of which the instructions read only the low byte, with a sign.
func (n *neon) shifted(o operation, v, counts vector) vector {
	counts, name := counts.min(counts.number(float64(8*v.kind.Size()))), "ushl"
	if o == opShiftRight {
		if counts = counts.neg(); v.kind.IsSigned() {
			name = "sshl"
		}
	}
	return n.do(name, v, counts)
}

func (n *neon) shift(o operation, v vector, bits int) vector {
	name := map[operation]string{opShiftLeft: "shl", opShiftRight: "ushr"}[o]
	return n.eachBlock(func(in ...arm64.Register) arm64.Register { return n.f.Shift(name, v.kind.Size(), in[0], bits) }, v)
}

func (n *neon) assign(to, from vector) {
	for way := 0; way < to.step.ways && !to.step.refused; way++ {
		for i, r := range n.blocks(from, way) {
			n.f.Copy(n.blocks(to, way)[i], r)
		}
	}
}

func (n *neon) store(to, from vector) {
	for way := 0; way < to.step.ways && !to.step.refused; way++ {
		for i, r := range n.blocks(from, way) {
			n.f.Store(min(from.bytes(), blockBytes), r, n.address(to.locations[way].(place).plus(i*blockBytes)))
		}
	}
}

func (n *neon) jumpIfAny(mask vector, label string) {
	if mask.step.refused {
		return
	}
	var all []arm64.Register
	for way := range mask.step.ways {
		all = slices.Concat(all, n.blocks(mask, way))
	}
	for len(all) > 1 {
		all = append(all[2:], n.f.Do("orr", 1, all[0], all[1]))
	}
	if mask.bytes() >= blockBytes {
		all[0] = n.f.Do("umaxp", 4, all[0], all[0])
	}
	bits := n.f.LowWord(all[0])
	if mask.bytes() < 8 {
		n.update(opShiftLeft, bits, 64-8*mask.bytes())
	}
	n.f.Branch("CBNZ R%d,", label, bits)
}
