package layout

import "slices"

// A Tiler is the second operand of a composition, a division or a product: a
// [Layout], which acts on the whole first operand, or the result of [ByMode].
type Tiler interface{ tiler() }

type byMode []Layout

func (Layout) tiler() {}
func (byMode) tiler() {}

// ByMode returns the tiler that applies layouts[i] to top-level mode i of the
// first operand, and keeps any further modes as they are.
func ByMode(layouts ...Layout) Tiler { return byMode(slices.Clone(layouts)) }

// An operation's result may be past MaxLeaves and MaxDepth.
type operation func(a, b Layout) (Layout, error)

// apply runs op on the whole of a, or on each mode that b has a layout for.
func (op operation) apply(a Layout, b Tiler) (Layout, error) {
	switch b := b.(type) {
	case Layout:
		return op(a, b)
	case byMode:
		modes := a.modes()
		if len(b) > len(modes) {
			return Layout{}, invalid("a tiler of %d modes for %v, which has %d", len(b), a, len(modes))
		}
		for i := range b {
			var err error
			if modes[i], err = op(modes[i], b[i]); err != nil {
				return Layout{}, err
			}
		}
		return nest(modes...), nil
	}
	return Layout{}, invalid("the tiler is %T, not a Layout or the result of ByMode", b)
}

// zip runs an op that makes pairs, and gathers their first and their second halves.
func (op operation) zip(a Layout, b Tiler) (Layout, error) {
	l, err := op.apply(a, b)
	pairs, ok := b.(byMode)
	if err != nil || !ok {
		return l, err
	}
	firsts, seconds := make([]Layout, len(pairs)), l.modes()
	for i, pair := range seconds[:len(pairs)] {
		firsts[i], seconds[i] = pair.Mode(0), pair.Mode(1)
	}
	return nest(nest(firsts...), nest(seconds...)), nil
}

// unpack is zip with the modes of the second half moved to the top level.
func (op operation) unpack(a Layout, b Tiler) (Layout, error) {
	l, err := op.zip(a, b)
	if err != nil {
		return Layout{}, err
	}
	return nest(slices.Insert(l.Mode(1).modes(), 0, l.Mode(0))...), nil
}

// finish holds the last step of an operation to the limits.
func finish(l Layout, err error) (Layout, error) {
	if err != nil {
		return Layout{}, err
	}
	return l.checked()
}
