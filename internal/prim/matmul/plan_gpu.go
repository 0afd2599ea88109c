package matmul

import (
	"math"
	"slices"

	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/cuda/traffic"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/kernels"
)

const (
	// maxGemms is the most matrices in a call. Some versions of cuBLAS fail past 65535,
	// and a round number keeps the next call aligned.
	maxGemms = 63 << 10
	// minCallWork is the multiplications that our kernels do in the time of a call.
	minCallWork = 1 << 24
)

// blasCalls divides a product into calls of cuBLAS.
type blasCalls struct {
	// strided is the batch axis that one call covers, up to most steps at a time, and outer is the
	// other axes.
	strided loop.Axis
	most    int
	outer   loop.Nest
}

// calls divides the product into calls of cuBLAS. It reports false if cuBLAS's 32-bit sizes cannot
// describe the product, or if it would take many small calls in place of one launch.
func (p *product) calls() (blasCalls, bool) {
	c, longest := blasCalls{strided: loop.Axis{Size: 1}, outer: p.batch}, -1
	for i, axis := range p.batch.Axes {
		if axis.Size > c.strided.Size && slices.Min(axis.Strides[:]) >= 0 {
			c.strided, longest = axis, i
		}
	}
	if longest >= 0 {
		c.outer.Axes = slices.Concat(p.batch.Axes[:longest], p.batch.Axes[longest+1:])
	}
	c.most = min(c.strided.Size, maxGemms)
	g := p.shape()
	// Near the limit, cuBLAS could overflow as it rounds a size up to its tiles.
	fits := max(g.M, g.N, g.K, g.LDA, g.LDB, g.LDC) <= kernels.MaxReach
	return c, fits && (c.most == p.batch.Size() || c.most*g.M*g.N >= minCallWork/g.K)
}

// eachPiece calls visit with p cut down to each of the pieces whose results a kernel can count.
// Each piece is dense, as p is.
func (p *product) eachPiece(visit func()) {
	if p.results() <= kernels.MaxReach {
		visit()
		return
	}
	outermost := &p.columns
	if p.rows.Size > 1 {
		outermost = &p.rows
	}
	for i := range p.batch.Axes {
		if p.batch.Axes[i].Size > 1 {
			outermost = &p.batch.Axes[i]
		}
	}
	p.halve(outermost, func() { p.eachPiece(visit) })
}

const (
	// residentThreads is the most that a multiprocessor holds.
	residentThreads = 2048
	// A part gives each thread at least minPartTerms, which pays for another pass, and
	// at most maxPartTerms, which bounds drift. Both are multiples of any panel's depth.
	minPartTerms, maxPartTerms = 64, 1 << 20
)

// A productLaunch is one launch of a product, with the model of its traffic.
type productLaunch struct {
	launch.Plan
	descriptor *kernels.Product
	model      traffic.Model[kernels.Product]
}

// planProduct plans the launch for a piece of a product that is not thin. With more than one part, which is split-K,
// it leaves partial results for planPartials. The caller gives it the array to write.
func planProduct(g launch.GPU, p *product, left, right launch.Array) productLaunch {
	d := p.describe(left, right)
	if fillsPanels(p, left.Kind) {
		return planPanels(g, p, d, left.Kind)
	}
	return planAlong(g, p, d, left.Kind.String(), launch.Grain{Inputs: 2, Kind: left.Kind}, math.MaxInt)
}

// planPartials plans the launch that adds up the partial results that first left, for a
// result of a kind. The caller gives it the array to write.
func planPartials(g launch.GPU, first *kernels.Product, kind dtype.Kind) productLaunch {
	p := product{rows: loop.Axis{Size: 1}, left: loop.In, right: loop.In + 1}
	p.columns.Size, p.inner.Size = int(first.Results), int(first.Parts.Value)
	p.columns.Strides[p.right], p.inner.Strides[p.right] = 1, p.columns.Size
	d := p.describe(launch.Array{}, launch.Array{Kind: sumKind(kind), Address: first.Out})
	return planAlong(g, &p, d, "partials_"+kind.String(), launch.Grain{Inputs: 1, Kind: sumKind(kind)}, 1)
}

// writeTo sets where the launch's results go.
func (l *productLaunch) writeTo(kind dtype.Kind, address uint64) {
	l.Grain.OutKind, l.descriptor.Out, l.descriptor.Rounded = kind, address, uint32(ints.OneIf(kind != sumKind(kind)))
}

func (p *product) describe(left, right launch.Array) *kernels.Product {
	d := &kernels.Product{
		Left: p.factor(p.left, p.rows, left), Right: p.factor(p.right, p.columns, right),
		Terms: uint64(p.inner.Size), Results: uint32(p.results()), Rank: uint32(len(p.batch.Axes)),
		Rows: uint32(p.rows.Size), Columns: uint32(p.columns.Size),
		Down: kernels.NewDivisor(p.rows.Size), Across: kernels.NewDivisor(p.columns.Size),
	}
	for i, axis := range p.batch.Axes {
		d.Batch[i] = kernels.NewDivisor(axis.Size)
	}
	return d
}

func (p *product) factor(operand int, side loop.Axis, array launch.Array) kernels.Factor {
	f := kernels.Factor{Address: array.At(p.batch.Origins[operand]), Side: int64(side.Strides[operand]), Inner: int64(p.inner.Strides[operand])}
	for i, axis := range p.batch.Axes {
		f.Batch[i] = int64(axis.Strides[operand])
	}
	return f
}

// planAlong gives each result as many workers, and up to mostParts parts, as fill the card.
func planAlong(g launch.GPU, p *product, d *kernels.Product, variant string, grain launch.Grain, mostParts int) productLaunch {
	results := p.results()
	share := ints.CeilDiv(g.Multiprocessors*residentThreads, results)
	useful := ints.CeilPowerOfTwo(ints.CeilDiv(p.inner.Size, kernels.WorkerTerms))
	adjacent := p.inner.Size >= launch.WarpThreads &&
		p.linesRead(p.inner) < p.linesRead(slices.Concat([]loop.Axis{p.columns, p.rows}, p.batch.Axes, []loop.Axis{p.inner})...)
	workers := min(ints.CeilPowerOfTwo(share), useful, kernels.Threads/ints.CeilPowerOfTwo(min(results, launch.WarpThreads)))
	block := [2]int{kernels.Threads / workers, workers}
	if adjacent {
		workers = min(ints.CeilPowerOfTwo(max(share, launch.WarpThreads)), useful, kernels.Threads)
		block, d.Adjacent = [2]int{workers, kernels.Threads / workers}, 1
	}
	d.Workers = uint32(workers)
	return productLaunch{launch.Plan{
		Kernel: kernels.Kernel{Family: kernels.MatMul, Traversal: kernels.Along, Variant: variant},
		Grid:   ints.CeilDiv(results, kernels.Threads/workers) * divideTerms(d, min(share/workers, mostParts), workers, minPartTerms),
		Block:  block,
		Grain:  grain,
	}, d, followAlong}
}

// linesRead estimates the cache lines that a warp reads for one term each, if its
// threads are spread over the given axes.
func (p *product) linesRead(axes ...loop.Axis) int {
	threads, left, right := launch.WarpThreads, 1, 1
	for _, axis := range axes {
		steps := min(axis.Size, threads)
		left *= min(steps, 1+(steps-1)*ints.Abs(axis.Strides[p.left])/launch.WarpThreads)
		right *= min(steps, 1+(steps-1)*ints.Abs(axis.Strides[p.right])/launch.WarpThreads)
		threads = ints.CeilDiv(threads, steps)
	}
	return left + right
}

// divideTerms comes as near to the wanted number of parts as it may, and returns that. Each
// worker's terms of a part are a multiple of unit.
func divideTerms(d *kernels.Product, wanted, workers, unit int) int {
	each := min(ints.RoundUp(ints.CeilDiv(int(d.Terms), max(wanted, 1)), unit*workers), maxPartTerms*workers)
	parts := ints.CeilDiv(int(d.Terms), each)
	d.PartTerms, d.Parts = uint32(each), kernels.NewDivisor(parts)
	return parts
}
