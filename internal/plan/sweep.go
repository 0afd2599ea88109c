package plan

import "slices"

const (
	// SweepStates is the most running results that a sweep works on at a time.
	SweepStates = BlockElements
	// SweepStreams is how many rows the CPU's loops read at a time.
	SweepStreams = 4

	// partSteps bounds drift: a running result takes this many steps, or one block of
	// them if that is more.
	partSteps = 512
	// sweepItems is how many items of work a sweep aims for, if they can be large enough.
	sweepItems = 16
	// A block that is read in place has this many elements. Memory is quickest in long runs.
	leastRun, longestRun = 1 << 16, 1 << 19
	// Rows of under thinBytes are taken several at a time, as rows of about wideBytes.
	thinBytes, wideBytes = 256, 1024
	// smallPlane is the fewest elements that are worth a call of a loop.
	smallPlane = 64
)

// Values describes what a sweep reduces.
type Values struct {
	// Size is the bytes of one, and Vector the fewest adjacent ones that the loops want.
	Size, Vector int
	// Depth is the fewest steps that the loops want at a time for each result.
	Depth int
	// Stored reports that they are the elements of the operand In.
	Stored bool
	// Otherwise they come from so many inputs, by way of elements of up to Widest bytes.
	Inputs, Widest int
}

// Sweep is a fold cut up for the CPU. The cuts depend on the layouts alone, so the result
// is the same on any number of cores.
type Sweep struct {
	Kept, Reduced Blocks
	// Along reports that the loops run along Reduced. Otherwise they run along Kept.
	Along bool
	// InPlace reports that the loops read the operand's own memory.
	InPlace bool
	// Crossing has a bit for each input that is staged in tiles. Without either, a block of
	// Kept by a block of Reduced is at most BlockElements.
	Crossing uint
	// Lanes is how many running results each result has, to take several steps at a time.
	Lanes int
	// The blocks of Reduced make Parts parts of PartBlocks each, which are reduced apart.
	Parts, PartBlocks int
}

// Sweep cuts up a fold. If it has positions, the steps of Reduced count them up by one.
func (f Fold) Sweep(v Values) Sweep {
	positions := f.Reduced.Axes[0].Strides[Position] != 0
	if positions {
		f.Reduced.Axes = slices.Clone(f.Reduced.Axes)
		f.Reduced.follow(Position)
	}
	s := Sweep{Along: f.Along && f.Reduced.Size() >= v.Vector, Lanes: 1}
	run, steps := min(max(f.Kept.Size()*f.Reduced.Size()/sweepItems, leastRun), longestRun), partSteps
	if v.Stored && s.Along {
		s.InPlace = s.cutAlong(&f, v, run)
	} else if v.Stored {
		steps = min(max(f.Reduced.Size()*CeilDiv(f.Kept.Size(), SweepStates)/sweepItems, partSteps/4), partSteps)
		s.InPlace = s.cutAcross(&f, v, run, steps)
	}
	if !s.InPlace && !s.cutTiles(&f, v, positions) {
		s.cutPacked(&f, v, positions)
	}
	if steps *= s.Lanes; s.Along && s.Lanes > 1 {
		steps = leastRun
	}
	s.PartBlocks = max(steps/s.Reduced.Elements, 1)
	s.Parts = CeilDiv(s.Reduced.Count, s.PartBlocks)
	return s
}

// cutAlong makes blocks whose rows are different results, or else rows of one result.
func (s *Sweep) cutAlong(f *Fold, v Values, run int) bool {
	row, results := &f.Reduced.Axes[0], &f.Kept.Axes[0]
	if row.Strides[In] != 1 || row.Size < v.Vector {
		return false
	}
	rows := &Axis{Size: 1}
	if len(f.Reduced.Axes) > 1 {
		rows = &f.Reduced.Axes[1]
	}
	resultsAreNearer := rows.Size == 1 || abs(results.Strides[In]) <= abs(rows.Strides[In])
	if most := run / row.Size &^ (SweepStreams - 1); most > 0 && results.Size >= SweepStreams && resultsAreNearer {
		s.Kept, s.Reduced = f.Kept.Runs(min(most, SweepStates)), f.Reduced.Runs(row.Size)
		return true
	}
	if f.Kept.Size() > 1 && row.Size*rows.Size < BlockElements/4 || rows.Size > 1 && row.Size*rows.Size < smallPlane {
		return false
	}
	s.Kept, s.Reduced = f.Kept.Runs(1), f.Reduced.Runs(run)
	if s.Lanes = LanesAlong(s.Reduced.Elements); s.Lanes > 1 {
		s.Lanes = max(min(rows.Size, CeilDiv(run, row.Size), SweepStates/4), s.Lanes)
	}
	return true
}

// cutAcross makes blocks that have a row of results for each of up to so many steps.
func (s *Sweep) cutAcross(f *Fold, v Values, run, steps int) bool {
	row, rows := &f.Kept.Axes[0], &f.Reduced.Axes[0]
	if row.Strides[In] != 1 {
		return false
	}
	if rows.Strides[In] == row.Size && row.Size*rows.Size >= BlockElements/4 {
		s.Lanes = LanesAcross(row.Size, rows.Size, v.Size)
	}
	if s.Lanes == 1 && (row.Size < v.Vector || row.Size*rows.Size < smallPlane) {
		return false
	}
	s.Reduced = f.Reduced.Runs(min(run/min(row.Size, SweepStates), steps*s.Lanes))
	results := row.Size
	if s.Lanes == 1 {
		results = min(run/s.Reduced.Elements, SweepStates)
	}
	s.Kept = f.Kept.Runs(results)
	return true
}

// LanesAlong returns the lanes for one result with so many steps in a block.
func LanesAlong(steps int) int {
	if steps < SweepStreams*smallPlane {
		return 1
	}
	return SweepStreams
}

// LanesAcross returns the lanes for a packed block with a row of results for each step.
func LanesAcross(results, steps, size int) int {
	if results*size >= thinBytes {
		return 1
	}
	return max(min(wideBytes/(results*size), steps/(2*SweepStreams)), 1)
}

// cutTiles makes large blocks if inputs disagree on the fastest axis.
func (s *Sweep) cutTiles(f *Fold, v Values, positions bool) bool {
	nest, whole := f.Reduced, f.Kept.Size() == 1 && !positions
	if v.Inputs < 2 {
		return false
	}
	inner, outer := &f.Kept, &f.Reduced
	if s.Along {
		inner, outer = outer, inner
	}
	if !whole {
		if nest.Axes = []Axis{inner.Axes[0], outer.Axes[0]}; min(nest.Axes[0].Size, nest.Axes[1].Size) < tileSide {
			return false
		}
	}
	tiles, ok := nest.StagedTiles(v.Inputs, v.Widest)
	if !ok {
		return false
	}
	s.Crossing = tiles.Staged
	if whole {
		s.Kept, s.Reduced, s.Lanes = f.Kept.Runs(1), tiles, SweepStreams
	} else if s.Kept, s.Reduced = inner.Runs(tiles.Width), outer.Runs(tiles.Elements/tiles.Width); s.Along {
		s.Kept, s.Reduced = s.Reduced, s.Kept
	}
	return true
}

// cutPacked makes blocks for values that are computed or gathered first.
func (s *Sweep) cutPacked(f *Fold, v Values, positions bool) {
	inner, outer, width := f.Kept.Axes[0], f.Reduced.Axes[0], BlockElements/v.Depth
	if s.Along {
		inner, outer, width = outer, inner, 1
	}
	if _, crosswise := (Nest{Axes: []Axis{inner, outer}}).Crosswise(); crosswise {
		width = tileSide
	}
	if width = min(width, f.Kept.Axes[0].Size); width == 1 && !positions {
		s.Reduced = f.Reduced.Blocks()
	} else {
		s.Reduced = f.Reduced.Runs(BlockElements / width)
	}
	s.Kept = f.Kept.Runs(BlockElements / s.Reduced.Elements)
	if !s.Along {
		s.Lanes = LanesAcross(s.Kept.Elements, s.Reduced.Elements, v.Size)
	} else if s.Kept.Elements == 1 {
		s.Lanes = LanesAlong(s.Reduced.Elements)
	}
}

// Join returns the loops over a block of Kept by a block of Reduced, with the latter
// inside if the sweep is Along. It keeps their axes in room.
func (s *Sweep) Join(kept, reduced *Nest, room []Axis) Nest {
	inner, outer := kept, reduced
	if s.Along {
		inner, outer = outer, inner
	}
	block := Nest{Axes: append(append(room[:0], inner.Axes...), outer.Axes...)}
	for i := range block.Origins {
		block.Origins[i] = kept.Origins[i] + reduced.Origins[i]
	}
	return block
}
