package matmul

import (
	"strconv"

	"github.com/layouttensor/layouttensor/internal/cuda"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/kernels"
)

const (
	// A thin product's matrix has at least minThinLines lines of minThinRun adjacent elements.
	// Smaller ones leave most lanes of its kernels idle.
	minThinLines, minThinRun = 8, 32
	// thinResident is how many full blocks a multiprocessor holds.
	thinResident = 2
	// minSplitTrips is the trips of a thread's loop that take as long as a second launch.
	minSplitTrips = 4
	// thinSharedBytes is the most shared memory that a block adds up its sums in.
	thinSharedBytes = 32 << 10
	// maxCluster is the most blocks in a cluster that every card with clusters takes.
	maxCluster = 8
	// preloadedBytes is how much of the matrix a multiprocessor's blocks load at once.
	preloadedBytes = 96 << 10
	// Past shortLoads such loads, even a product of one row of floats gains more from wide blocks than from a single launch.
	shortLoads = 4
)

// A thinProduct is a product as kernels/fused_matvec.cu sees it: a few rows, on the left, with a matrix.
type thinProduct struct {
	product
	few, matrix launch.Array
}

// newThinProduct takes the factor that is cast, or else the larger, for the matrix.
func newThinProduct(p *product, left, right launch.Array) thinProduct {
	t, swapped := thinProduct{product: *p, few: left, matrix: right}, p.columns.Size < p.rows.Size
	if left.Kind != right.Kind {
		swapped = left.Kind == dtype.Int8
	}
	if swapped {
		t.rows, t.columns, t.left, t.right, t.few, t.matrix = p.columns, p.rows, p.right, p.left, right, left
	}
	return t
}

// alongTerms reports whether the matrix's lines run along the terms, and not across them.
func (t *thinProduct) alongTerms() bool {
	if t.inner.Size == 1 {
		return t.columns.Strides[t.right] != 1
	}
	return t.inner.Strides[t.right] == 1
}

// aligned reports whether each line of the matrix starts with an aligned vector.
func (t *thinProduct) aligned() bool {
	return t.startsAt(t.matrix, t.right, t.matrixLines(), kernels.VectorBytes)
}

// mostRows returns the most rows that one pass over the matrix serves.
func (t *thinProduct) mostRows() int {
	if t.few.Kind == dtype.Float32 {
		return kernels.MoreRows
	}
	return kernels.FewRows
}

// suits reports whether the thin kernels beat the general ones. Two passes cost less than a tile's empty rows.
func (t *thinProduct) suits() bool {
	lines, run := t.inner.Size, t.columns.Size
	if t.alongTerms() {
		lines, run = run, lines
	}
	return t.rows.Size <= 2*t.mostRows() && lines >= minThinLines && run >= minThinRun
}

// A thinShape has the constants of a kernel in kernels/fused_matvec.cu.
type thinShape struct {
	rowKind    dtype.Kind
	alongTerms bool
	// whole says that all of a thread's loads are aligned vectors, which no edge cuts.
	whole bool
	// For some rows, a thread loads a vector of lanes from each of some lines at once.
	rows, lines, lanes int
}

func (t *thinProduct) kernelShape() thinShape {
	s := thinShape{t.few.Kind, t.alongTerms(), false, kernels.FewRows, kernels.FewRowsLines, kernels.VectorBytes / t.matrix.Kind.Size()}
	if t.rows.Size == 1 {
		s.rows, s.lines = 1, kernels.OneRowLines
	} else if t.rows.Size > s.rows {
		s.rows = t.mostRows()
	}
	if t.matrix.Kind != t.few.Kind && s.rows > 1 {
		s.lanes = kernels.CastLanes
	}
	terms, columns := s.patch()
	s.whole = t.inner.Size%terms == 0 && t.columns.Size%columns == 0 && t.inner.Strides[t.left] == 1 &&
		t.startsAt(t.few, t.left, t.rows, min(terms*t.few.Kind.Size(), kernels.VectorBytes)) &&
		t.startsAt(t.matrix, t.right, t.matrixLines(), s.lanes*t.matrix.Kind.Size())
	return s
}

func (t *thinProduct) matrixLines() loop.Axis {
	if t.alongTerms() {
		return t.columns
	}
	return t.inner
}

// startsAt reports whether all the lines of a factor start at multiples of so many bytes.
func (t *thinProduct) startsAt(factor launch.Array, operand int, lines loop.Axis, bytes int) bool {
	steps := lines.Strides[operand]
	for i := range t.batch.Axes {
		steps |= t.batch.Axes[i].Strides[operand]
	}
	return (factor.At(t.batch.Origins[operand])|uint64(steps*factor.Kind.Size()))%uint64(bytes) == 0
}

// patch returns the terms and the columns that a thread loads at once.
func (s thinShape) patch() (terms, columns int) {
	if s.alongTerms {
		return s.lanes, s.lines
	}
	return s.lines, s.lanes
}

// sharedBytes returns the room for a block's sums, once those in each warp are added up.
func (s thinShape) sharedBytes(workers, owners int) int {
	inWarp := max(launch.WarpThreads/owners, 1)
	if s.alongTerms {
		inWarp = min(workers, launch.WarpThreads)
	}
	_, columns := s.patch()
	return workers / inWarp * s.rows * owners * columns * sumKind(s.rowKind).Size()
}

// fits reports whether the card loads all the matrices in so many turns.
func (t *thinProduct) fits(g launch.GPU, loads int) bool {
	return t.batch.Size()*t.columns.Size <= loads*g.Multiprocessors*preloadedBytes/t.matrix.Kind.Size()/t.inner.Size
}

// suitsClusters reports whether the product is short, and the card has clusters, which split its terms at little cost.
func (t *thinProduct) suitsClusters(g launch.GPU) bool {
	return g.Capability >= launch.Hopper && (t.fits(g, 1) || t.rows.Size == 1 && t.matrix.Kind.IsFloat() && t.fits(g, shortLoads))
}

// block divides a block's threads: each of some owners has its own columns, and some workers share its terms.
func (t *thinProduct) block(g launch.GPU, s thinShape) (workers, owners int) {
	terms, columns := s.patch()
	usefulWorkers := ints.CeilPowerOfTwo(ints.CeilDiv(t.inner.Size, terms))
	usefulOwners := ints.CeilPowerOfTwo(ints.CeilDiv(t.columns.Size, columns))
	// As many owners as leave a block for each multiprocessor, but a warp reads whole sectors.
	patches := t.batch.Size() * ints.CeilDiv(t.rows.Size, s.rows) * ints.CeilDiv(t.columns.Size, columns)
	least, most := launch.SectorBytes/(s.lanes*t.matrix.Kind.Size()), launch.WarpThreads
	switch {
	case s.alongTerms:
		least, most = 1, 2 // long runs of few lines read fastest
	case t.suitsClusters(g) && t.fits(g, 1):
		least *= 2
	case t.suitsClusters(g):
		least *= 4
	case t.inner.Size > minSplitTrips*terms*kernels.Threads/least:
		least = launch.WarpThreads // since the terms are split anyway
	}
	owners = min(max(ints.FloorPowerOfTwo(max(patches/g.Multiprocessors, 1)), least), most, usefulOwners)
	workers = min(kernels.Threads/owners, usefulWorkers)
	owners = max(min(kernels.Threads/workers, usefulOwners), launch.WarpThreads/workers)
	for s.sharedBytes(workers, owners) > thinSharedBytes {
		owners, workers = owners/2, min(2*workers, usefulWorkers)
	}
	return workers, owners
}

// parts returns how many blocks should share the terms, where each would otherwise make so many trips.
func (t *thinProduct) parts(g launch.GPU, blocks, trips int) int {
	filling := thinResident * g.Multiprocessors / blocks
	switch {
	case t.alongTerms() || !t.suitsClusters(g):
		return filling * ints.OneIf(trips > minSplitTrips)
	case filling < 2*maxCluster || trips < minSplitTrips*maxCluster:
		// A cluster keeps to one part of the card, so some places stay empty, and a second wave would double the time.
		return min(thinResident*g.Multiprocessors*7/8/blocks, maxCluster)
	}
	return filling
}

func (t *thinProduct) plan(g launch.GPU) cuda.ThinLaunch {
	s, d := t.kernelShape(), t.describe(t.few, t.matrix)
	terms, columns := s.patch()
	workers, owners := t.block(g, s)
	down, across := ints.CeilDiv(t.rows.Size, s.rows), ints.CeilDiv(t.columns.Size, owners*columns)
	d.Down, d.Across, d.Workers = kernels.NewDivisor(down), kernels.NewDivisor(across), uint32(workers)
	blocks := t.batch.Size() * down * across
	parts := divideTerms(d, t.parts(g, blocks, ints.CeilDiv(t.inner.Size, terms*workers)), workers, terms)

	plan := launch.Plan{
		Kernel: t.kernel(s),
		Grid:   blocks * parts,
		Block:  [2]int{owners, workers},
		Shared: s.sharedBytes(workers, owners),
		Grain:  launch.Grain{Inputs: 2, Kind: t.matrix.Kind},
	}
	if s.alongTerms {
		plan.Block = [2]int{workers, owners}
	}
	l := t.newLaunch(d, plan)
	l.Model = s.follow
	// Blocks that start early, and clusters, go wherever there is room. That would spread a few long ones unevenly.
	l.Late = s.rows == 1 && !s.alongTerms && !t.suitsClusters(g)
	if t.suitsClusters(g) && parts <= maxCluster && parts*l.Shared <= launch.MaxSharedBytes {
		l.Descriptor.Cluster, l.Ending.Cluster, l.Shared = uint32(parts), uint8(parts), parts*l.Shared
	}
	return l
}

func (t *thinProduct) kernel(s thinShape) kernels.Kernel {
	k := kernels.Kernel{Family: kernels.FusedMatVec, Traversal: kernels.Across, Variant: strconv.Itoa(s.rows) + "_" + t.few.Kind.String()}
	if s.alongTerms {
		k.Traversal = kernels.Along
	}
	if t.matrix.Kind != t.few.Kind {
		k.Variant += "_" + t.matrix.Kind.String()
	}
	if s.whole {
		k.Variant = "whole_" + k.Variant
	}
	return k
}
