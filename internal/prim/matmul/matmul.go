// Package matmul is the family of matrix products.
package matmul

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/prim"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/gokernel/lower"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/layout"
)

// MatMul multiplies matrices by NumPy's rules.
func MatMul(a, b *core.Tensor) *core.Tensor {
	return core.Record(core.Call{Name: "MatMul", Results: 1, Absorbs: true, Build: matMul}, a, b)[0]
}

// As is MatMul with a result of the kind that the products are added up in, or of the factors' own float kind.
func As(a, b *core.Tensor, kind dtype.Kind) *core.Tensor {
	build := func(j *core.Job) error { return matMulAs(j, kind) }
	return core.Record(core.Call{Name: "MatMulAs", Results: 1, Axis: int(kind), Absorbs: true, Build: build}, a, b)[0]
}

// sumKind returns the kind that products of a kind are added up in.
func sumKind(factor dtype.Kind) dtype.Kind {
	if factor == dtype.Int8 {
		return dtype.Int32
	}
	return factor.Partial()
}

func checkKinds(factor, result dtype.Kind) error {
	if factor.IsFloat() && result == factor || result != factor && result == sumKind(factor) {
		return nil
	}
	return fmt.Errorf("%w: factors of %v give no product of %v: int8 gives int32, float16 and bfloat16 give float32, and a float type gives itself",
		fault.ErrValue, factor, result)
}

func matMul(j *core.Job) error { return matMulAs(j, j.Operands[0].Kind()) }

func matMulAs(j *core.Job, outKind dtype.Kind) error {
	kind := j.Operands[0].Kind()
	if err := checkKinds(kind, outKind); err != nil {
		return err
	}
	a, err := readyFactor(j, 0)
	if err != nil {
		return err
	}
	b, err := readyFactor(j, 1)
	if err != nil {
		return err
	}
	batch, result, err := productLayouts(a, b)
	if err != nil {
		return err
	}
	if err := j.Announce(outKind, result); err != nil {
		return err
	}
	if result.Size() == 0 || a.View().Layout.Size() == 0 {
		return zeros(j, outKind, result)
	}
	stored, allocate := outKind, j.NewResult
	if usesBLAS(j, kind.Partial()) { // which has no halves
		kind, stored = kind.Partial(), kind.Partial()
	}
	if stored != outKind {
		allocate = j.NewTemporary
	}
	work := &task{name: j.Name, kind: kind}
	work.kinds[loop.Out] = stored
	var out *core.Tensor
	err = work.multiply(j, [2]*core.Tensor{a, b}, batch, false, func() (err error) {
		if out, err = allocate(stored, result); err == nil {
			work.buffers[loop.Out] = out.Buffer()
		}
		return err
	})
	if err != nil || stored == outKind {
		return err
	}
	_, err = j.Result(converted(out, outKind))
	return err
}

func zeros(j *core.Job, kind dtype.Kind, l layout.Layout) error {
	out, err := j.NewResult(kind, l)
	if err != nil || l.Size() == 0 {
		return err
	}
	return out.Fill(j.Name, dtype.Value{})
}

// productLayouts checks the factors' shapes, and returns the row-major layouts of
// their common batch and of their product.
func productLayouts(a, b *core.Tensor) (batch, result layout.Layout, err error) {
	if a.View().Layout.Rank() == 0 || b.View().Layout.Rank() == 0 {
		return batch, result, fmt.Errorf("%w: a factor needs at least one axis: use Mul to scale", fault.ErrShape)
	}
	left, right := matricesOf(a.View(), false), matricesOf(b.View(), true)
	if left.inner.Size() != right.inner.Size() {
		return batch, result, fmt.Errorf("%w: the inner sizes %d and %d differ", fault.ErrShape, left.inner.Size(), right.inner.Size())
	}
	batch, err = core.Broadcast(core.RowMajorLike(left.batch.Layout), right.batch.Layout)
	if err != nil {
		return batch, result, fmt.Errorf("the batches %s and %s: %w",
			core.FormatShape(left.batch.Layout.Shape()), core.FormatShape(right.batch.Layout.Shape()), err)
	}
	shape := batch.Shape()
	for _, side := range []layout.Layout{left.side, right.side} {
		if side.Rank() > 0 {
			shape = append(shape, side.Size())
		}
	}
	result, err = core.RowMajor(shape)
	return batch, result, err
}

// A task multiplies matrices.
type task struct {
	name    string
	product product
	// kind is that of the arithmetic: a float kind or int8. The factors are cast to it as they are
	// loaded, their products add up in its sumKind, and the sums are cast to the result's kind.
	kind dtype.Kind
	// kinds and buffers are those in memory, and are indexed as the product's strides are.
	kinds   [loop.MaxOperands]dtype.Kind
	buffers [loop.MaxOperands]*backend.Buffer
	// epilogue may be nil. It lists no inputs: so many operands after the factors are those.
	epilogue       *lower.Epilogue
	epilogueInputs int
}

func (t *task) Task() backend.Task {
	return backend.Task{In: t.buffers[loop.In:][:2+t.epilogueInputs], Out: t.buffers[loop.Out:][:1]}
}

// multiply packs the factors that BLAS cannot read, or with packBoth both of them. It allocates the
// result unless an epilogue takes its place.
func (t *task) multiply(j *core.Job, factors [2]*core.Tensor, batch layout.Layout, packBoth bool, allocate func() error) (err error) {
	var sides [2]matrices
	for i, factor := range factors {
		sides[i] = matricesOf(factor.View(), i == 1)
		if packBoth || factor.Kind() != t.kind && usesBLAS(j, t.kind) || !sides[i].regular() {
			factor, err = j.Temporary(converted(distinctMatrices(factor), t.kind))
			if err != nil {
				return err
			}
			defer factor.Release() // before the result is rounded, which takes memory too
			factors[i], sides[i] = factor, matricesOf(factor.View(), i == 1)
		}
		t.kinds[loop.In+i], t.buffers[loop.In+i] = factor.Kind(), factor.Buffer()
	}
	var fits bool
	t.product, fits = newProduct(sides[0], sides[1], batch)
	if !fits {
		return t.multiply(j, factors, batch, true, allocate) // row-major batches always fit
	}
	castFirst, err := t.absorb(j)
	if castFirst >= 0 {
		if factors[castFirst], err = j.ReadyAt(castFirst); err == nil {
			return t.multiply(j, factors, batch, false, allocate)
		}
	}
	if err == nil && t.epilogue == nil {
		err = allocate()
	}
	if err != nil {
		return err
	}
	return prim.Run(j.Device, t)
}

// distinctMatrices undoes the broadcasts of a batch, so that a copy has no repeats.
func distinctMatrices(t *core.Tensor) *core.Tensor {
	l := t.View().Layout
	ranges := make([]core.Range, max(l.Rank()-2, 0))
	for i := range ranges {
		if l.Mode(i).Cosize() == 1 {
			ranges[i] = core.Range{Stop: 1, HasStop: true}
		}
	}
	return t.Slice(ranges)
}

// converted returns a row-major copy of the given kind.
func converted(t *core.Tensor, kind dtype.Kind) *core.Tensor {
	if t.Kind() == kind {
		return t.Clone()
	}
	return core.Apply(core.Formula{Name: "Cast", Op: op.Cast, Kind: kind}, t)
}
