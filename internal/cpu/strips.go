package cpu

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/internal/ir/scalar"
)

const (
	// stripBytes is the size of a node's values in a strip. Its requests to memory are few enough not to stall a core.
	stripBytes = 2 << 10
	// The large inputs are prefetched aheadBytes ahead in all, and each at least leastAhead.
	aheadBytes, leastAhead = 16 << 10, 4 << 10
)

// strips run a program on a little of a block at a time, and prefetch between its loops. Run
// on whole blocks, it would leave memory idle during all loops but those that read the inputs.
type strips struct {
	table    *inner.Table
	calls    []stripCall
	large    []stripOperand
	elements int
}

// A stripCall is an op or a cast. Its operands are the result and three inputs.
type stripCall struct {
	loop     inner.OpLoop
	cast     backend.Loop
	operands [1 + op.MaxInputs]stripOperand
}

// A stripOperand moves on by size bytes for each element. Scratch and constants stay.
type stripOperand struct {
	first unsafe.Pointer
	size  int
}

func (o *stripOperand) at(element int) unsafe.Pointer {
	return unsafe.Add(o.first, element*o.size)
}

// suitsStrips reports whether an expression has a large input and several loops, none of them a
// mask's or a user's, and whether a block of it reads each input in place.
func suitsStrips(e *backend.Expression, block *loop.Nest) bool {
	loops, large := 0, false
	for i := range e.Program {
		switch node := &e.Program[i]; node.Op {
		case op.Keep, op.Map, op.Map2, op.Map3:
			return false
		case op.Input:
			if !block.Dense(loop.In + int(node.Index)) {
				return false
			}
			large = large || isLarge(&e.In[node.Index])
		case op.Constant:
		default:
			loops++
		}
	}
	return loops > 1 && large
}

func isLarge(in *backend.Operand) bool { return in.Buffer.Bytes >= inner.PrefetchedBytes }

// stripElements returns the length of a strip. One that would ask memory for twice its bytes is halved.
func stripElements(e *backend.Expression) int {
	widest, read := e.Program.Widest(), 0
	for i := range e.Program.Count(op.Input) {
		// Views of one buffer, as in a stencil, mostly find their lines in the cache.
		if in := &e.In[i]; isLarge(in) && (i == 0 || in.Buffer != e.In[i-1].Buffer) {
			read += in.Kind.Size()
		}
	}
	if read >= 2*widest {
		return stripBytes / 2 / widest
	}
	return stripBytes / widest
}

// planStrips readies the strips to put the values of a block that suits them in room.
func (e *evaluator) planStrips(block *loop.Nest, room unsafe.Pointer) {
	var (
		found [scalar.MaxNodes]stripOperand
		// The loops of one input prefetch the last two that the program has read.
		earlier, later stripOperand
	)
	s := &e.strips
	s.large, s.calls, s.table = s.large[:0], s.calls[:0], e.table
	if s.elements == 0 {
		s.elements = stripElements(e.Expression)
	}
	for i := range e.Program {
		node := &e.Program[i]
		size := node.Kind.Size()
		switch {
		case node.Op == op.Constant:
			found[i].first = e.constants[node.Index].Filled(e.Constants[node.Index], size, s.elements)
			continue
		case node.Op == op.Input:
			found[i] = stripOperand{unsafe.Add(e.memory[node.Index], block.Origins[loop.In+node.Index]*size), size}
			earlier, later = later, found[i]
			if isLarge(&e.In[node.Index]) {
				s.large = append(s.large, found[i])
			}
			continue
		case i < e.direct:
			found[i].first = inner.EnsureScratch(&e.scratch[e.registers[i]])
		default:
			found[i] = stripOperand{room, size}
		}
		call, args := stripCall{operands: [...]stripOperand{found[i], {}, earlier, later}}, node.Operands()
		for j, arg := range args {
			call.operands[1+j] = found[arg]
		}
		if kind := e.Program[args[len(args)-1]].Kind; node.Op == op.Cast {
			call.cast = e.table.Casts[kind][node.Kind]
		} else {
			call.loop = e.table.Ops[node.Op][kind]
		}
		s.calls = append(s.calls, call)
	}
}

// forget lets go of the task's memory.
func (s *strips) forget() {
	clear(s.calls)
	clear(s.large)
	s.elements = 0
}

// skip moves the inputs on by n elements, so that later values go to the start of room again.
func (s *strips) skip(n int, room unsafe.Pointer) {
	for i := range s.large {
		s.large[i].first = s.large[i].at(n)
	}
	for i := range s.calls {
		for j := range s.calls[i].operands {
			if o := &s.calls[i].operands[j]; o.first != room {
				o.first = o.at(n)
			}
		}
	}
}

// run computes the elements from start to end.
func (s *strips) run(start, end int) {
	ahead := uintptr(max(aheadBytes/max(len(s.large), 2), leastAhead))
	for ; start < end; start += s.elements {
		n := min(s.elements, end-start)
		for i := range s.calls {
			for j := i; j < len(s.large); j += len(s.calls) {
				s.table.Prefetch(uintptr(s.large[j].at(start))+ahead, n*s.large[j].size)
			}
			if c, o := &s.calls[i], &s.calls[i].operands; c.loop != nil {
				c.loop(o[0].at(start), o[1].at(start), o[2].at(start), o[3].at(start), n)
			} else {
				c.cast(o[0].at(start), o[1].at(start), nil, n)
			}
		}
	}
}
