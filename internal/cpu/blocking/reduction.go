package blocking

import (
	"slices"

	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
)

const (
	// MaxStates is the most running results that a reduction works on at a time.
	MaxStates = MaxElements
	// Streams is how many rows the CPU's loops read at a time.
	Streams = 4

	// partSteps bounds drift: a running result takes this many steps, or one block of
	// them if that is more.
	partSteps = 512
	// wantedItems is how many items of work a reduction aims for, if they can be large enough.
	wantedItems = 16
	// A block that is read in place has this many elements. Memory is quickest in long runs.
	leastRun, longestRun = 1 << 16, 1 << 19
	// A block across the rows goes over a whole row of states, so it may be larger.
	longestAcross = 2 * longestRun
	// Rows of under thinBytes are taken several at a time, as rows of about wideBytes.
	thinBytes, wideBytes = 256, 1024
	// smallPlane is the fewest elements that are worth a call of a loop.
	smallPlane = 64
)

// Values describes what a reduction reduces.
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

// Schedule is a fold cut up for the CPU. The cuts depend on the layouts alone, so the result
// is the same on any number of cores.
type Schedule struct {
	Kept, Reduced Blocks
	// Along reports that the loops run along Reduced. Otherwise they run along Kept.
	Along bool
	// InPlace reports that the loops read the operand's own memory.
	InPlace bool
	// Crossing has a bit for each input that is staged in tiles. Without either, a block of Kept by
	// a block of Reduced is at most MaxElements.
	Crossing uint
	// Lanes is how many running results each result has, to take several steps at a time.
	Lanes int
	// The blocks of Reduced make Parts parts of PartBlocks each, which are reduced apart.
	Parts, PartBlocks int
}

// CutFold cuts up a fold. If it has positions, the steps of Reduced count them up by one.
func CutFold(f loop.Fold, v Values) Schedule {
	positions := f.Reduced.Axes[0].Strides[loop.Position] != 0
	if positions {
		f.Reduced.Axes = slices.Clone(f.Reduced.Axes)
		f.Reduced.Follow(loop.Position)
	}
	s := Schedule{Along: f.Along && f.Reduced.Size() >= v.Vector, Lanes: 1}
	run, steps := max(f.Kept.Size()*f.Reduced.Size()/wantedItems, leastRun), partSteps
	if v.Stored && s.Along {
		s.InPlace = s.cutAlong(&f, v, min(run, longestRun))
	} else if v.Stored {
		steps = min(max(f.Reduced.Size()*ints.CeilDiv(f.Kept.Size(), MaxStates)/wantedItems, partSteps/4), partSteps)
		s.InPlace = s.cutAcross(&f, v, min(run, longestAcross), steps)
	}
	if !s.InPlace && !s.cutTiles(&f, v, positions) {
		s.cutPacked(&f, v, positions)
	}
	steps *= s.Lanes
	if s.Along && s.Lanes > 1 {
		steps = leastRun
	}
	s.PartBlocks = max(steps/s.Reduced.Elements, 1)
	s.Parts = ints.CeilDiv(s.Reduced.Count, s.PartBlocks)
	return s
}

// cutAlong makes blocks whose rows are different results, or else rows of one result.
func (s *Schedule) cutAlong(f *loop.Fold, v Values, run int) bool {
	row, results := &f.Reduced.Axes[0], &f.Kept.Axes[0]
	if row.Strides[loop.In] != 1 || row.Size < v.Vector {
		return false
	}
	rows := &loop.Axis{Size: 1}
	if len(f.Reduced.Axes) > 1 {
		rows = &f.Reduced.Axes[1]
	}
	resultsAreNearer := rows.Size == 1 || ints.Abs(results.Strides[loop.In]) <= ints.Abs(rows.Strides[loop.In])
	if most := run / row.Size &^ (Streams - 1); most > 0 && results.Size >= Streams && resultsAreNearer {
		s.Kept, s.Reduced = Runs(&f.Kept, min(most, MaxStates)), Runs(&f.Reduced, row.Size)
		return true
	}
	if f.Kept.Size() > 1 && row.Size*rows.Size < MaxElements/4 || rows.Size > 1 && row.Size*rows.Size < smallPlane {
		return false
	}
	s.Kept, s.Reduced = Runs(&f.Kept, 1), Runs(&f.Reduced, run)
	s.Lanes = LanesAlong(s.Reduced.Elements)
	if s.Lanes > 1 {
		s.Lanes = max(min(rows.Size, ints.CeilDiv(run, row.Size), MaxStates/4), s.Lanes)
	}
	return true
}

// cutAcross makes blocks that have a row of results for each of up to so many steps.
func (s *Schedule) cutAcross(f *loop.Fold, v Values, run, steps int) bool {
	row, rows := &f.Kept.Axes[0], &f.Reduced.Axes[0]
	if row.Strides[loop.In] != 1 {
		return false
	}
	if rows.Strides[loop.In] == row.Size && row.Size*rows.Size >= MaxElements/4 {
		s.Lanes = LanesAcross(row.Size, rows.Size, v.Size)
	}
	if s.Lanes == 1 && (row.Size < v.Vector || row.Size*rows.Size < smallPlane) {
		return false
	}
	s.Reduced = Runs(&f.Reduced, min(run/min(row.Size, MaxStates), steps*s.Lanes))
	results := row.Size
	if s.Lanes == 1 {
		results = min(run/s.Reduced.Elements, MaxStates)
	}
	s.Kept = Runs(&f.Kept, results)
	return true
}

// LanesAlong returns the lanes for one result with so many steps in a block.
func LanesAlong(steps int) int {
	if steps < Streams*smallPlane {
		return 1
	}
	return Streams
}

// LanesAcross returns the lanes for a packed block with a row of results for each step.
func LanesAcross(results, steps, size int) int {
	if results*size >= thinBytes {
		return 1
	}
	return max(min(wideBytes/(results*size), steps/(2*Streams)), 1)
}

// cutTiles makes large blocks if inputs disagree on the fastest axis.
func (s *Schedule) cutTiles(f *loop.Fold, v Values, positions bool) bool {
	nest, whole := f.Reduced, f.Kept.Size() == 1 && !positions
	if v.Inputs < 2 {
		return false
	}
	inner, outer := &f.Kept, &f.Reduced
	if s.Along {
		inner, outer = outer, inner
	}
	if !whole {
		nest.Axes = []loop.Axis{inner.Axes[0], outer.Axes[0]}
		if min(nest.Axes[0].Size, nest.Axes[1].Size) < tileSide {
			return false
		}
	}
	tiles, ok := StagedTiles(&nest, v.Inputs, v.Widest)
	if !ok {
		return false
	}
	s.Crossing = tiles.Staged
	if whole {
		s.Kept, s.Reduced, s.Lanes = Runs(&f.Kept, 1), tiles, Streams
		return true
	}
	s.Kept, s.Reduced = Runs(inner, tiles.Width), Runs(outer, tiles.Elements/tiles.Width)
	if s.Along {
		s.Kept, s.Reduced = s.Reduced, s.Kept
	}
	return true
}

// cutPacked makes blocks for values that are computed or packed first.
func (s *Schedule) cutPacked(f *loop.Fold, v Values, positions bool) {
	inner, outer, width := f.Kept.Axes[0], f.Reduced.Axes[0], MaxElements/v.Depth
	if s.Along {
		inner, outer, width = outer, inner, 1
	}
	if _, crosswise := (loop.Nest{Axes: []loop.Axis{inner, outer}}).Crosswise(); crosswise {
		width = tileSide
	}
	width = min(width, f.Kept.Axes[0].Size)
	if width == 1 && !positions {
		s.Reduced = Cut(f.Reduced)
	} else {
		s.Reduced = Runs(&f.Reduced, MaxElements/width)
	}
	s.Kept = Runs(&f.Kept, MaxElements/s.Reduced.Elements)
	if !s.Along {
		s.Lanes = LanesAcross(s.Kept.Elements, s.Reduced.Elements, v.Size)
	} else if s.Kept.Elements == 1 {
		s.Lanes = LanesAlong(s.Reduced.Elements)
	}
}

// Join returns the loops over a block of Kept by a block of Reduced, with the latter
// inside if the reduction is Along. It keeps their axes in room.
func (s *Schedule) Join(kept, reduced *loop.Nest, room []loop.Axis) loop.Nest {
	inner, outer := kept, reduced
	if s.Along {
		inner, outer = outer, inner
	}
	block := loop.Nest{Axes: append(append(room[:0], inner.Axes...), outer.Axes...)}
	for i := range block.Origins {
		block.Origins[i] = kept.Origins[i] + reduced.Origins[i]
	}
	return block
}
