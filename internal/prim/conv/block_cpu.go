package conv

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

// packedBytes is the width of the panels that are packed at a time, which the widest micro-kernel takes together.
const packedBytes = 4 * inner.PanelBytes

// A worker is one core's state.
type worker struct {
	*cpuPlan
	table *inner.Table
	// weights are row-major. They, the staged pixels, the sums and the panels have the kind of the sums.
	weights, staged, sums, panels unsafe.Pointer
	// narrow has pixels or results in their own kind, if that is another.
	narrow unsafe.Pointer
	// These are the first of the block.
	image, firstPlane, filter, row, column int
}

// room counts the elements of the staged pixels and of the sums. A loop may read a step past the last copy.
func (w *worker) room() (staged, sums int) {
	return w.copyAt(w.channels.chunk, 0, 0) + max(packedBytes, inner.FilterBytes)/w.kind.Partial().Size(), w.filters.chunk * w.line
}

func (w *worker) scratchBytes() int {
	staged, sums := w.room()
	size := w.kind.Partial().Size() + w.kind.Size()*ints.OneIf(w.kind != w.kind.Partial())
	return (staged+sums)*size + len(w.starts)*packedBytes
}

func (w *worker) divide(scratch unsafe.Pointer) {
	staged, sums := w.room()
	size := w.kind.Partial().Size()
	w.panels, w.staged = scratch, unsafe.Add(scratch, len(w.starts)*packedBytes)
	w.sums = unsafe.Add(w.staged, staged*size)
	if w.kind != w.kind.Partial() {
		w.narrow = unsafe.Add(w.sums, sums*size)
	}
	// What lies between the copies is summed too, and subnormal litter would be slow.
	clear(inner.BytesAt(w.staged, staged*size))
}

func (w *worker) convolve(block int) {
	next := func(c *cut) (first int) {
		first, block = block%c.chunks()*c.chunk, block/c.chunks()
		return first
	}
	down, across := &w.height.taps, &w.width.taps
	w.filter, w.column, w.row, w.firstPlane = next(&w.filters), next(&w.width.results), next(&w.height.results), next(&w.planes)
	w.image = block
	term := 0
	for channel := 0; channel < w.channels.size; channel += w.channels.chunk {
		for i := 0; i < down.size; i += down.chunk {
			for j := 0; j < across.size; j += across.chunk {
				count := w.channels.from(channel) * down.from(i) * across.from(j)
				w.stage(channel, i, j)
				w.addTerms(term, count)
				term += count
			}
		}
	}
	w.store()
}

// inside returns which of some pixels that are a stride apart lie in the image.
func (w *window) inside(first, count int) (from, end int) {
	before := func(pixel int) int {
		if pixel <= first {
			return 0
		}
		return min((pixel-first-1)/w.stride+1, count)
	}
	return before(0), before(w.pixels)
}

// stage makes the copies for the chunk that starts at a channel and a tap.
func (w *worker) stage(channel, tapRow, tapColumn int) {
	size, to, y, x := w.kind.Size(), w.staged, &w.height, &w.width
	if w.narrow != nil {
		to = w.narrow
	}
	depth, pitch := w.channels.from(channel), w.across.length
	origin := w.image*w.images.in + w.firstPlane*w.planes.in + channel*w.channels.in
	if w.narrow != nil || w.Padding != [2]int{} {
		clear(inner.BytesAt(to, w.copyAt(depth, 0, 0)*size))
	}
	for i := range w.down.copies {
		row := w.row*y.stride + (tapRow+i)*y.dilation - y.padding
		top, bottom := y.inside(row, w.down.length)
		for j := range w.across.copies {
			column := w.column*x.stride + (tapColumn+j)*x.dilation - x.padding
			left, right := x.inside(column, pitch)
			if top == bottom || left == right {
				continue
			}
			from := origin + (row+top*y.stride)*y.results.in + (column+left*x.stride)*x.results.in
			move(w.table, size, unsafe.Add(to, (w.copyAt(0, i, j)+top*pitch+left)*size), unsafe.Add(w.x.host(w.kind), from*size),
				inner.Span{Size: right - left, To: 1, From: x.stride * x.results.in},
				inner.Span{Size: bottom - top, To: pitch, From: y.stride * y.results.in},
				inner.Span{Size: depth, To: w.copyAt(1, 0, 0), From: w.channels.in},
				inner.Span{Size: w.planes.from(w.firstPlane), To: w.plane, From: w.planes.in})
		}
	}
	if w.narrow != nil {
		w.table.Casts[w.kind][dtype.Float32](w.staged, to, nil, w.copyAt(depth, 0, 0))
	}
}

// addTerms adds the staged chunk to the sums. The first one sets them.
func (w *worker) addTerms(first, count int) {
	kind := w.kind.Partial()
	size, filters := kind.Size(), w.filters.from(w.filter)
	runs, length := w.planes.from(w.firstPlane), (w.height.results.from(w.row)-1)*w.across.length+w.width.results.from(w.column)
	group := w.firstPlane
	if w.Groups == 1 {
		group, runs, length = 0, 1, (runs-1)*w.plane+length
	}
	line, filterPitch := w.line*size, w.terms()*size
	for run := range runs {
		sums, pixels := unsafe.Add(w.sums, run*w.plane*size), unsafe.Add(w.staged, run*w.plane*size)
		weights := unsafe.Add(w.weights, ((group+run)*w.filters.size+w.filter)*filterPitch+first*size)
		if !w.multiplies() {
			for f := range filters {
				w.table.Filters[kind](unsafe.Add(sums, f*line), pixels, unsafe.Add(weights, f*filterPitch), unsafe.Pointer(&w.starts[0]),
					count, ints.CeilDiv(length*size, inner.FilterBytes), first > 0)
			}
			continue
		}
		for at := 0; at < length*size; at += packedBytes {
			w.pack(unsafe.Add(pixels, at), count)
			columns := ints.RoundUp(min(packedBytes, length*size-at), inner.PanelBytes) / size
			for f := 0; f < filters; f += inner.StripRows {
				w.table.Gemms[kind].Tiles(unsafe.Add(sums, f*line+at), unsafe.Add(weights, f*filterPitch), w.panels,
					line, filterPitch, size, packedBytes, inner.PanelBytes, min(inner.StripRows, filters-f), columns, count, first > 0)
			}
		}
	}
}

// pack fills the panels with some terms. Those of one tap are evenly spaced, so with many channels one move takes them.
func (w *worker) pack(pixels unsafe.Pointer, count int) {
	const manyChannels = 8
	if w.channels.chunk < manyChannels {
		for i, start := range w.starts[:count] {
			inner.CopyBytes(unsafe.Add(w.panels, i*packedBytes), unsafe.Add(pixels, start), packedBytes)
		}
		return
	}
	taps := w.taps()
	for i, start := range w.starts[:taps] {
		spans := []inner.Span{{Size: packedBytes, To: 1, From: 1}, {Size: count / taps, To: taps * packedBytes, From: w.starts[taps]}}
		w.table.Move(1, unsafe.Add(w.panels, i*packedBytes), unsafe.Add(pixels, start), spans)
	}
}

func (w *worker) store() {
	y, x, from, filters := &w.height.results, &w.width.results, w.sums, w.filters.from(w.filter)
	if w.narrow != nil {
		w.table.Casts[dtype.Float32][w.kind](w.narrow, from, nil, filters*w.line)
		from = w.narrow
	}
	size := w.kind.Size()
	to := w.image*w.images.out + w.firstPlane*w.planes.out + w.filter*w.filters.out + w.row*y.out + w.column*x.out
	move(w.table, size, unsafe.Add(w.out.host(w.kind), to*size), from,
		inner.Span{Size: x.from(w.column), To: x.out, From: 1},
		inner.Span{Size: y.from(w.row), To: y.out, From: w.across.length},
		inner.Span{Size: filters, To: w.filters.out, From: w.line},
		inner.Span{Size: w.planes.from(w.firstPlane), To: w.planes.out, From: w.plane})
}
