package conv

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/cpu/parallel"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// OnCPU computes the halves in float32.
func (t *task) OnCPU(q *cpu.Queue) error {
	p, kind := t.planOnCPU(), t.sumKind()
	weights := t.weight.host(t.kind)
	if t.kind != kind || !t.weight.isRowMajor() {
		count := t.weight.sizes[batch] * p.terms()
		scratch, err := q.Scratch(dtype.Uint8, count*t.stagedBytes())
		if err != nil {
			return err
		}
		defer q.FreeScratch(scratch)
		weights = scratch.Host
		t.copyWeights(q.Table, weights, count)
	}

	const termsEach = 16 // that a product adds in the time of one element of an elementwise op
	cost := p.filters.chunk * p.line * (1 + p.terms()/termsEach)
	q.TraceParts(t.name, "conv", p.blocks(), cost)
	bytes := (&worker{cpuPlan: p}).scratchBytes()
	return q.ForWithScratch(p.blocks(), cost, bytes, func(scratch []byte, first, end int) {
		w := worker{cpuPlan: p, table: q.Table, weights: weights}
		w.divide(unsafe.Pointer(&scratch[0]))
		for block := first; block < end; block++ {
			w.convolve(block)
		}
	})
}

func (o *operand) host(kind dtype.Kind) unsafe.Pointer {
	return unsafe.Add(o.buffer.Host, o.origin*kind.Size())
}

func (o *operand) isRowMajor() bool {
	for axis, next := width, 1; axis >= 0; axis-- {
		if o.sizes[axis] > 1 && o.strides[axis] != next {
			return false
		}
		next *= o.sizes[axis]
	}
	return true
}

// stagedBytes is the room that an element needs on its way to the kind of the sums.
func (t *task) stagedBytes() int {
	if t.kind == t.sumKind() {
		return t.kind.Size()
	}
	return t.sumKind().Size() + t.kind.Size()
}

// copyWeights writes them row-major in the kind of the sums. Halves pass through the room after that.
func (t *task) copyWeights(table *inner.Table, to unsafe.Pointer, count int) {
	size, wide, w := t.kind.Size(), t.sumKind().Size(), &t.weight
	terms, narrow := count/w.sizes[batch], unsafe.Add(to, count*(t.stagedBytes()-size))
	parallel.For(w.sizes[batch], terms, func(first, end int) {
		from, dense := unsafe.Add(w.host(t.kind), first*w.strides[batch]*size), unsafe.Add(narrow, first*terms*size)
		if w.isRowMajor() {
			dense = from
		} else {
			move(table, size, dense, from,
				inner.Span{Size: w.sizes[width], To: 1, From: w.strides[width]},
				inner.Span{Size: w.sizes[height], To: w.sizes[width], From: w.strides[height]},
				inner.Span{Size: w.sizes[channels], To: w.sizes[height] * w.sizes[width], From: w.strides[channels]},
				inner.Span{Size: end - first, To: terms, From: w.strides[batch]})
		}
		if size != wide {
			table.Casts[t.kind][dtype.Float32](unsafe.Add(to, first*terms*wide), dense, nil, (end-first)*terms)
		}
	})
}

// move is Table.Move for spans that count elements, some of which may have one step or run straight on.
func move(table *inner.Table, size int, to, from unsafe.Pointer, spans ...inner.Span) {
	fewer := spans[:0]
	for _, s := range spans {
		s.To, s.From = s.To*size, s.From*size
		switch last := len(fewer) - 1; {
		case s.Size == 1:
		case last >= 0 && s.To == fewer[last].To*fewer[last].Size && s.From == fewer[last].From*fewer[last].Size:
			fewer[last].Size *= s.Size
		default:
			fewer = append(fewer, s)
		}
	}
	if len(fewer) == 0 {
		fewer = append(fewer, inner.Span{Size: 1, To: size, From: size})
	}
	table.Move(size, to, from, fewer)
}
