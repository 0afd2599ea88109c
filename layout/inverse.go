package layout

// RightInverse returns a layout r that finds the offsets 0, 1, 2, ... in a:
//
//	a.Eval(r.Eval(i)) == i
//
// If the strides of a are positive and it does not overlap itself, r goes on up to
// the first offset that a lacks. Otherwise it may stop sooner. It is 1:0 if no
// leaf has stride 1, and 0:0 if a is empty.
func RightInverse(a Layout) (Layout, error) {
	inverse, next := []leaf{{size: min(a.Size(), 1)}}, 1
	for _, f := range a.byStride() {
		if f.stride == next {
			inverse = append(inverse, leaf{f.size, f.step})
			next *= f.size
		}
	}
	return finish(coalesced(inverse))
}

// LeftInverse returns a layout r that takes each offset of a back to its index:
//
//	r.Eval(a.Eval(i)) == i
//
// What r gives at other offsets means nothing. The error is [ErrInexpressible]
// if a has a negative offset or has one twice, or if its strides, once sorted, do
// not each divide the next. [Layout.Coords] inverts such layouts an offset at a time.
func LeftInverse(a Layout) (Layout, error) {
	if a.Size() == 0 {
		return Coalesce(a), nil
	}
	var inverse []leaf
	below := placedLeaf{leaf: leaf{1, 1}}
	for _, f := range a.byStride() {
		switch {
		case f.stride < 0:
			return Layout{}, inexpressible("%v has no left inverse: it has negative offsets", a)
		case f.stride%below.stride != 0:
			return Layout{}, inexpressible("a left inverse of %v: stride %d does not divide %d", a, below.stride, f.stride)
		case f.stride/below.stride < below.size:
			return Layout{}, inexpressible("%v has no left inverse: it has offset %d twice", a, f.stride)
		}
		inverse, below = append(inverse, leaf{f.stride / below.stride, below.step}), f
	}
	return finish(coalesced(append(inverse, leaf{below.size, below.step})))
}
