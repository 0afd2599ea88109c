package tilerun

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/fault"
)

// A span is the part of a tile's side that lies within a tensor.
type span struct {
	count int
	// stride steps through the tensor's memory, and placeStride through its row-major order.
	stride, placeStride int
}

// A window is the part of a tile that lies within a tensor.
type window struct {
	offset, place int
	rows, columns span
}

// window finds the tile at i and j. In a view of one axis, one side is 1, and its index is 0.
func (v View) window(rows, columns, i, j int) window {
	w := window{offset: v.offset, place: v.place, rows: span{count: 1}, columns: span{count: 1}}
	cut := func(axis, size, index int) span {
		if index < 0 || index >= tilesIn(v.sizes[axis], size) {
			return span{}
		}
		first := index * size
		w.offset, w.place = w.offset+first*v.strides[axis], w.place+first*v.places[axis]
		return span{min(size, v.sizes[axis]-first), v.strides[axis], v.places[axis]}
	}
	switch {
	case v.rank-v.fixed == 2:
		w.rows, w.columns = cut(v.axis(0), rows, i), cut(v.axis(1), columns, j)
	case rows == 1:
		w.columns = cut(v.fixed, columns, i+j)
	case columns == 1:
		w.rows = cut(v.fixed, rows, i+j)
	default:
		panic(misused(fault.ErrShape, "a Tensor1 takes a row or a column, and not a %d×%d tile", rows, columns))
	}
	return w
}

// Load copies the tile at i and j to row-major memory that holds zeros.
func (v View) Load(tile unsafe.Pointer, rows, columns, i, j int) {
	if w := v.window(rows, columns, i, j); w.rows.count > 0 && w.columns.count > 0 {
		v.load(w, plane{tile, columns, 1})
	}
}

// Store copies a row-major tile to i and j.
func (v View) Store(tile unsafe.Pointer, rows, columns, i, j int) {
	v.mustBeWritten()
	if w := v.window(rows, columns, i, j); w.rows.count > 0 && w.columns.count > 0 {
		v.store(w, plane{tile, columns, 1})
	}
}

func (v View) mustBeWritten() {
	if !v.written {
		panic(misused(fault.ErrNotCompiled, "the kernel did not write tensor %d when it was compiled: run go generate in its package", v.number))
	}
}

func (v View) load(w window, to plane) {
	if v.written {
		v.claim(w, false)
	}
	v.move(w, to, v.plane(w))
}

func (v View) store(w window, from plane) {
	v.claim(w, true)
	v.move(w, v.plane(w), from)
}

// A plane is memory with two strides, which count elements.
type plane struct {
	first       unsafe.Pointer
	row, column int
}

func (v View) plane(w window) plane {
	return plane{unsafe.Add(v.origin, w.offset*v.size), w.rows.stride, w.columns.stride}
}

func (v View) move(w window, to, from plane) {
	switch v.size {
	case 1:
		move[uint8](w, to, from)
	case 2:
		move[uint16](w, to, from)
	case 4:
		move[uint32](w, to, from)
	default:
		move[uint64](w, to, from)
	}
}

func move[E uint8 | uint16 | uint32 | uint64](w window, to, from plane) {
	size, columns := int(unsafe.Sizeof(E(0))), w.columns.count
	for row := range w.rows.count {
		dst, src := unsafe.Add(to.first, row*to.row*size), unsafe.Add(from.first, row*from.row*size)
		if to.column == 1 && from.column == 1 {
			copy(unsafe.Slice((*E)(dst), columns), unsafe.Slice((*E)(src), columns))
			continue
		}
		for column := range columns {
			*(*E)(unsafe.Add(dst, column*to.column*size)) = *(*E)(unsafe.Add(src, column*from.column*size))
		}
	}
}
