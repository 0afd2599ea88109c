package core

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/fuse"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
)

// A precedent is what an op gave once it had passed its checks. It holds for any operands of the same
// forms on that device, and never changes.
type precedent struct {
	hash      uint64
	name      string
	arguments []int
	device    *backend.Device
	operands  []*form

	// number is that of no other precedent.
	number uint64
	// step is the one that the op records, unless it gives a view. phrase is that step for the tape, or nil.
	step   step
	phrase *fuse.Phrase
	// result is nil for an Assign. shift is how far the origin of a view is from that of its operand.
	result *form
	shift  int
}

// precedents has the latest ones, each in one of two places.
var (
	precedents     [1 << precedentBits]atomic.Pointer[precedent]
	precedentsMade atomic.Uint64
)

const precedentBits = 12

// maxRecalled is the most operands of an op that has precedents.
const maxRecalled = 4

// A question has the operands of an op whose precedent is wanted.
type question struct {
	device *backend.Device
	hash   uint64
	// values counts those of the recording when it had no answer.
	values, operands int
	operand          [maxRecalled]plain
	// at has the value and the origin of each, and of one more constant.
	at [maxRecalled + 1]fuse.Place
}

// placeOf returns one of the two places for a hash.
func placeOf(hash uint64, second bool) *atomic.Pointer[precedent] {
	if second {
		hash <<= precedentBits
	}
	return &precedents[hash>>(64-precedentBits)]
}

// precedent returns nil if there is none.
func (q *question) precedent(name string, arguments []int) *precedent {
	hash, operands := uint64(uintptr(unsafe.Pointer(q.device))), q.operand[:q.operands]
	if name != "" {
		hash = mix(hash, uint64(len(name))<<16|uint64(name[0])<<8|uint64(name[len(name)-1]))
	}
	for _, argument := range arguments {
		hash = mix(hash, uint64(argument))
	}
	for i := range operands {
		hash = mix(hash, operands[i].form.hash)
	}
	q.hash = hash
	p := placeOf(hash, false).Load()
	if p == nil || p.hash != hash {
		p = placeOf(hash, true).Load()
	}
	if p == nil || p.device != q.device || p.name != name || len(p.operands) != len(operands) || !slices.Equal(p.arguments, arguments) {
		return nil
	}
	for i, f := range p.operands {
		if own := operands[i].form; f != own && !f.equals(&own.outline) {
			return nil
		}
	}
	return p
}

// settle makes an outcome the precedent that was asked for in vain, in place of the older of two.
func (q *question) settle(name string, arguments []int, p *precedent) {
	p.hash, p.number = q.hash, precedentsMade.Add(1)
	p.name, p.arguments, p.device = name, append([]int(nil), arguments...), q.device
	for i := range q.operands {
		p.operands = append(p.operands, q.operand[i].form)
	}
	a, b := placeOf(p.hash, false).Load(), placeOf(p.hash, true).Load()
	placeOf(p.hash, a != nil && a.hash != p.hash && (b == nil || b.number < a.number)).Store(p)
}

// settleStep is settle for an op that records a step, which may have a constant as one more operand.
func (q *question) settleStep(name string, arguments []int, st step, withConstant bool, result *form) {
	p := &precedent{step: st, result: result}
	if !st.readsAnywhere() {
		var d draft
		operands := q.asOperands(&st)
		if withConstant {
			operands = append(operands, operand{kind: operands[0].kind})
		}
		for i := range operands {
			operands[i].value = fuse.Mask
		}
		d.addStep(&st, operands)
		if result != nil {
			d.tape.Result(result.kind, &result.layout)
		}
		p.phrase = d.tape.Phrase()
	}
	q.settle(name, arguments, p)
}

func (q *question) asOperands(st *step) []operand {
	operands := make([]operand, q.operands)
	for i := range operands {
		f := q.operand[i].form
		operands[i] = operand{q.at[i].Value, f.kind, st.use(i), loop.View{Layout: f.layout, Origin: q.at[i].Origin}}
	}
	return operands
}
