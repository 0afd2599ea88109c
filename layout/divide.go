package layout

// LogicalDivide cuts a into tiles that each pick elements as b does:
//
//	LogicalDivide(a, b) == Compose(a, Nest(b, Complement(b, a.Size())))
//
// Mode 0 runs over a tile, and mode 1 over the tiles. By mode, each mode of a
// becomes such a pair: (M,N,L) by [m,n] has the shape ((m,M/m),(n,N/n),L).
//
// The number of tiles is rounded up, so the last may reach past a.
func LogicalDivide(a Layout, b Tiler) (Layout, error) { return finish(operation(divide).apply(a, b)) }

// ZippedDivide is [LogicalDivide] with the tile in mode 0 and all else in mode 1:
// (M,N,L) by [m,n] has the shape ((m,n),(M/m,N/n,L)).
func ZippedDivide(a Layout, b Tiler) (Layout, error) { return finish(operation(divide).zip(a, b)) }

// TiledDivide is [ZippedDivide] with mode 1 unpacked: (M,N,L) by [m,n] has the
// shape ((m,n),M/m,N/n,L).
func TiledDivide(a Layout, b Tiler) (Layout, error) { return finish(operation(divide).unpack(a, b)) }

func divide(a, b Layout) (Layout, error) {
	tiles, err := complement(b, a.Size())
	if err != nil {
		return Layout{}, err
	}
	return compose(a, nest(b, tiles))
}
