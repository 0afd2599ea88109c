package window

import (
	"math"

	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/kernels"
)

const (
	// A block keeps at most tileBytes in shared memory, and less on a card where blocksEach would not fit a
	// multiprocessor with their tableBytes. It writes at most tileResults.
	tileBytes, tableBytes, tileResults = 43 << 10, 4 << 10, 32 << 10
	// Tiles are halved until each multiprocessor has blocksEach.
	blocksEach = 4
	// maxPixelStride is the longest step between columns at which runs take whole pixels, gaps and all.
	maxPixelStride = 15
	// runPlanes is how many planes make a run. With a pitch of one more, a warp's stores to shared memory meet in no bank.
	runPlanes = 32

	cacheLineBytes = 128
)

// A runs says which way a block reads a row of the input.
type runs int

const (
	alongColumns runs = iota // a run for each plane
	alongPlanes              // a run for each column
	alongPixels              // one run
)

func (t *task) runs() runs {
	switch planes := t.planes; {
	case !t.planesAreInner():
		return alongColumns
	case t.column > 0 && t.column <= maxPixelStride && (planes.Size-1)*planes.Strides[loop.In] < t.column:
		return alongPixels
	}
	return alongPlanes
}

// A rowShape is how a tile's row lies in shared memory: lines of slots, with the pitches of a WindowTiles.
type rowShape struct{ lines, slots, line, plane, column int }

func (r rowShape) size() int { return r.lines * r.line }

// lanes returns the elements of a slot.
func (t *task) lanes() int { return min(kernels.VectorBytes/t.kind.Size(), 8) }

func (t *task) rowShape(of tile) rowShape {
	lanes, span := t.lanes(), t.across.maxSpan(of.columns)
	how := t.runs()
	if how == alongPlanes {
		slots := ints.CeilDiv(of.planes, lanes)
		return rowShape{span, slots, slots*lanes + 1, 1, slots*lanes + 1}
	}
	span = min(span+lanes-1, t.across.size) // for a start that is rounded down
	if how == alongPixels {
		slots := ints.CeilDiv(span*t.column, lanes)
		return rowShape{1, slots, slots * lanes, t.planes.Strides[loop.In], t.column}
	}
	slots := ints.CeilDiv(span, lanes)
	return rowShape{of.planes, slots, slots * lanes, slots * lanes, 1}
}

// cutForGPU returns the tiles for so many values of shared memory, or false if a window does not fit.
func (t *task) cutForGPU(gpu launch.GPU, room int) (tile, bool) {
	least := [...]int{alongColumns: 1, alongPlanes: min(t.planes.Size, runPlanes), alongPixels: t.planes.Size}[t.runs()]
	of := tile{least, 1, ints.EvenPart(t.across.length, kernels.Threads)}
	// A few rows at a time find in the cache the pixels that their windows share.
	for of.columns > 1 && t.rowShape(of).size() > room/min(t.down.length, 4) {
		of.columns = ints.CeilDiv(of.columns, 2)
	}
	size := t.rowShape(of).size()
	rows := min(room/size, tileResults/(of.planes*of.columns))
	if of.rows = ints.EvenPart(t.down.length, min(rows, kernels.MaxTileRows)); t.runs() != alongPixels {
		of.planes = least * ints.EvenPart(ints.CeilDiv(t.planes.Size, least), rows/of.rows)
	}
	for t.tiles(of) < blocksEach*gpu.Multiprocessors {
		row := t.rowShape(of)
		busy := max(row.lines*row.slots, of.planes*of.columns/kernels.Batch)*of.rows > kernels.Threads
		if !busy || of.planes == least && of.rows == 1 {
			break
		}
		if of.planes > least {
			of.planes = ints.RoundUp(of.planes/2, least)
		} else {
			of.rows = ints.CeilDiv(of.rows, 2)
		}
	}
	return of, size <= room
}

// rowGroups returns how many threads should share the rows of each of so many slots, for a block's fewest turns.
func rowGroups(slots, rows int) (best int) {
	// Starting on a slot costs about a third of a row.
	turns := func(groups int) int {
		return ints.CeilDiv(groups*slots, kernels.Threads) * (3*ints.CeilDiv(rows, groups) + 1)
	}
	best = 1
	for groups := 2; groups <= rows; groups++ {
		if turns(groups) < turns(best) {
			best = groups
		}
	}
	return best
}

// planTiles reports false if the kernel's shared memory, floats or indices do not suffice.
func (t *task) planTiles(gpu launch.GPU) (plan launch.Plan, d kernels.WindowTiles, ok bool) {
	const maxStride = 1 << 26
	if !t.isShort() || ints.Abs(t.column) > maxStride {
		return plan, d, false
	}
	of, fits := t.cutForGPU(gpu, min(tileBytes, gpu.SharedBytes/blocksEach-tableBytes)/t.valueSize())
	if !fits || t.tiles(of) > math.MaxInt32 {
		return plan, d, false
	}
	variant := "max_"
	if t.mean {
		variant = "mean_"
	}
	d = t.describeTiles(of)
	return launch.Plan{
		Kernel: kernels.Kernel{Family: kernels.Window, Traversal: kernels.Tiles, Variant: variant + launch.ByArithmetic(t.kind)},
		Grid:   t.tiles(of), Block: [2]int{kernels.Threads, 1}, Shared: of.rows * int(d.RowPitch),
	}, d, true
}

// valueSize returns the bytes of a value in shared memory.
func (t *task) valueSize() int { return max(t.kind.Size(), 4) }

func (t *task) describeTiles(of tile) kernels.WindowTiles {
	size, row, counts := t.kind.Size(), t.rowShape(of), t.counts(of)
	bytes := func(stride int) int64 { return int64(stride * size) }
	pitch := func(values int) uint32 { return uint32(values * t.valueSize()) }
	d := kernels.WindowTiles{
		Out:  launch.Array{Kind: t.kind, Address: t.out.Address}.At(t.origins[loop.Out]),
		In:   launch.Array{Kind: t.kind, Address: t.in.Address}.At(t.origins[loop.In]),
		Down: t.down.descriptor(), Across: t.across.descriptor(),
		OutSet: bytes(t.sets.Strides[loop.Out]), OutPlane: bytes(t.planes.Strides[loop.Out]),
		InSet: bytes(t.sets.Strides[loop.In]), InPlane: bytes(t.planes.Strides[loop.In]), InRow: bytes(t.row), InColumn: bytes(t.column),
		PlaneCount: uint64(t.planes.Size), Planes: uint32(of.planes), Rows: uint32(of.rows), Columns: kernels.NewDivisor(of.columns),
		PlaneTiles: kernels.NewDivisor(counts.planes), RowTiles: kernels.NewDivisor(counts.rows), ColumnTiles: kernels.NewDivisor(counts.columns),
		Lines: kernels.NewDivisor(row.lines), Slots: kernels.NewDivisor(row.slots),
		InTap: bytes(t.row * t.down.gap), RowGroups: uint32(rowGroups(row.lines*row.slots, of.rows)),
		RowPitch: pitch(row.size()), LinePitch: pitch(row.line), PlanePitch: pitch(row.plane), ColumnPitch: pitch(row.column),
	}
	switch t.runs() {
	case alongColumns:
		d.InLine, d.RunStride = d.InPlane, int32(t.column)
		if row.slots*t.lanes()*size < cacheLineBytes { // rows that share a cache line are read together
			d.RowGroups = uint32(of.rows)
		}
	case alongPlanes:
		d.InLine, d.RunStride, d.ByPlanes = d.InColumn, int32(t.planes.Strides[loop.In]), 1
	case alongPixels:
		d.RunStride = 1
	}
	// A run along the planes starts at a multiple of runPlanes, and any other at a multiple of a slot's columns.
	starts := int64(d.In) | d.InSet | d.InRow | d.InLine
	d.Aligned = uint32(ints.OneIf(d.RunStride == 1 && starts%bytes(t.lanes()) == 0))

	// Batches go along the planes or the rows, whichever fills them better.
	filled := func(n int) float64 { return float64(n) / float64(ints.RoundUp(n, kernels.Batch)) }
	d.Others, d.OutBatch, d.OutOther, d.BatchPitch, d.OtherPitch = kernels.NewDivisor(of.planes), bytes(t.across.length), d.OutPlane, d.RowPitch, d.PlanePitch
	if filled(min(of.planes, t.planes.Size)) >= filled(of.rows) {
		d.BatchesPlanes, d.Others = 1, kernels.NewDivisor(of.rows)
		d.OutBatch, d.OutOther, d.BatchPitch, d.OtherPitch = d.OutOther, d.OutBatch, d.OtherPitch, d.BatchPitch
	}
	if t.kind.IsInteger() && t.kind.IsSigned() {
		d.Flip = 1 << (8*min(size, 4) - 1)
	}
	return d
}
