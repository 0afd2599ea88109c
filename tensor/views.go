package tensor

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/layout"
)

// Range selects positions on one axis, for [Tensor.Slice]. Negative bounds count
// from the end. The zero value is [All].
type Range struct{ positions core.Range }

// All selects every position.
func All() Range { return Range{} }

// Span selects from start up to stop, without stop.
func Span(start, stop int) Range { return Range{core.Range{Start: start, Stop: stop, HasStop: true}} }

// From selects from start to the end.
func From(start int) Range { return Range{core.Range{Start: start}} }

// Until selects the positions before stop.
func Until(stop int) Range { return Span(0, stop) }

// Step selects every n-th position of r, beginning with its first. n must be
// positive: [Tensor.Flip] reverses an axis.
func (r Range) Step(n int) Range {
	r.positions.Step, r.positions.HasStep = n, true
	return r
}

// Slice returns a view with one range applied to each leading axis. Unlike in
// NumPy, a bound outside the axis and a start after the stop are errors. So is a
// range that cuts unevenly across the parts of a nested mode.
func (t *Tensor[T]) Slice(ranges ...Range) *Tensor[T] {
	// A Range is just its positions.
	positions := unsafe.Slice((*core.Range)(unsafe.Pointer(unsafe.SliceData(ranges))), len(ranges))
	return restored[T](core.SliceOf(t.erased(), positions))
}

// Select returns the view at position i of an axis, without that axis. Here and
// in the other views, negative axes and positions count from the end.
func (t *Tensor[T]) Select(axis, i int) *Tensor[T] { return typed[T](t.untyped().Select(axis, i)) }

// Narrow is [Tensor.Slice] with Span(start, stop) on any one axis.
func (t *Tensor[T]) Narrow(axis, start, stop int) *Tensor[T] {
	return restored[T](core.NarrowOf(t.erased(), axis, start, stop))
}

// Split cuts an axis into consecutive views of the given sizes, which must add up to the
// axis. If it fails, every part carries the error, and there is at least one.
func (t *Tensor[T]) Split(axis int, sizes ...int) []*Tensor[T] {
	parts := core.SplitOf(t.erased(), axis, sizes)
	views := make([]*Tensor[T], len(parts))
	for i, part := range parts {
		views[i] = restored[T](part)
	}
	return views
}

// Windows returns a view of the runs of size positions on an axis, one beginning at every
// step-th position for as long as a whole run fits. The axis counts the windows, and a new last
// axis runs within one, as in NumPy's sliding_window_view. Windows that overlap cannot be a
// destination, just as a broadcast cannot. It is an error if size is more than the axis, or if the
// windows cut unevenly across the parts of a nested mode.
func (t *Tensor[T]) Windows(axis, size, step int) *Tensor[T] {
	return typed[T](t.untyped().Windows(axis, size, step))
}

// Flip returns a view with an axis reversed.
func (t *Tensor[T]) Flip(axis int) *Tensor[T] { return typed[T](t.untyped().Flip(axis)) }

// Permute returns a view whose i-th axis is axes[i] of t.
func (t *Tensor[T]) Permute(axes ...int) *Tensor[T] {
	return restored[T](core.PermuteOf(t.erased(), axes))
}

// MoveAxis returns a view in which axis from has become axis to. The others keep their order.
func (t *Tensor[T]) MoveAxis(from, to int) *Tensor[T] {
	return typed[T](t.untyped().MoveAxis(from, to))
}

// T returns a view with the last two axes swapped, or unchanged if there are fewer.
func (t *Tensor[T]) T() *Tensor[T] { return restored[T](core.TransposeOf(t.erased())) }

// BroadcastTo returns a view that repeats t along new leading axes and along its
// axes of size 1.
func (t *Tensor[T]) BroadcastTo(shape ...int) *Tensor[T] {
	return typed[T](t.untyped().BroadcastTo(shape))
}

// Squeeze returns a view without an axis of size 1.
func (t *Tensor[T]) Squeeze(axis int) *Tensor[T] { return typed[T](t.untyped().Squeeze(axis)) }

// Unsqueeze returns a view with a new axis of size 1 at the given place.
func (t *Tensor[T]) Unsqueeze(axis int) *Tensor[T] {
	return restored[T](core.UnsqueezeOf(t.erased(), axis))
}

// Reshape returns the same elements, in row-major order, in another shape. One
// size may be -1, and is then inferred. The result is a view if strides can
// describe it, else a copy. A nested axis that is kept, or split between its parts,
// needs no copy either, and stays nested.
func (t *Tensor[T]) Reshape(shape ...int) *Tensor[T] {
	return restored[T](core.ReshapeOf(t.erased(), shape))
}

// View is [Tensor.Reshape] that never copies, so a write to the result always reaches t.
// Where Reshape would copy, it gives [ErrLayout].
func (t *Tensor[T]) View(shape ...int) *Tensor[T] { return typed[T](t.untyped().ReshapeView(shape)) }

// Bitcast returns a view that reads the bytes of a as elements of type U. If U has another
// size, the last axis grows or shrinks to hold the same bytes, as in NumPy's view. That axis must
// then have a stride of 1. For a wider U, each line must also begin at a multiple of U's size, or
// the error is [ErrLayout]: Clone first.
//
// A bool must be 0 or 1. So numbers cannot be viewed as bools, which ops.Cast makes instead,
// and bools that are viewed as numbers cannot be written, nor shared by Data or an accessor.
func Bitcast[U, T Element](a *Tensor[T]) *Tensor[U] {
	return typed[U](a.untyped().Bitcast(dtype.Of[U]()))
}

// Diagonal returns a view in which the last two axes give way to one, with their
// elements (i, i+k). The main diagonal is k = 0, a positive k lies above it, and one
// outside the matrix is empty. Unlike NumPy's, the view can be written to. A
// diagonal that cuts unevenly across the parts of a nested mode is an error.
func (t *Tensor[T]) Diagonal(k int) *Tensor[T] { return typed[T](t.untyped().Diagonal(k)) }

// Tile cuts t into blocks of the given shape, and returns a view of the one at
// coords: with shape (p,q), element (i,j) of tile (r,c) is element (r*p+i, c*q+j) of t.
// Tiles at the far edges are clipped. Both slices have one entry for each axis, and
// coords count from 0.
//
// A tile that lies within one tile of a tiled layout has a flat layout. As in
// [Tensor.Slice], one that cuts unevenly across a nested mode is an error.
func (t *Tensor[T]) Tile(shape, coords []int) *Tensor[T] {
	return typed[T](t.untyped().Tile(shape, coords))
}

// Distribute covers t with copies of a thread layout, which has one mode for each
// leading axis, and returns a view of the elements that fall to one thread. If threads has
// the shape (p,q) and maps (r,c) to id, element (i,j) is element (i*p+r, j*q+c) of t.
// Further axes stay whole, so after [Tensor.Vectorize] each thread gets vectors.
//
// Where the shape of threads does not divide that of t, some threads get fewer
// elements, and one that lies beyond t gets an empty view. It is an error if no
// coordinate or several map to id, or if the view cuts unevenly across a nested mode.
func (t *Tensor[T]) Distribute(threads layout.Layout, id int) *Tensor[T] {
	return typed[T](t.untyped().Distribute(threads, id))
}

// Vectorize returns a view that groups the elements into vectors, with one width for
// each axis. Widths (p,q) turn the shape (M,N) into (M/p, N/q, p, q), whose element
// (r,c,i,j) is element (r*p+i, c*q+j) of t. It is an error if a width does not divide
// its axis, or cuts unevenly across a nested mode.
func (t *Tensor[T]) Vectorize(widths ...int) *Tensor[T] {
	return typed[T](t.untyped().Vectorize(widths))
}
