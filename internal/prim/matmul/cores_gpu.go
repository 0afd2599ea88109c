package matmul

import (
	"github.com/layouttensor/layouttensor/internal/cuda"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
)

// multiplyOnCores queues the kernels of kernels/matmul.cu and fused_matvec.cu, which use no tensor
// cores. One factor may be int8 under a float kind other than float64, which is fast if prefersCores says so.
func multiplyOnCores(q *cuda.Queue, t *task) (err error) {
	multiply := multiplyPiece
	if _, thin := t.thin(); thin {
		multiply = multiplyThin
	}
	t.product.eachPiece(func() {
		if err == nil {
			err = multiply(q, t)
		}
	})
	return err
}

func multiplyPiece(q *cuda.Queue, t *task) error {
	p, out := &t.product, productArray(t, loop.Out)
	l := planProduct(q.GPU, p, productArray(t, p.left), productArray(t, p.right))
	if parts := int(l.descriptor.Parts.Value); parts > 1 {
		partials, err := q.Scratch(sumKind(t.kind), parts*p.results())
		if err != nil {
			return err
		}
		defer q.FreeScratch(partials)
		l.writeTo(sumKind(t.kind), partials.Address)
		if err := cuda.Enqueue(q, t.name, l.Plan, l.descriptor, l.model); err != nil {
			return err
		}
		l = planPartials(q.GPU, l.descriptor, out.Kind)
	}
	l.writeTo(out.Kind, out.At(p.batch.Origins[loop.Out]))
	return cuda.Enqueue(q, t.name, l.Plan, l.descriptor, l.model)
}

const (
	// tinyResults is the most results of a matrix that would leave a tensor core's tile nearly empty.
	tinyResults = 64
	// smallMatrix is the most elements of a matrix whose thin product takes little more than a launch.
	smallMatrix = 1 << 22
)

// prefersCores reports whether the kernels without tensor cores are the faster for a task.
// If it casts a factor, they must also beat a cast of its own.
func prefersCores(g launch.GPU, t *task) bool {
	p := &t.product
	thin, _ := t.thin()
	if thin.few.Kind != t.kind {
		return false
	}
	casts := thin.matrix.Kind != t.kind
	if g.Capability >= launch.Ampere && t.kind != dtype.Float32 && thin.suits() && p.inner.Size > smallMatrix/thin.columns.Size/p.batch.Size() {
		if !thin.aligned() || t.kind == dtype.Int8 && !thin.alongTerms() {
			return true // tile kernels would copy the matrix, which is slower than a second pass
		}
		if casts {
			return thin.rows.Size == 1 // with more, arithmetic is slower than bytes from memory
		}
	}
	return thin.rows.Size <= thin.mostRows() || !casts && p.rows.Size*p.columns.Size <= tinyResults
}
