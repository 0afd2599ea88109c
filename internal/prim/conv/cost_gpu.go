package conv

import (
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/kernels"
)

// The model counts in nanoseconds, and is fitted to an H200. On other cards only its ratios matter.
const (
	// The time to start another launch, a block, and a turn of the loop of a block that runs alone.
	launchTime, blockTime, turnTime = 3100, 350, 240
	// A load takes lineTime for each filter or pixel, and edgeTime more if it fills that up with zeros.
	lineTime, edgeTime = 1.05, 2.4
	// Bytes in a nanosecond. memoryRate is that of the card, and the others are those of a multiprocessor.
	memoryRate, cacheRate, storeRate = 3500, 90, 30
	// A multiprocessor's multiplications of halves in a nanosecond: with wgmma, with mma.sync, and in the direct kernels.
	groupRate, warpRate, directRate = 3300, 700, 130
	// The same for float64, on tensor cores and without.
	float64Rate, directFloat64Rate = 200, 60
	// A thread of those takes directTermTime for each term of its sums, however few they are.
	directTermTime = 30
	// groupRows is the rows that one wgmma multiplies. With mma.sync, a warp of a tile of tallRows uses each pixel twice.
	groupRows, tallRows = 64, 256
)

func (t *task) timeInTiles(gpu launch.GPU, plan tiling) float64 {
	grid, size := t.gridOf(plan, plan.images), float64(t.kind.Size())
	waves := float64(ints.CeilDiv(grid[0]*grid[1]*grid[2], gpu.Multiprocessors))
	rate := float64(warpRate)
	switch {
	case t.kind == dtype.Float64:
		rate = float64Rate
	case gpu.Capability == launch.Hopper && plan.filters >= groupRows:
		rate = groupRate
	case plan.filters >= tallRows:
		rate *= 1.5
	}
	lines, depth := float64(plan.filters+plan.pixels), ints.CeilDiv(t.groupChannels(), plan.channels)
	edges := float64(plan.filters) - float64(t.groupFilters())/float64(grid[1])
	if t.groupChannels()%plan.channels != 0 {
		edges += lines / float64(depth)
	}
	loading := lines*max(lineTime, float64(plan.channels)*size/cacheRate) + edges*edgeTime
	turn := max(float64(plan.filters*plan.pixels*plan.channels)/rate, loading, turnTime/min(waves, 2))
	block := blockTime + float64(t.taps()*depth)*turn + float64(min(plan.filters, t.groupFilters())*plan.pixels)*size/storeRate
	launches := float64(ints.CeilDiv(t.x.sizes[batch], plan.images) * (t.Groups / plan.groups))
	return launches*launchTime + max(launches*waves*block, t.timeToMove(&t.x)+t.timeToMove(&t.out))
}

// timeToPack is that of the copies. It counts on one of the weights, and goes by the image's strides and not its address.
func (t *task) timeToPack() float64 {
	if t.x.strides[channels] == 1 && t.groupChannels()*t.kind.Size()%kernels.VectorBytes == 0 {
		return launchTime
	}
	return 2*launchTime + 2*t.timeToMove(&t.x)
}

func (t *task) timeOfDirect(gpu launch.GPU) float64 {
	rate := float64(directRate)
	if t.kind == dtype.Float64 {
		rate = directFloat64Rate
	}
	term := max(t.out.elements()/rate/float64(gpu.Multiprocessors), directTermTime)
	return 2*launchTime + float64(t.groupChannels()*t.taps())*term + t.timeToMove(&t.x) + t.timeToMove(&t.out)
}

func (t *task) timeToMove(o *operand) float64 {
	return o.elements() * float64(t.kind.Size()) / memoryRate
}

func (o *operand) elements() float64 {
	return float64(o.sizes[batch] * o.sizes[channels] * o.sizes[height] * o.sizes[width])
}

func (t *task) taps() int { return t.weight.sizes[height] * t.weight.sizes[width] }
