package layout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
)

// maxSteps bounds the searches that tangled strides need, to some milliseconds.
const maxSteps = 1 << 20

// Coords returns the coordinate, one for each top-level mode, for which
//
//	l.Offset(coords...) == offset
//
// Of several it returns the first that [Layout.Eval] reaches, so a mode of
// stride 0 gets 0. If there is none, the error is [ErrIndex].
//
// Where each stride steps over all that the smaller ones reach, the cost follows
// the number of leaves. Other strides pose a knapsack problem, and a search that
// passes about a million steps ends with [errors.ErrUnsupported].
func (l Layout) Coords(offset int) ([]int, error) {
	s := knapsack{steps: maxSteps}
	leaves, rest := slices.Clone(l.leaves), offset
	found := l.Size() > 0 && s.reaches(leaves, rest)
	index := 0
	for i := len(leaves) - 1; i >= 0 && found; i-- {
		f := leaves[i]
		digit := sort.Search(f.size-1, func(highest int) bool {
			leaves[i].size = highest + 1
			return s.reaches(leaves[:i+1], rest)
		})
		index, rest = index*f.size+digit, rest-digit*f.stride
	}
	switch {
	case s.steps < 0:
		return nil, fmt.Errorf("layout: %w: the strides of %v are too tangled to find offset %d", errors.ErrUnsupported, l, offset)
	case !found:
		return nil, fmt.Errorf("layout: %w: no coordinate of %v has offset %d", ErrIndex, l, offset)
	}
	coords := l.Shape()
	for i, size := range coords {
		coords[i], index = index%size, index/size
	}
	return coords, nil
}

// A knapsack decides whether leaves reach an offset. Its answers mean nothing
// once steps is negative.
type knapsack struct {
	steps int
	items []item
}

// An item is a leaf with a positive stride. The items are sorted by stride, and
// reach and divisor describe the offsets of one together with those before it.
type item struct {
	leaf
	reach, divisor int
}

func (s *knapsack) reaches(leaves []leaf, offset int) bool {
	s.items = append(s.items[:0], item{})
	for _, f := range leaves {
		if f.size > 1 && f.stride != 0 {
			s.items = append(s.items, item{leaf: leaf{f.size, max(f.stride, -f.stride)}})
			// Count from the lowest offset. One that overflows turns negative, and stays out of reach.
			offset -= (f.size - 1) * min(f.stride, 0)
		}
	}
	slices.SortFunc(s.items, func(a, b item) int { return cmp.Compare(a.stride, b.stride) })
	for i := 1; i < len(s.items); i++ {
		it, before := &s.items[i], s.items[i-1]
		it.reach, it.divisor = before.reach+(it.size-1)*it.stride, gcd(before.divisor, it.stride)
	}
	return s.fill(len(s.items)-1, offset)
}

// fill reports whether the items up to i make up rest.
func (s *knapsack) fill(i, rest int) bool {
	s.steps--
	it := s.items[i]
	if rest <= 0 || rest > it.reach || rest%it.divisor != 0 {
		return rest == 0
	}
	for c := min(it.size-1, rest/it.stride); c >= 0 && rest-c*it.stride <= s.items[i-1].reach && s.steps >= 0; c-- {
		if s.fill(i-1, rest-c*it.stride) {
			return true
		}
	}
	return false
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
