package layout

import (
	"slices"
	"strings"
)

// maxProbes is how many elements a composition tries, where carries may cancel.
const maxProbes = 4096

// Compose returns a after b, the layout that picks elements of a as b says:
//
//	Compose(a, b).Eval(i) == a.Eval(b.Eval(i))
//
// The result nests as b does, except that a leaf may become a tuple of the same
// size, so the law holds for every nested coordinate of b too. Where b reaches
// past the size of a, the last leaf of Coalesce(a) runs on.
//
// The error is [ErrInexpressible] if there is no such layout, or if b has a
// negative offset. When b's steps carry from one leaf of a into the next, a layout
// exists only if a's strides make the carries cancel. That is found for a b of up
// to 4096 elements, and refused for a larger one.
func Compose(a Layout, b Tiler) (Layout, error) { return finish(operation(compose).apply(a, b)) }

func compose(a, b Layout) (Layout, error) {
	if err := b.checkSizes(); err != nil {
		return Layout{}, err
	}
	if b.Size() == 0 {
		// There is no offset to keep.
		b.leaves = slices.Clone(b.leaves)
		for i := range b.leaves {
			b.leaves[i].stride = 0
		}
		return b, nil
	}
	outer, err := stretched(a, b)
	if err != nil {
		return Layout{}, err
	}
	// Cut b into pieces along which a is linear. No other cuts can give a layout.
	var pieces []leaf
	nesting := strings.Split(string(b.spelled()), ".")
	for i, f := range b.leaves {
		cut, ok := outer.cut(f)
		if !ok {
			return Layout{}, inexpressible("%v after %v: the leaf %d:%d takes uneven steps", a, b, f.size, f.stride)
		}
		pieces = append(pieces, cut...)
		nesting[i] += string(Layout{leaves: cut}.spelled())
	}
	inner, result := Layout{leaves: pieces}, newLayout(slices.Clone(pieces), tree(strings.Join(nesting, "")))
	for i, f := range pieces {
		result.leaves[i].stride = outer.eval(f.stride)
	}
	if outer.carries(inner) && !result.isComposition(outer, inner) {
		return Layout{}, inexpressible("%v after %v: steps of the second add up across a mode of the first", a, b)
	}
	return result, nil
}

// stretched returns a coalesced, and long enough to evaluate at every offset of b.
func stretched(a, b Layout) (Layout, error) {
	if a.Size() == 0 {
		return Layout{}, inexpressible("%v after %v: the first is empty", a, b)
	}
	if slices.ContainsFunc(b.leaves, func(f leaf) bool { return f.size > 1 && f.stride < 0 }) {
		return Layout{}, inexpressible("%v after %v: the second has negative offsets", a, b)
	}
	a = Coalesce(a)
	last := &a.leaves[len(a.leaves)-1]
	last.size = max(last.size, ceilDiv(b.Cosize(), a.Size()/last.size))
	return a, a.checkSizes()
}

// cut splits f into the longest runs of indices that l maps to even steps. It
// reports false if one does not divide what is left of f.
func (l Layout) cut(f leaf) ([]leaf, bool) {
	if f.size == 1 {
		return []leaf{{size: 1}}, true
	}
	var runs []leaf
	for f.size > 1 {
		run, period := f.size, 1
		for _, g := range l.leaves {
			period *= g.size
			if step := f.stride % period; step > 0 {
				run = min(run, ceilDiv(period, step))
			}
		}
		// The run has reached its first carry, which another may cancel.
		for run < min(f.size, maxProbes) && l.eval(run*f.stride)-l.eval((run-1)*f.stride) == l.eval(f.stride) {
			run++
		}
		if f.size%run != 0 {
			return nil, false
		}
		runs = append(runs, leaf{run, f.stride})
		f = leaf{f.size / run, f.stride * run}
	}
	return runs, true
}

// carries reports whether adding up an offset of b can carry from one digit to
// the next, with the sizes of l as the radices. If not, l distributes over the sum.
func (l Layout) carries(b Layout) bool {
	period := 1
	for _, g := range l.leaves {
		period *= g.size
		reach := 0
		for _, f := range b.leaves {
			reach += (f.size - 1) * (f.stride % period)
		}
		if reach >= period {
			return true
		}
	}
	return false
}

// isComposition tries every element, if there are few. It starts from the last,
// which has the most carries.
func (l Layout) isComposition(a, b Layout) bool {
	if b.Size() > maxProbes {
		return false
	}
	for i := b.Size() - 1; i > 0; i-- {
		if l.eval(i) != a.eval(b.eval(i)) {
			return false
		}
	}
	return true
}

// ceilDiv rounds up, for n >= 0 and d > 0, and cannot overflow.
func ceilDiv(n, d int) int { return n/d + min(n%d, 1) }
