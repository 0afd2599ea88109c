package layout

import (
	"cmp"
	"math"
	"slices"
)

// Complement returns the layout c that says where to put copies of a so that they
// fill size offsets: the sums
//
//	a.Eval(i) + c.Eval(j)
//
// are all different, and leave no gap from the lowest offset of a on. The offsets
// of c increase, and it is the smallest such layout, so size is rounded up.
// Leaves of stride 0 are left out of a, and a size of 0 gives 0:0.
//
// The error is [ErrInexpressible] if a is empty, overlaps itself, or has gaps
// that its copies cannot fill, as the padded (4,4):(5,1) has.
func Complement(a Layout, size int) (Layout, error) {
	if size < 0 {
		return Layout{}, invalid("negative size %d", size)
	}
	return finish(complement(a, size))
}

func complement(a Layout, size int) (Layout, error) {
	s, err := spaceAround(a)
	if err != nil {
		return Layout{}, err
	}
	if s.padded || a.Size() == 0 {
		return Layout{}, inexpressible("copies of %v cannot fill a range of offsets", a)
	}
	return s.repeated(ceilDiv(size, s.period))
}

// A space is the room that a layout leaves for copies of itself.
type space struct {
	// gaps places the copies that interleave with the layout.
	gaps Layout
	// period is where the next such group can start.
	period int
	// padded says that a group leaves some offsets unused.
	padded bool
}

func spaceAround(a Layout) (space, error) {
	s := space{period: 1}
	for _, f := range a.byStride() {
		stride := max(f.stride, -f.stride)
		if stride == 0 {
			continue
		}
		if stride < s.period {
			return space{}, inexpressible("%v has no complement: its modes overlap or interleave", a)
		}
		s.gaps.leaves = append(s.gaps.leaves, leaf{stride / s.period, s.period})
		s.padded = s.padded || stride%s.period != 0
		s.period = math.MaxInt
		if stride <= math.MaxInt/f.size {
			s.period = f.size * stride
		}
	}
	return s, nil
}

// repeated returns the places of the copies in the given number of groups.
func (s space) repeated(groups int) (Layout, error) {
	return coalesced(slices.Concat(s.gaps.leaves, []leaf{{groups, s.period}}))
}

// A placedLeaf knows its step in the index that Eval takes.
type placedLeaf struct {
	leaf
	step int
}

// byStride returns the leaves of more than one element, from the shortest stride up.
func (l Layout) byStride() []placedLeaf {
	var sorted []placedLeaf
	step := 1
	for _, f := range l.leaves {
		if f.size > 1 {
			sorted = append(sorted, placedLeaf{f, step})
			step *= f.size
		}
	}
	slices.SortStableFunc(sorted, func(f, g placedLeaf) int {
		return cmp.Compare(max(f.stride, -f.stride), max(g.stride, -g.stride))
	})
	return sorted
}
