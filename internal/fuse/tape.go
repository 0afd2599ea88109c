// Package fuse plans the work of a fused function. It sees ops and layouts, and no memory.
//
// A [Tape] lists the steps that a function took. A value is the memory of a tensor and its views:
// either given, or made by a step. A root is a value that the plan computes on its own, while any
// other is inlined into its users. A group is the work of one pass.
//
// [NewPlan] drops repeated and dead steps, chooses roots, lowers each root to a group, separates
// writes from the reads that they overlap, merges groups, offers calls the groups beside them, and
// then finds each value's lifetime.
package fuse

import (
	"slices"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/layout"
)

// A Role says what a step does.
type Role uint8

// The roles. Those from Softmax on are also calls, so the plan may leave them to their op families.
const (
	// Pointwise applies Op to its broadcast operands. The second operand of op.Keep is its mask.
	Pointwise Role = iota
	// Reduce applies Reduction to the axes whose bits Index has.
	Reduce
	// Assign writes its second operand to its first.
	Assign
	// Softmax, CumSum and Join work on axis Index of their result, which may count from the end.
	Softmax
	CumSum
	Join
	// Repeat, Take and TakeAlong work on axis Index of their first operand, which may count from the end.
	// Pad has the loop.Edge Index, and the step's Starts. A roll is a Pad that adds no positions.
	Repeat
	Pad
	Take
	TakeAlong
	// Call is work that the planner cannot look into. It alone takes nested layouts.
	Call
)

// A Head is a step without its operands and results.
type Head struct {
	Role      Role
	Op        op.Code
	Reduction op.Reduction
	// MayFault marks a call that must run even if nothing uses it.
	MayFault bool
	// Absorbs marks a call with one result that may do the casts of its operands, and an epilogue.
	Absorbs bool
	// Index is also the address of the function of a map.
	Index int
	// Family is the same for calls that give equal results for equal operands and Index. It is 0
	// for a call that is like no other.
	Family int
	// Combine is the address of the function of op.Combine.
	Combine int
}

// A Use says what a step does with an operand.
type Use uint8

// The uses.
const (
	Reads Use = iota
	Writes
	// Follows takes the operand's faults and none of its elements. Such operands come last.
	Follows
)

// Mask stands for the value of a mask, which has no memory.
const Mask = backend.NoBuffer

// Constant stands for the value of the i-th constant of a recording. It is its own inverse.
func Constant(i int) int { return Mask - 1 - i }

// A Tape has all that a plan depends on, as plain words, so that it is the plan's key as it is.
// Values are numbered in the order of the calls of Given and Result.
type Tape struct {
	words           []int64
	steps, operands int
	// bases has the lowest offset of the operands on each given value, rounded down, and 0 for the others.
	bases   []int
	rebased bool
}

// The low byte of a record's first word.
const (
	givenRecord = iota
	operandRecord
	stepRecord
	resultRecord
	neededRecord
	startRecord
	combineRecord
)

// The high bits of the first word have the value of an operand or a need, and the family of a step.
const valueShift, familyShift = 32, 34

// Reset empties the tape, and keeps its memory.
func (t *Tape) Reset() { *t = Tape{words: t.words[:0], bases: t.bases[:0]} }

// Steps returns how many there are.
func (t *Tape) Steps() int { return t.steps }

// Given adds a value that has memory before the first step.
func (t *Tape) Given(kind dtype.Kind) {
	t.words = append(t.words, givenRecord|int64(kind)<<8)
	t.bases = append(t.bases, unseen)
}

// Operand adds an operand of the next step. It is not empty.
func (t *Tape) Operand(value int, kind dtype.Kind, use Use, l *layout.Layout, origin int) {
	leaves, first := l.NumLeaves(), len(t.words)
	t.words = slices.Grow(t.words, 2+2*leaves)[:first+2+2*leaves]
	words := t.words[first:]
	words[0], words[1] = operandRecord|int64(kind)<<8|int64(leaves)<<16|int64(use)<<24|int64(value)<<valueShift, int64(origin)
	for i := range leaves {
		size, stride := l.Leaf(i)
		words[2+2*i], words[3+2*i] = int64(size), int64(stride)
	}
	if value >= 0 && t.bases[value] > 0 {
		t.lower(value, kind, origin+lowestOf(words[2:]))
	}
	t.operands++
}

// Step adds a step with the operands since the last one.
func (t *Tape) Step(h Head, starts ...int) {
	word := stepRecord | int64(h.Role)<<8 | int64(h.Op)<<16 | int64(h.Reduction)<<24 | int64(h.Family)<<familyShift
	if h.MayFault {
		word |= 1 << 32
	}
	if h.Absorbs {
		word |= 1 << 33
	}
	t.words = append(t.words, word, int64(h.Index))
	if h.Combine != 0 {
		t.words = append(t.words, combineRecord, int64(h.Combine))
	}
	for _, position := range starts {
		t.words = append(t.words, startRecord, int64(position))
	}
	t.steps++
}

// Result adds a value that the last step makes. It is row-major, and not empty.
func (t *Tape) Result(kind dtype.Kind, l *layout.Layout) {
	t.words = append(t.words, resultRecord|int64(kind)<<8|int64(l.NumLeaves())<<16)
	for i := range l.NumLeaves() {
		size, _ := l.Leaf(i)
		t.words = append(t.words, int64(size))
	}
	t.bases = append(t.bases, 0)
}

// Need says that a value must be in memory after the last step.
func (t *Tape) Need(value int) { t.words = append(t.words, neededRecord|int64(value)<<valueShift) }

// key is valid until the tape changes.
func (t *Tape) key() string {
	return unsafe.String((*byte)(unsafe.Pointer(unsafe.SliceData(t.words))), len(t.words)*8)
}

// decode gives the planner its steps and values.
func (t *Tape) decode(p *planner) {
	p.steps, p.values = make([]Step, 0, t.steps), make([]value, 0, len(t.bases))
	operands := make([]View, 0, t.operands)
	axes, calls := make([]Axis, 0, len(t.words)/2), 0
	for words := t.words; len(words) > 0; words = words[lengthOf(words[0]):] {
		word := words[0]
		kind, leaves, first := dtype.Kind(word>>8), int(uint8(word>>16)), len(axes)
		switch uint8(word) {
		case givenRecord:
			p.values = append(p.values, value{kind: kind, step: given, needed: true, root: true})
		case operandRecord:
			for i := range leaves {
				axes = append(axes, Axis{int(words[2+2*i]), int(words[3+2*i])})
			}
			operands = append(operands, View{Value: int(word >> valueShift), Kind: kind, Use: Use(word &^ anywhereBit >> 24), Origin: int(words[1]), Axes: axes[first:]})
		case stepRecord:
			head := Head{Role(word >> 8), op.Code(word >> 16), op.Reduction(word >> 24), word>>32&1 != 0, word>>33&1 != 0, int(words[1]), int(word >> familyShift), 0}
			p.steps = append(p.steps, Step{Head: head, Operands: operands[:len(operands):len(operands)], CallsBefore: calls})
			if head.Role >= Softmax {
				calls++
			}
			operands = operands[len(operands):]
		case resultRecord:
			for _, size := range words[1:][:leaves] {
				axes = append(axes, Axis{Size: int(size)})
			}
			last := len(p.steps) - 1
			whole := View{Value: len(p.values), Kind: kind, Axes: rowMajor(axes[first:])}
			p.steps[last].Results = append(p.steps[last].Results, whole)
			p.values = append(p.values, value{kind: kind, size: whole.size(), step: last})
		case startRecord:
			last := &p.steps[len(p.steps)-1]
			last.Starts = append(last.Starts, int(words[1]))
		case combineRecord:
			p.steps[len(p.steps)-1].Combine = int(words[1])
		case neededRecord:
			p.values[word>>valueShift].needed = true
		}
	}
}

// Writes returns the views that the steps write to.
func (t *Tape) Writes() (views []View) {
	p := new(planner)
	t.decode(p)
	p.findWrites()
	for _, v := range p.values {
		for _, w := range v.writes {
			w.view.Origin += t.Base(w.view.Value)
			views = append(views, w.view)
		}
	}
	return views
}
