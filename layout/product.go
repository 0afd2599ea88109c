package layout

// LogicalProduct repeats a once for each element of b, and arranges the copies as
// b arranges its elements:
//
//	LogicalProduct(a, b) == Nest(a, Compose(Complement(a, a.Size()*b.Cosize()), b))
//
// Mode 0 is a, and mode 1 runs over the copies. By mode, each mode of a becomes
// such a pair: (M,N,L) by [m,n] has the shape ((M,m),(N,n),L).
//
// It also takes an a that has no [Complement] because it is empty or padded. Each
// copy keeps the padding.
func LogicalProduct(a Layout, b Tiler) (Layout, error) { return finish(operation(product).apply(a, b)) }

// ZippedProduct is [LogicalProduct] with the repeated modes in mode 0 and all else
// in mode 1: (M,N,L) by [m,n] has the shape ((M,N),(m,n,L)).
func ZippedProduct(a Layout, b Tiler) (Layout, error) { return finish(operation(product).zip(a, b)) }

// TiledProduct is [ZippedProduct] with mode 1 unpacked: (M,N,L) by [m,n] has the
// shape ((M,N),m,n,L).
func TiledProduct(a Layout, b Tiler) (Layout, error) { return finish(operation(product).unpack(a, b)) }

// BlockedProduct lays copies of a side by side, in a grid that b stores: (M,N) by
// (m,n) has the shape ((M,m),(N,n)). With copies as mode 1 of [LogicalProduct],
//
//	BlockedProduct(a, b).Mode(i) == Nest(a.Mode(i), copies.Mode(i))
//
// If the ranks differ, the further modes stand alone.
func BlockedProduct(a, b Layout) (Layout, error) {
	return pairModes(a, b, func(block, grid Layout) Layout { return nest(block, grid) })
}

// RakedProduct is [BlockedProduct] with each pair swapped, so that neighbouring
// coordinates fall in different copies: (M,N) by (m,n) has the shape ((m,M),(n,N)).
func RakedProduct(a, b Layout) (Layout, error) {
	return pairModes(a, b, func(block, grid Layout) Layout { return nest(grid, block) })
}

func product(a, b Layout) (Layout, error) {
	s, err := spaceAround(a)
	if err != nil {
		return Layout{}, err
	}
	places, err := s.repeated(ceilDiv(b.Cosize(), s.gaps.Size()))
	if err != nil {
		return Layout{}, err
	}
	copies, err := compose(places, b)
	return nest(a, copies), err
}

func pairModes(a, b Layout, pair func(block, grid Layout) Layout) (Layout, error) {
	l, err := product(a, b)
	if err != nil {
		return Layout{}, err
	}
	modes, copies := a.modes(), l.Mode(1).modes()
	if b.spelled() == "." {
		// A lone leaf stays one mode, even if it was cut.
		copies = []Layout{l.Mode(1)}
	}
	for i, grid := range copies[:b.Rank()] {
		if i < a.Rank() {
			modes[i] = pair(modes[i], grid)
		} else {
			modes = append(modes, grid)
		}
	}
	return Nest(modes...)
}
