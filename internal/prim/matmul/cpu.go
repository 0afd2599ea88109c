package matmul

import (
	"unsafe"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/cpu/parallel"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

const (
	// maxAddends bounds drift: it is the most partial sums that are added in a row.
	maxAddends = 64
	// maxPartials bounds the scratch of a product with a long sum.
	maxPartials = 1 << 22
	// A product with no more results than smallGemm cannot keep all cores busy.
	smallGemm = 128 * 128
)

// OnCPU uses its own loops, unless another BLAS than gonum's has been plugged into gonum, and has the task's kind.
func (t *task) OnCPU(q *cpu.Queue) error {
	p := &t.product
	q.Tracer.Emit(func() backend.Trace {
		return backend.Trace{Op: t.name, Kernel: "gemm", Grid: [3]int{p.batch.Size(), 1, 1}, Block: [3]int{p.columns.Size, p.rows.Size, 1}}
	})
	switch {
	case !hasBLAS(t.kind), t.casts(loop.In), t.casts(loop.In + 1): // A BLAS may have come since the cast was taken.
		return multiplyInBlocks(q, t)
	case t.kind == dtype.Float32:
		return multiplyWithBLAS(q, t, blas32.Implementation().Sgemm)
	}
	return multiplyWithBLAS(q, t, blas64.Implementation().Dgemm)
}

func usesBLAS(j *core.Job, kind dtype.Kind) bool { return j.Device.Info().Host && hasBLAS(kind) }

func hasBLAS(kind dtype.Kind) bool {
	own := gonum.Implementation{}
	return kind == dtype.Float32 && blas32.Implementation() != own || kind == dtype.Float64 && blas64.Implementation() != own
}

// results are the memory that a product's strides for loop.Out count in.
type results struct {
	memory []byte
	kind   dtype.Kind
}

func (t *task) results() results { return results{t.buffers[loop.Out].HostBytes(), t.kinds[loop.Out]} }

func (r results) at(offset int) unsafe.Pointer {
	return unsafe.Pointer(&r.memory[offset*r.kind.Size()])
}

// store casts rows of adjacent sums, which follow each other, to some of a product's results.
func (r results) store(table *inner.Table, p *product, offset int, sums results, rows, columns int) {
	size, down, along := r.kind.Size(), p.rows.Strides[loop.Out], p.columns.Strides[loop.Out]
	switch cast := table.Casts[sums.kind][r.kind]; {
	case r.kind == sums.kind:
		spans := []inner.Span{{Size: columns, To: along * size, From: size}, {Size: rows, To: down * size, From: columns * size}}
		if along != 1 {
			spans[0], spans[1] = spans[1], spans[0]
		}
		table.Move(size, r.at(offset), sums.at(0), spans)
	case along != 1:
		room := inner.IdleChunks.Get().(*inner.Chunks)
		defer inner.IdleChunks.Put(room)
		for row := range rows {
			for column := 0; column < columns; column += inner.ChunkElements {
				n := min(inner.ChunkElements, columns-column)
				cast(unsafe.Pointer(room), sums.at(row*columns+column), nil, n)
				table.Move(size, r.at(offset+row*down+column*along), unsafe.Pointer(room), []inner.Span{{Size: n, To: along * size, From: size}})
			}
		}
	case down == columns:
		cast(r.at(offset), sums.at(0), nil, rows*columns)
	default:
		for row := range rows {
			cast(r.at(offset+row*down), sums.at(row*columns), nil, columns)
		}
	}
}

// A multiplier cuts the long sums of a product into short ones.
type multiplier struct {
	queue    *cpu.Queue
	sumKind  dtype.Kind
	maxTerms int
	// short computes a batch of products that have no more terms than that. It is one of so many calls side by side.
	short func(p *product, out results, calls int)
	parallel.Group
}

func (m *multiplier) multiply(p *product, out results, calls int) {
	crowded := p.rows.Size*p.columns.Size > maxPartials
	switch {
	case p.inner.Size <= m.maxTerms:
		m.short(p, out, calls)
	case len(p.batch.Axes) > 0:
		m.eachOfBatch(p, func(one *product, calls int) { m.multiply(one, out, calls) })
	case crowded && p.rows.Size > p.columns.Size:
		p.halve(&p.rows, func() { m.multiply(p, out, calls) })
	case crowded:
		p.halve(&p.columns, func() { m.multiply(p, out, calls) })
	default:
		m.addParts(p, out, calls)
	}
}

// addParts is split-K: it sums each of several ranges of the terms on its own.
func (m *multiplier) addParts(p *product, out results, calls int) {
	rows, columns := p.rows.Size, p.columns.Size
	parts := min(ints.CeilDiv(p.inner.Size, m.maxTerms), maxAddends, 1+maxPartials/(rows*columns))
	if rows*columns <= smallGemm { // The cores take whole parts, and most often divide a power of two.
		parts = ints.CeilPowerOfTwo(parts)
	}
	terms := ints.CeilDiv(p.inner.Size, parts)
	if terms > inner.PanelBytes {
		terms = ints.RoundUp(terms, inner.PanelBytes) // so that every part is aligned like the first
	}
	parts = ints.CeilDiv(p.inner.Size, terms)
	scratch, err := m.queue.Scratch(m.sumKind, parts*rows*columns)
	if err != nil {
		m.Fail(err)
		return
	}
	defer m.queue.FreeScratch(scratch)
	partials := results{scratch.HostBytes(), m.sumKind}
	m.share(parts, rows, columns, terms, func(i, others int) {
		part := *p
		part.inner.Size = min(terms, p.inner.Size-i*terms)
		for operand, stride := range p.inner.Strides {
			part.batch.Origins[operand] += i * terms * stride
		}
		part.batch.Origins[loop.Out], part.rows.Strides[loop.Out], part.columns.Strides[loop.Out] = i*rows*columns, columns, 1
		m.multiply(&part, partials, calls*others)
	})
	add := m.queue.Table.Ops[op.Add][m.sumKind]
	for i := 1; i < parts; i++ {
		add(partials.at(0), partials.at(0), partials.at(i*rows*columns), nil, rows*columns)
	}
	out.store(m.queue.Table, p, p.batch.Origins[loop.Out], partials, rows, columns)
}

func (m *multiplier) eachOfBatch(p *product, work func(one *product, calls int)) {
	m.share(p.batch.Size(), p.rows.Size, p.columns.Size, p.inner.Size, func(i, calls int) {
		one := *p
		one.batch = loop.Nest{Origins: p.batch.Offsets(i)}
		work(&one, calls)
	})
}

// share runs items that are each a product of the given size, side by side if they are small.
func (m *multiplier) share(items, rows, columns, terms int, work func(item, calls int)) {
	calls := 1
	guarded := func(first, end int) {
		finished := false
		defer m.CatchPanic(&finished)
		for i := first; i < end && m.Err() == nil; i++ {
			work(i, calls)
		}
		finished = true
	}
	if rows*columns <= smallGemm {
		calls = items
		parallel.For(items, productCost(rows, columns, terms), guarded)
	} else {
		guarded(0, items)
	}
}

// productCost returns the elements that an elementwise op computes in the time of a product.
func productCost(rows, columns, terms int) int {
	const termsEach, overhead = 16, 32
	return terms*(rows*columns/termsEach+rows+columns) + rows*columns + overhead
}
