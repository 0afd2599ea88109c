package matmul

import (
	"github.com/layouttensor/layouttensor/internal/cuda/traffic"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/scalar"
	"github.com/layouttensor/layouttensor/kernels"
)

func newThinModel(r *traffic.Report, launch *kernels.ThinProduct, rowKind dtype.Kind) *productModel {
	d, size := launch.Product, r.Launch.Grain.OutKind.Size()
	d.Out, d.Parts.Value = launch.Out.Address, d.Parts.Value/launch.Cluster
	p := newProductModel(r, &d, rowKind)
	p.out.Strides[rowAxis], p.out.Strides[columnAxis] = int(launch.Out.Row)/size, int(launch.Out.Column)/size
	return p
}

// followPartials is the twin of addParts in kernels/product_thin.cuh.
func followPartials(r *traffic.Report, launch *kernels.ThinProduct, _ scalar.Program) {
	p, d := newThinModel(r, launch, r.Launch.Grain.Kind), &launch.Product
	p.right.Bytes = int(d.Terms) * int(d.Results) * p.Grain.Kind.Size()
	r.Follow(func(t traffic.Thread) {
		at := p.placeOf(t.Block, 0)
		column := at.across*p.Block[0] + t.X
		for trip := range r.Trips(at.terms, int(d.Workers)) {
			part := trip*int(d.Workers) + t.Y
			p.right.Access(part < at.terms && column < int(d.Columns), part*int(d.Results)+(at.matrix*int(d.Rows)+at.down)*int(d.Columns)+column, 1)
		}
		thinShape{rows: 1}.store(p, at, 0, t.Y*p.Block[0]+t.X, p.Block[0])
	})
}

// follow is the twin of thin in that file.
func (s thinShape) follow(r *traffic.Report, launch *kernels.ThinProduct, _ scalar.Program) {
	p, d := newThinModel(r, launch, s.rowKind), &launch.Product
	terms, columns := s.patch()
	r.Follow(func(t traffic.Thread) {
		part := traffic.Peel(&t.Block, d.Parts)
		at := p.placeOf(t.Block, part)
		worker, owner, owners := t.Y, t.X, p.Block[0]
		if s.alongTerms {
			worker, owner, owners = t.X, t.Y, p.Block[1]
		}
		column := (at.across*owners + owner) * columns
		for trip := range r.Trips(at.terms, int(d.Workers)*terms) {
			term := (trip*int(d.Workers) + worker) * terms
			s.loadMatrix(p, at, term, column)
			s.loadRows(p, at, traffic.Run{First: term, Lanes: terms, Length: at.terms}, term < at.terms && column < int(d.Columns))
		}
		if part == 0 || launch.Cluster == 1 {
			s.store(p, at, part, t.Y*p.Block[0]+t.X, owners*columns)
		}
	})
}

func (s thinShape) loadMatrix(p *productModel, at place, term, column int) {
	line, lines, pitch, run := term, at.terms, int(p.d.Right.Inner), traffic.Run{First: column, Lanes: s.lanes, Length: int(p.d.Columns)}
	if s.alongTerms {
		line, lines, pitch, run = column, int(p.d.Columns), int(p.d.Right.Side), traffic.Run{First: term, Lanes: s.lanes, Length: at.terms}
	}
	for i := range s.lines {
		p.right.Load(at.right+(line+i)*pitch, 1, run.When(line+i < lines && run.First < run.Length))
	}
}

func (s thinShape) loadRows(p *productModel, at place, run traffic.Run, active bool) {
	f, lanes := &p.d.Left, min(run.Lanes, kernels.VectorBytes/s.rowKind.Size())
	first := at.left + at.down*s.rows*int(f.Side)
	wide := f.Inner == 1 && p.left.Skew(first, lanes) == 0 && int(f.Side)%lanes == 0 && run.Covers()
	for i := range s.rows {
		row := first + min(i, int(p.d.Rows)-1-at.down*s.rows)*int(f.Side)
		p.left.Access(active && wide, row+run.First, run.Lanes)
		p.left.AccessLanes(row, int(f.Inner), run.When(active && !wide))
	}
}

// store writes a thread's share of a block's results, which are width columns of each row.
func (s thinShape) store(p *productModel, at place, part, thread, width int) {
	rows, columns := int(p.d.Rows), int(p.d.Columns)
	for first := 0; first < s.rows*width; first += p.Block[0] * p.Block[1] {
		i := first + thread
		row, column := at.down*s.rows+i/width, at.across*width+i%width
		offset := at.matrix*rows*columns + row*p.out.Strides[rowAxis] + column*p.out.Strides[columnAxis]
		p.out.Access(i < s.rows*width && row < rows && column < columns, part*int(p.d.Results)+offset, 1)
	}
}
