package plan

import (
	"cmp"

	"github.com/layouttensor/layouttensor/kernels"
)

const (
	// tileVectors is what a block stages with one batch of loads.
	tileVectors = kernels.Batch * kernels.Threads
	// maxShared is the shared memory that a block gets on every card.
	maxShared = 48 << 10
	warp      = 32
	// sectorBytes is the unit in which memory is written, so tiles should not share one.
	sectorBytes = 32
)

func (e *elementwise) tiles() Launch {
	e.describe()
	rows, depth := e.nest.Axes[1].Size, kernels.VectorBytes/e.inSize
	staged, period, interleaved := 0, 0, true
	for i := range e.inputs {
		in := &e.d.In[i]
		if along, down := abs(int(in.Strides[0])), abs(int(in.Strides[1])); down != 0 && down < along {
			in.Access = kernels.Staged
			staged++
			period = cmp.Or(period, along)
			interleaved = interleaved && in.Strides[1] == 1 && int(in.Strides[0]) == period && rows <= period && period < depth
		}
	}

	// Tiles meet on sector boundaries of the result, so their width is a multiple of unit.
	unit := sectorBytes / kernels.VectorBytes
	if e.nest.Axes[0].Size < minRowSlots*e.lanes*unit {
		unit = 1
	}
	slots, halo := e.rowSlots(unit*e.lanes*e.outSize), 0
	if e.d.Align != 0 {
		halo = unit * e.lanes
	}
	widthFor := func(columns int) int { return min((columns-halo)/e.lanes/unit*unit, slots) }
	budget := tileVectors
	if halo > 0 && staged == 1 && !interleaved {
		budget *= 2 // so that the halo, which is read twice, is a small share
	}

	var width, height int
	tile := &e.d.Tile
	if interleaved {
		width, height = widthFor(budget*depth/period), rows
		// The last vector may run over the last column.
		tile.Pitch = uint32(roundUp((width*e.lanes+halo+depth)*e.inSize, kernels.VectorBytes))
		tile.Period, tile.Bytes = kernels.NewDivisor(period), tile.Pitch*uint32(period)
		for i := range e.inputs {
			if e.d.In[i].Access == kernels.Staged {
				e.d.In[i].Access = kernels.Interleaved
			}
		}
	} else {
		// Start from columns of one or two cache lines, which make the tile about
		// square, and stretch it where an axis is too short.
		vectors := min(max(tileSide/depth, lineBytes/kernels.VectorBytes), 2*lineBytes/kernels.VectorBytes, CeilDiv(rows, depth))
		width = widthFor(budget / vectors)
		columns := width*e.lanes + halo
		pitch := roundUp(columns*e.inSize, kernels.VectorBytes)
		// Threads with neighbouring vectors then write to different banks.
		groupPitch := roundUp(depth*pitch, lineBytes) + kernels.VectorBytes
		vectors = min(budget/columns, CeilDiv(rows, depth), maxShared/staged/groupPitch)
		height = vectors * depth
		tile.Vectors, tile.Pitch, tile.GroupPitch, tile.Bytes = kernels.NewDivisor(vectors), uint32(pitch), uint32(groupPitch), uint32(vectors*groupPitch)
	}
	tile.Width, tile.Height = kernels.NewDivisor(width), kernels.NewDivisor(height)
	tile.Rows, tile.Columns, tile.Halo = uint32(rows), uint32(width*e.lanes+halo), uint32(halo)

	across, down := CeilDiv(slots, width), CeilDiv(rows, height)
	e.d.Axes[0], e.d.Axes[1] = kernels.NewDivisor(across), kernels.NewDivisor(down)
	return Launch{
		Kernel: kernels.Kernel{Traversal: kernels.Tiles},
		Grid:   across * down * (e.nest.Size() / e.nest.Axes[0].Size / rows),
		// Fewer threads on a small tile let more tiles be in flight.
		Block:  [2]int{min(roundUp(CeilDiv(max(width*height, int(tile.Columns)*CeilDiv(height, depth)), kernels.Batch), warp), kernels.Threads)},
		Shared: staged * int(tile.Bytes),
	}
}
