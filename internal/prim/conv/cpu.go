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
	p, weights := t.planOnCPU(), t.weight.host(t.kind)
	count := t.weight.sizes[batch] * p.terms()
	if !t.weight.isRowMajor() {
		dense, err := q.Scratch(t.kind, count)
		if err != nil {
			return err
		}
		defer q.FreeScratch(dense)
		weights = dense.Host
		t.copyWeights(q.Table, weights, p.terms())
	}
	if kind := t.kind.Partial(); kind != t.kind {
		wide, err := q.Scratch(kind, count)
		if err != nil {
			return err
		}
		defer q.FreeScratch(wide)
		parallel.For(count, 1, func(first, end int) {
			q.Table.Casts[t.kind][kind](unsafe.Add(wide.Host, first*kind.Size()), unsafe.Add(weights, first*t.kind.Size()), nil, end-first)
		})
		weights = wide.Host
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

// copyWeights writes them row-major. A filter has so many terms.
func (t *task) copyWeights(table *inner.Table, to unsafe.Pointer, terms int) {
	size, w := t.kind.Size(), &t.weight
	parallel.For(w.sizes[batch], terms, func(first, end int) {
		move(table, size, unsafe.Add(to, first*terms*size), unsafe.Add(w.host(t.kind), first*w.strides[batch]*size),
			inner.Span{Size: w.sizes[width], To: 1, From: w.strides[width]},
			inner.Span{Size: w.sizes[height], To: w.sizes[width], From: w.strides[height]},
			inner.Span{Size: w.sizes[channels], To: w.sizes[height] * w.sizes[width], From: w.strides[channels]},
			inner.Span{Size: end - first, To: terms, From: w.strides[batch]})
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
