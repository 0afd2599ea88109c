package tilerun

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/gokernel/tilecode"
)

// eachRun visits the parts of a tile of windows that lie within the images. Each is in one row of pixels, and starts at a column of the tile.
func (v View) eachRun(rows, columns, i, j int, tap [2]int, w tilecode.Window[int], visit func(column int, part window)) {
	const images, channels, height, width = tilecode.Images, tilecode.Channels, tilecode.Height, tilecode.Width
	w = tilecode.Filled(w)
	var counts, starts [2]int
	for axis, size := range v.sizes[height:] {
		counts[axis] = tilesIn(size+2*w.Padding[axis]-(w.Size[axis]-1)*w.Dilation[axis], w.Stride[axis])
		starts[axis] = tap[axis]*w.Dilation[axis] - w.Padding[axis]
	}
	all, step := v.sizes[images]*counts[0]*counts[1], w.Stride[1]
	if i < 0 || i >= tilesIn(v.sizes[channels], rows) || j < 0 || j >= tilesIn(all, columns) {
		return
	}
	part := window{rows: span{min(rows, v.sizes[channels]-i*rows), v.strides[channels], v.places[channels]}}
	for at, end := j*columns, min(j*columns+columns, all); at < end; at += counts[1] - at%counts[1] {
		line, left := at/counts[1], starts[1]+at%counts[1]*step
		skipped := tilesIn(max(-left, 0), step)
		first := coordinate{line / counts[0], i * rows, starts[0] + line%counts[0]*w.Stride[0], left + skipped*step}
		count := min(min(end-at, counts[1]-at%counts[1])-skipped, tilesIn(max(v.sizes[width]-first[width], 0), step))
		if count <= 0 || uint(first[height]) >= uint(v.sizes[height]) {
			continue
		}
		part.offset, part.place, part.columns = 0, 0, span{count, step * v.strides[width], step}
		for axis, c := range first {
			part.offset, part.place = part.offset+c*v.strides[axis], part.place+c*v.places[axis]
		}
		visit(at-j*columns+skipped, part)
	}
}

// LoadWindows copies one pixel of some windows to row-major memory that holds zeros.
func (v View) LoadWindows(tile unsafe.Pointer, rows, columns, i, j int, tap [2]int, w tilecode.Window[int]) {
	v.eachRun(rows, columns, i, j, tap, w, func(column int, part window) {
		v.load(part, plane{unsafe.Add(tile, column*v.size), columns, 1})
	})
}

// StorePixels copies a row-major tile to some pixels.
func (v View) StorePixels(tile unsafe.Pointer, rows, columns, i, j int) {
	v.mustBeWritten()
	v.eachRun(rows, columns, i, j, [2]int{}, tilecode.Window[int]{}, func(column int, part window) {
		v.store(part, plane{unsafe.Add(tile, column*v.size), columns, 1})
	})
}
