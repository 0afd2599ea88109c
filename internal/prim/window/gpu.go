package window

import (
	"cmp"
	"math"
	"slices"

	"github.com/layouttensor/layouttensor/internal/cuda"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/kernels"
)

// OnGPU queues one launch of tiles. Windows that are too long for those take a pass on each axis.
func (t *task) OnGPU(q *cuda.Queue) error {
	if plan, d, ok := t.planTiles(q.GPU); ok {
		return cuda.Enqueue(q, t.name, plan, &d, nil)
	}
	in := images{launch.Array{Kind: t.kind, Address: t.in.Address}, t.origins[loop.In],
		[...]int{t.across.size, t.down.size, t.planes.Size, t.sets.Size},
		[...]int{t.column, t.row, t.planes.Strides[loop.In], t.sets.Strides[loop.In]}}
	out := images{launch.Array{Kind: t.kind, Address: t.out.Address}, t.origins[loop.Out],
		[...]int{t.across.length, t.down.length, t.planes.Size, t.sets.Size},
		[...]int{1, t.across.length, t.planes.Strides[loop.Out], t.sets.Strides[loop.Out]}}

	// The axis that shrinks more goes first.
	slides, first := [...]*slide{&t.across, &t.down}, 1
	if float64(t.across.length)/float64(t.across.size) < float64(t.down.length)/float64(t.down.size) {
		first = 0
	}
	between, count := images{Array: launch.Array{Kind: t.kind}, sizes: in.sizes}, 1
	if t.mean {
		between.Kind = dtype.Float64
	}
	between.sizes[first] = slides[first].length
	for i, size := range between.sizes {
		between.strides[i], count = count, count*size
	}
	scratch, err := q.Scratch(between.Kind, count)
	if err != nil {
		return err
	}
	defer q.FreeScratch(scratch)
	between.Address = scratch.Address
	if err := t.pass(q, between, in, first, slides[first]); err != nil {
		return err
	}
	return t.pass(q, out, between, 1-first, slides[1-first])
}

// images are columns, rows, planes and sets in a GPU's memory.
type images struct {
	launch.Array
	origin         int
	sizes, strides [4]int
}

// pass folds the windows on one axis.
func (t *task) pass(q *cuda.Queue, out, in images, axis int, s *slide) error {
	d := kernels.WindowPass{
		Out: out.At(out.origin), In: in.At(in.origin), Count: 1, Slide: s.descriptor(), Step: int64(in.strides[axis] * in.Kind.Size()),
		Mean: uint32(ints.OneIf(t.mean)), InKind: uint32(in.Kind), OutKind: uint32(out.Kind),
	}
	// Neighbouring threads follow the input's memory. A stride of 0 wraps around, to be the longest.
	order := []int{0, 1, 2, 3}
	distance := func(i int) uint { return uint(ints.Abs(in.strides[i])*ints.OneIf(in.sizes[i] > 1) - 1) }
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(distance(i), distance(j)) })
	for place, i := range order {
		d.Loops[place] = kernels.WindowLoop{Size: kernels.NewLongDivisor(out.sizes[i]), Out: int64(out.strides[i] * out.Kind.Size()), In: int64(in.strides[i] * in.Kind.Size())}
		d.Count *= uint64(out.sizes[i])
		if i == axis {
			d.Sliding, d.Loops[place].In = uint32(place), 0
		}
	}
	const tapsEach, sideBySide = 16, 16
	team := min(ints.CeilPowerOfTwo(ints.CeilDiv(s.maxTaps(), tapsEach)), kernels.Threads)
	d.Team, d.Spacing = uint32(team), 1
	if d.Sliding != 0 && out.sizes[order[0]] >= sideBySide {
		team = min(team, kernels.Threads/sideBySide)
		d.Team, d.Spacing = uint32(team), uint32(kernels.Threads/team)
	}
	blocks := min(ints.CeilDiv(int(d.Count), kernels.Threads/team), math.MaxInt32)
	return cuda.Enqueue(q, t.name, launch.Flat(kernels.Window, "", blocks, kernels.Threads), &d, nil)
}

func (s *slide) descriptor() kernels.Slide {
	return kernels.Slide{
		Size: int64(s.size), Length: int64(s.length), Pitch: int64(s.pitch), Offset: int64(s.offset), Extent: int64(s.extent),
		Limit: int64(s.limit), Unit: kernels.NewLongDivisor(s.unit), Gap: kernels.NewLongDivisor(s.gap),
		Scale: scaleFor(s.maxTotal()), Tent: uint32(ints.OneIf(s.tent)),
	}
}
