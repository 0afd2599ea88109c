package layout

// Coalesce returns the flat layout with the fewest leaves for which
//
//	Coalesce(a).Eval(i) == a.Eval(i)
//
// It has the size of a. One element gives 1:0, and none gives 0:0.
func Coalesce(a Layout) Layout {
	if a.Size() == 0 {
		return Layout{leaves: []leaf{{}}}
	}
	var merged []leaf
	for _, f := range a.leaves {
		switch last := len(merged) - 1; {
		case f.size == 1:
		case last >= 0 && merged[last].runsInto(f):
			merged[last].size *= f.size
		default:
			merged = append(merged, f)
		}
	}
	if merged == nil {
		merged = []leaf{{size: 1}}
	}
	return Layout{leaves: merged}
}

// runsInto reports whether next goes on where f ends. It divides, since the
// product may overflow.
func (f leaf) runsInto(next leaf) bool {
	return next.stride%f.size == 0 && next.stride/f.size == f.stride
}

// coalesced is Coalesce for leaves whose sizes and offsets may overflow.
func coalesced(leaves []leaf) (Layout, error) {
	l := Layout{leaves: leaves}
	if err := l.checkSizes(); err != nil {
		return Layout{}, err
	}
	return Coalesce(l), nil
}
