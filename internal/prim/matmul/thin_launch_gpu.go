package matmul

import (
	"github.com/layouttensor/layouttensor/internal/cuda"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/kernels"
)

// thin returns the task as a thin product, and whether it is one if it goes without tensor cores.
func (t *task) thin() (thinProduct, bool) {
	p := &t.product
	thin := newThinProduct(p, productArray(t, p.left), productArray(t, p.right))
	return thin, thin.suits() || thin.few.Kind != thin.matrix.Kind
}

// multiplyThin queues a piece of a thin product.
func multiplyThin(q *cuda.Queue, t *task) error {
	thin, _ := t.thin()
	l := thin.plan(q.GPU)
	if thin.kernelShape().whole {
		l.Preloaded = t.buffers[thin.right]
	}
	if parts := int(l.Descriptor.Product.Parts.Value); parts > int(l.Descriptor.Cluster) {
		partials, err := q.Scratch(l.Ending.Sum, parts*thin.results())
		if err != nil {
			return err
		}
		defer q.FreeScratch(partials)
		l.Descriptor.Out.Address = partials.Address
		if err := q.RunThin(t.name, &l); err != nil {
			return err
		}
		l = thin.planPartials(launch.Array{Kind: l.Ending.Sum, Address: partials.Address}, parts)
	}
	thin.end(&l, t)
	return q.RunThin(t.name, &l)
}

// newLaunch returns a launch that stores its sums as they are, in the order part, batch, row, column.
func (t *thinProduct) newLaunch(d *kernels.Product, plan launch.Plan) cuda.ThinLaunch {
	l, sum := cuda.ThinLaunch{Plan: plan}, sumKind(t.few.Kind)
	l.Descriptor.Product, l.Ending.Sum, l.Ending.Out, l.Grain.OutKind = *d, sum, sum, sum
	l.Descriptor.Cluster = 1
	if d.Rank == 0 {
		l.Descriptor.Product.Batch[0] = kernels.NewDivisor(1)
	}
	out := &l.Descriptor.Out
	out.Column = int64(sum.Size())
	out.Row = out.Column * int64(d.Columns)
	out.Batch[0] = out.Row * int64(d.Rows)
	out.Batch[1] = out.Batch[0] * int64(d.Batch[0].Value)
	return l
}

// planPartials plans the launch that adds up the parts of split sums.
func (t *thinProduct) planPartials(partials launch.Array, parts int) cuda.ThinLaunch {
	workers := min(ints.CeilPowerOfTwo(ints.CeilDiv(parts, kernels.WorkerTerms)), launch.WarpThreads)
	owners := kernels.Threads / workers
	across := ints.CeilDiv(t.columns.Size, owners)
	d := t.describe(launch.Array{}, launch.Array{})
	d.Left, d.Right = kernels.Factor{}, kernels.Factor{Address: partials.Address, Side: 1, Inner: int64(d.Results)}
	d.Terms, d.PartTerms, d.Parts = uint64(parts), uint32(parts), kernels.NewDivisor(1)
	d.Across, d.Workers = kernels.NewDivisor(across), uint32(workers)
	l := t.newLaunch(d, launch.Plan{
		Kernel: kernels.Kernel{Family: kernels.FusedMatVec, Traversal: kernels.Across, Variant: "partials_" + partials.Kind.String()},
		Grid:   t.batch.Size() * t.rows.Size * across,
		Block:  [2]int{owners, workers},
		Shared: kernels.Threads * partials.Kind.Size(),
		Grain:  launch.Grain{Inputs: 1, Kind: partials.Kind},
	})
	l.Model = followPartials
	return l
}

// end makes a launch store the task's result, through its epilogue if it has one.
func (t *thinProduct) end(l *cuda.ThinLaunch, work *task) {
	l.Ending.Out, l.Grain.OutKind = work.kinds[loop.Out], work.kinds[loop.Out]
	l.Descriptor.Out = t.beside(productArray(work, loop.Out), loop.Out)
	if work.epilogue == nil {
		return
	}
	l.Epilogue, l.Model = work.epilogue, nil
	l.Ending.Inputs, l.Ending.Words = uint8(work.epilogueInputs), uint8(copy(l.Descriptor.Constants[:], work.epilogue.Words))
	for i := range work.epilogueInputs {
		l.Ending.In[i], l.Descriptor.In[i] = work.kinds[epilogueIn+i], t.beside(productArray(work, epilogueIn+i), epilogueIn+i)
	}
}

func (t *thinProduct) beside(array launch.Array, operand int) kernels.Beside {
	bytes := func(axis *loop.Axis) int64 { return int64(axis.Strides[operand] * array.Kind.Size()) }
	b := kernels.Beside{Address: array.At(t.batch.Origins[operand]), Row: bytes(&t.rows), Column: bytes(&t.columns)}
	for i := range min(len(t.batch.Axes), len(b.Batch)) {
		b.Batch[i] = bytes(&t.batch.Axes[i])
	}
	return b
}
