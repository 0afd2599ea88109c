package window

import (
	"math"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

// A band has a row of length adjacent values for each of count pixels, from first on. They are pitch bytes apart.
type band struct {
	memory                      unsafe.Pointer
	first, count, pitch, length int
}

func (b *band) at(pixel int) unsafe.Pointer { return unsafe.Add(b.memory, (pixel-b.first)*b.pitch) }

// fold takes a band into the windows from first to end, which have a row each from rows on. The bands must come
// in order. It returns the first window that needs a later one, and the first pixel that any window needs of those.
func (w *worker) fold(s *slide, first, end int, rows unsafe.Pointer, b *band) (pending, next int) {
	bandEnd := b.first + b.count
	pending, next = end, s.size
	for window := first; window < end; window++ {
		pixel, count := s.taps(window)
		from, to := s.tapsBefore(b.first-pixel, count), s.tapsBefore(bandEnd-pixel, count)
		if to < count {
			pending, next = min(pending, window), min(next, pixel+to*s.gap)
		}
		if from == to {
			if pixel >= bandEnd && s.start(window) >= 0 { // and so are those of all later windows
				break
			}
			continue
		}
		row := unsafe.Add(rows, (window-first)*b.length*w.size)
		if n := s.together(window, end, b, w.size); n > 1 {
			// One long row has a window at every pixel, and those between two strides are dropped.
			long := *b
			long.length *= (n-1)*s.pitch + 1
			w.take(s, window, pixel, count, 0, count, unsafe.Pointer(&w.run), &long)
			w.table.Move(w.size, row, unsafe.Pointer(&w.run), []inner.Span{{Size: b.length, To: w.size, From: w.size}, {Size: n, To: b.pitch, From: s.pitch * b.pitch}})
			window += n - 1
			continue
		}
		w.take(s, window, pixel, count, from, to, row, b)
	}
	return pending, next
}

// together returns how many windows from first on are best folded as one: those of a pool that lie wholly in a band
// whose rows are adjacent, and too short to repay a call.
func (s *slide) together(first, end int, b *band, size int) int {
	room := b.first + b.count - s.start(first) - s.extent
	if s.unit > 1 || b.pitch != b.length*size || s.pitch*b.pitch > shortStepBytes || s.start(first) < b.first || room < 0 {
		return 1
	}
	return min(end-first, room/s.pitch+1, runBytes/(s.pitch*b.pitch))
}

// take folds into a row the taps from from to to of a window, which has count of them from a pixel on.
func (w *worker) take(s *slide, window, pixel, count, from, to int, row unsafe.Pointer, b *band) {
	if !w.mean {
		w.takeGreatest(row, b.at(pixel+from*s.gap), s.gap*b.pitch, to-from, b.length, from > 0)
		return
	}
	total := s.total(window, pixel, count)
	scale := scaleFor(total)
	for ; from < to; from += maxShortTaps {
		terms := min(to-from, maxShortTaps)
		w.weigh(s, (pixel+from)*s.unit-s.start(window), terms, scale)
		// The sum is the product of one row of weights by the taps.
		w.table.Gemms[w.work].Tiles(row, unsafe.Pointer(&w.weights), b.at(pixel+from*s.gap), 0, 0, w.size, s.gap*b.pitch, inner.PanelBytes, 1, b.length, terms, from > 0)
	}
	if to == count && total*scale != 1 {
		w.divide(row, b.length, total*scale)
	}
}

// tapsBefore returns how many of count taps are less than some pixels from the first.
func (s *slide) tapsBefore(pixels, count int) int {
	if pixels > 0 && s.gap > 1 {
		pixels = ints.CeilDiv(pixels, s.gap)
	}
	return min(max(pixels, 0), count)
}

// takeGreatest sets a row to the maximum of count others, and with more of itself too.
func (w *worker) takeGreatest(row, taps unsafe.Pointer, step, count, length int, more bool) {
	greatest, sofar, first := w.table.Ops[op.Maximum][w.work], row, 0
	if !more {
		sofar, first = taps, 1
	}
	for k := first; k < count; k++ {
		greatest(row, sofar, unsafe.Add(taps, k*step), nil, length)
		sofar = row
	}
	if sofar != row {
		inner.CopyBytes(row, taps, length*w.size)
	}
}

// weigh sets the worker's weights to those of count taps, from a position in their window on.
func (w *worker) weigh(s *slide, position, count int, scale float64) {
	narrow := (*[maxShortTaps]float32)(unsafe.Pointer(&w.weights))
	for k := range count {
		weight := scale
		if s.tent {
			weight *= float64(min(position+1, s.extent-position))
			position += s.unit
		}
		if w.work == dtype.Float32 {
			narrow[k] = float32(weight)
		} else {
			w.weights[k] = weight
		}
	}
}

func (w *worker) divide(row unsafe.Pointer, length int, by float64) {
	loop, divisors := w.table.Repeating[op.Div][w.work], inner.RepeatedBytes/w.size
	each := length
	if loop == nil {
		loop, each = w.table.Ops[op.Div][w.work], divisors
	}
	word := math.Float64bits(by)
	if w.work == dtype.Float32 {
		word = uint64(math.Float32bits(float32(by))) * (1<<32 + 1)
	}
	for i := range w.divisors {
		w.divisors[i] = word
	}
	for first := 0; first < length; first += each {
		sums := unsafe.Add(row, first*w.size)
		loop(sums, sums, unsafe.Pointer(&w.divisors), nil, min(each, length-first))
	}
}
