package matmul

import (
	"math"

	"gonum.org/v1/gonum/blas"

	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
)

// maxBLASTerms bounds drift, since a BLAS may add all its terms in a row.
const maxBLASTerms = 1 << 11

type gemmFunc[T dtype.Float] func(tA, tB blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int)

func multiplyWithBLAS[T dtype.Float](q *cpu.Queue, t *task, gemm gemmFunc[T]) error {
	p := &t.product
	memory := func(operand int) []T { return dtype.Elements[T](t.buffers[operand].HostBytes()) }
	left, right, out := memory(p.left), memory(p.right), memory(loop.Out)
	m := multiplier{queue: q, sumKind: t.kind, maxTerms: maxBLASTerms}
	m.short = func(p *product, out results, _ int) { gemm.call(p, left, right, dtype.Elements[T](out.memory)) }
	if steps := &p.inner.Strides; max(steps[p.left], steps[p.right]) > math.MaxInt32 {
		m.maxTerms = 1 // a lone term needs no step
	}
	mayLoseNaNs := meetsZeroWithNonFinite(q.Table, p, left, right)
	m.eachOfBatch(p, func(one *product, calls int) {
		m.multiply(one, t.results(), calls)
		if mayLoseNaNs {
			restoreNaNs(one, left, right, out)
		}
	})
	return m.Err()
}

// call halves one product until its sizes suit a BLAS.
func (gemm gemmFunc[T]) call(p *product, left, right, out []T) {
	for _, axis := range []*loop.Axis{&p.rows, &p.columns} {
		if overflowsC(axis) {
			p.halve(axis, func() { gemm.call(p, left, right, out) })
			return
		}
	}
	g, at := p.shape(), &p.batch.Origins
	gemm(transpose(g.TransposeA), transpose(g.TransposeB), g.M, g.N, g.K,
		1, matrixIn(left, at[p.left], p.left, &p.rows, &p.inner), g.LDA, matrixIn(right, at[p.right], p.right, &p.inner, &p.columns), g.LDB,
		0, matrixIn(out, at[loop.Out], loop.Out, &p.rows, &p.columns), g.LDC)
}

// overflowsC reports whether a BLAS written in C would truncate an axis's numbers.
func overflowsC(axis *loop.Axis) bool {
	return axis.Size > 1 && max(axis.Size, axis.Strides[loop.Out], axis.Strides[loop.In], axis.Strides[loop.In+1]) > math.MaxInt32
}

// matrixIn returns just the memory that a matrix spans.
func matrixIn[T dtype.Float](memory []T, origin, operand int, rows, columns *loop.Axis) []T {
	end := origin + (rows.Size-1)*rows.Strides[operand] + (columns.Size-1)*columns.Strides[operand] + 1
	return memory[origin:end:end]
}

func transpose(transposed bool) blas.Transpose {
	if transposed {
		return blas.Trans
	}
	return blas.NoTrans
}
