package core

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/layouttensor/layouttensor/internal/backend"
)

// A precedent is what an op gave once it had passed its checks. It holds for any operands of the same
// kinds and layouts on that device, and never changes.
type precedent struct {
	hash      uint64
	name      string
	arguments []int
	device    *backend.Device
	operands  []pattern

	// number is that of no other precedent.
	number uint64
	// step is the one that the op records, unless it gives a view.
	step step
	// result is nil for an Assign. shift is how far the origin of a view is from that of its operand.
	result *form
	shift  int
}

// A pattern is all that an op's checks see of an operand.
type pattern struct {
	*form
	constant bool
}

// precedents has the latest ones, each in one of two places.
var (
	precedents     [1 << precedentBits]atomic.Pointer[precedent]
	precedentsMade atomic.Uint64
)

const precedentBits = 12

// An op with more operands or arguments than these has no precedents.
const maxRecalled, maxArguments = 4, formRank

// A question is an op whose precedent is wanted. It has no slices, which would go to the heap with the tensors.
type question struct {
	name                string
	device              *backend.Device
	arguments, operands int
	argument            [maxArguments]int
	operand             [maxRecalled]plain
}

// begin reports whether the op can have a precedent.
func (q *question) begin(name string, arguments []int, operands int) bool {
	if len(arguments) > maxArguments || operands > maxRecalled {
		return false
	}
	q.name, q.arguments, q.operands = name, len(arguments), operands
	for i, argument := range arguments {
		q.argument[i] = argument
	}
	return true
}

func mix(hash, word uint64) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return (bits.RotateLeft64(hash, 21) ^ word) * goldenRatio
}

func (q *question) hash() (hash uint64) {
	for i := range len(q.name) {
		hash = hash*31 + uint64(q.name[i])
	}
	for _, argument := range q.argument[:q.arguments] {
		hash = mix(hash, uint64(argument))
	}
	for i := range q.operands {
		hash = mix(hash, q.operand[i].hash())
	}
	return hash
}

func placesOf(hash uint64) (first, second *atomic.Pointer[precedent]) {
	const mask = 1<<precedentBits - 1
	return &precedents[hash>>(64-precedentBits)], &precedents[hash>>(64-2*precedentBits)&mask]
}

// precedent returns nil if there is none.
func (q *question) precedent() *precedent {
	hash := q.hash()
	first, second := placesOf(hash)
	if p := first.Load(); p != nil && p.hash == hash && p.answers(q) {
		return p
	}
	if p := second.Load(); p != nil && p.hash == hash && p.answers(q) {
		return p
	}
	return nil
}

func (p *precedent) answers(q *question) bool {
	if p.device != q.device || len(p.operands) != q.operands || p.name != q.name || !slices.Equal(p.arguments, q.argument[:q.arguments]) {
		return false
	}
	for i, known := range p.operands {
		o := &q.operand[i]
		if known.constant != o.constant || known.form != o.form && (known.kind != o.kind || !known.layout.Equal(*o.layout)) {
			return false
		}
	}
	return true
}

// settle makes an outcome the question's precedent, in place of the older of two.
func (q *question) settle(p *precedent) {
	p.hash, p.number = q.hash(), precedentsMade.Add(1)
	p.name, p.arguments, p.device = q.name, append([]int(nil), q.argument[:q.arguments]...), q.device
	for i := range q.operands {
		o := &q.operand[i]
		p.operands = append(p.operands, pattern{formLike(o.kind, o.layout), o.constant})
	}
	place, other := placesOf(p.hash)
	if a, b := place.Load(), other.Load(); a != nil && (b == nil || b.number < a.number) {
		place = other
	}
	place.Store(p)
}
