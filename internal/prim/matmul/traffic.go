package matmul

import (
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/cuda/traffic"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/scalar"
	"github.com/layouttensor/layouttensor/kernels"
)

// The axes of a product. Those of the batch follow.
const (
	columnAxis = iota
	rowAxis
	termAxis
)

// newProductModel adds a product's operands to a report. The right factor is of the grain's kind.
func newProductModel(r *traffic.Report, d *kernels.Product, leftKind dtype.Kind) *productModel {
	p := &productModel{report: r, d: d, Plan: r.Launch}
	r.Axes = append([]int{int(d.Columns), int(d.Rows), int(d.Terms)}, traffic.AxisSizes(d.Batch[:d.Rank])...)
	factor := func(name string, f *kernels.Factor, side int, kind dtype.Kind) *traffic.Operand {
		strides := make([]int, len(r.Axes))
		strides[side], strides[termAxis] = int(f.Side), int(f.Inner)
		for axis, stride := range f.Batch[:d.Rank] {
			strides[termAxis+1+axis] = int(stride)
		}
		return r.AddOperand(name, f.Address, kind.Size(), strides...)
	}
	if p.Grain.Inputs == 1 {
		p.right = factor("input 1", &d.Right, columnAxis, p.Grain.Kind)
	} else {
		p.left, p.right = factor("input 1", &d.Left, rowAxis, leftKind), factor("input 2", &d.Right, columnAxis, p.Grain.Kind)
	}
	strides, next := make([]int, len(r.Axes)), 1
	for axis, size := range r.Axes {
		if axis != termAxis {
			strides[axis], next = next, next*size
		}
	}
	name := "result"
	if d.Parts.Value > 1 {
		name = "partial results"
	}
	p.out = r.AddOperand(name, d.Out, p.Grain.OutKind.Size(), strides...).AsOutput()
	p.out.Bytes *= int(d.Parts.Value)
	return p
}

// A productModel is the twin of kernels/product.cuh.
type productModel struct {
	launch.Plan
	report           *traffic.Report
	d                *kernels.Product
	left, right, out *traffic.Operand
}

// A place is a cell of one matrix, and a part of its terms.
type place struct {
	down, across, matrix, terms int
	// The offsets of the first term in row 0 of the left factor and column 0 of the right.
	left, right int
}

func (p *productModel) placeOf(index, part int) (at place) {
	d, first := p.d, part*int(p.d.PartTerms)
	at.across = traffic.Peel(&index, d.Across)
	at.down = traffic.Peel(&index, d.Down)
	at.matrix, at.terms = index, min(int(d.PartTerms), int(d.Terms)-first)
	at.left, at.right = first*int(d.Left.Inner), first*int(d.Right.Inner)
	for axis, size := range d.Batch[:d.Rank] {
		step := traffic.Peel(&index, size)
		at.left, at.right = at.left+step*int(d.Left.Batch[axis]), at.right+step*int(d.Right.Batch[axis])
	}
	return at
}

// follow is the twin of kernels/product_tiles.cuh.
func (s tileShape) follow(r *traffic.Report, d *kernels.Product, _ scalar.Program) {
	p := newProductModel(r, d, r.Launch.Grain.Kind)
	lanes, down, across := p.Grain.Lanes, s.rows/s.eachRows, s.columns/s.eachColumns
	r.Follow(func(t traffic.Thread) {
		part := traffic.Peel(&t.Block, d.Parts)
		at := p.placeOf(t.Block, part)
		p.feed(t, s, p.left, &d.Left, at.left, at.terms, traffic.Run{First: at.down * s.rows, Lanes: s.rows, Length: int(d.Rows)})
		p.feed(t, s, p.right, &d.Right, at.right, at.terms, traffic.Run{First: at.across * s.columns, Lanes: s.columns, Length: int(d.Columns)})
		y, x := t.X/(4*across)*4+t.X/16%2*2+t.X%2, t.X/32%(across/8)*8+t.X/2%8
		for i := range s.eachRows {
			row := at.down*s.rows + (i/lanes*down+y)*lanes + i%lanes
			for group := range s.eachColumns / lanes {
				run := traffic.Run{First: at.across*s.columns + (group*across+x)*lanes, Lanes: lanes, Length: int(d.Columns)}
				p.out.Store(part*int(d.Results)+(at.matrix*int(d.Rows)+row)*int(d.Columns), 1, run.When(row < int(d.Rows)))
			}
		}
	})
}

// feed brings a thread's vector of each slab of a tile's rows or columns.
func (p *productModel) feed(t traffic.Thread, s tileShape, o *traffic.Operand, f *kernels.Factor, origin, terms int, lines traffic.Run) {
	lanes, slabSide := p.Grain.Lanes, min(lines.Lanes, s.threads()/2)
	slabDepth := s.threads() * lanes / slabSide
	line, term, pitch := t.X%(slabSide/lanes)*lanes, t.X/(slabSide/lanes), int(f.Inner)
	if f.Inner == 1 {
		line, term, pitch = t.X/(slabDepth/lanes), t.X%(slabDepth/lanes)*lanes, int(f.Side)
	}
	aligned := o.Skew(origin, lanes) == 0 && pitch%lanes == 0
	for trip := range p.report.Trips(terms, slabDepth) {
		term := trip*slabDepth + term
		wide := aligned && trip*slabDepth < terms/s.depth*s.depth
		for line := lines.First + line; line < lines.First+lines.Lanes; line += slabSide {
			read := line * ints.OneIf(line < lines.Length)
			row, stride, run := origin+term*int(f.Inner), int(f.Side), traffic.Run{First: read, Lanes: lanes, Length: lines.Length}.When(term < terms)
			if f.Inner == 1 {
				row, stride, run = origin+read*int(f.Side), 1, traffic.Run{First: term, Lanes: lanes, Length: terms}
			}
			o.Access(wide, row+run.First*stride, lanes)
			o.AccessLanes(row, stride, run.When(!wide))
		}
	}
}

// followAlong is the twin of along in kernels/matmul.cu.
func followAlong(r *traffic.Report, d *kernels.Product, _ scalar.Program) {
	r.Follow(newProductModel(r, d, r.Launch.Grain.Kind).along)
}

func (p *productModel) along(t traffic.Thread) {
	d := p.d
	part := traffic.Peel(&t.Block, d.Parts)
	worker, result := t.Y, t.Block*p.Block[0]+t.X
	if d.Adjacent != 0 {
		worker, result = t.X, t.Block*p.Block[1]+t.Y
	}
	at, exists := p.placeOf(result, part), result < int(d.Results)
	for trip := range p.report.Trips(at.terms, int(d.Workers)) {
		term := trip*int(d.Workers) + worker
		if p.left != nil {
			p.left.Access(exists && term < at.terms, at.left+at.down*int(d.Left.Side)+term*int(d.Left.Inner), 1)
		}
		p.right.Access(exists && term < at.terms, at.right+at.across*int(d.Right.Side)+term*int(d.Right.Inner), 1)
	}
	p.out.Access(exists && worker == 0, part*int(d.Results)+result, 1)
}
