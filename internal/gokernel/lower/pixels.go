package lower

import (
	"math/bits"

	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/gokernel/fragment"
	"github.com/layouttensor/layouttensor/internal/gokernel/tilecode"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

// This file has what is particular to tiles whose columns are windows on images. The kernel's own checks
// keep their numbers and coordinates within 32 bits.

// windowOf returns a load's window, and reports whether the launch can know it.
func (k *kernel) windowOf(l *Launch, p *tilecode.Pixels) (w tilecode.Window[int], known bool) {
	scalars, known := l.appendScalars(make([]byte, 0, 512), 0), true
	w = tilecode.MapWindow(k.origins[p], func(o tilecode.Origin) int {
		if known = known && o.Known; known && o.InParameter {
			return int(order.Uint64(scalars[o.Number:]))
		}
		return o.Number
	})
	return tilecode.Filled(w), known
}

// formOfPixels has a unit stride only along the channels, since pixels have no one stride.
func (k *kernel) formOfPixels(l *Launch, t *Tensor, place *tilecode.Place) form {
	f := formOf(t, place.Axes)
	if !f.transposed {
		run := 1
		if k.origins[place.Pixels] == zeroWindow {
			run = adjacentPixels(t)
		}
		return form{paired: run > 1, pixelRun: uint8(run)}
	}
	w, known := k.windowOf(l, place.Pixels)
	for _, axis := range [...]int{tilecode.Images, tilecode.Height} {
		f.boxed = f.boxed && (t.Sizes[axis] == 1 || t.Strides[axis] > 0)
	}
	slides := slidesOf(w)
	f.boxed, f.dropped = f.boxed && known && slides[0].Fits(t.Sizes[tilecode.Width]) && slides[1].Fits(t.Sizes[tilecode.Height]), 0
	return f
}

var zeroWindow = tilecode.MapWindow(tilecode.Window[int]{}, func(int) tilecode.Origin { return tilecode.Origin{Known: true} })

// adjacentPixels returns the most pixels, a power of two, such that each so many make an aligned vector.
func adjacentPixels(t *Tensor) int {
	size, run := t.Kind.Size(), 1
	starts := int(t.Address)/size | fragment.ChunkBytes/size
	for _, axis := range [...]int{tilecode.Width, tilecode.Height, tilecode.Images} {
		switch {
		case t.Sizes[axis] == 1:
		case t.Strides[axis] == run:
			run *= t.Sizes[axis]
		default: // which ends the run, and no later stride may lengthen it
			starts, run = starts|run|t.Strides[axis], 0
		}
	}
	if t.Sizes[tilecode.Channels] > 1 {
		starts |= t.Strides[tilecode.Channels]
	}
	return 1 << bits.TrailingZeros(uint(starts|run))
}

// windowMap returns the map for the engine's im2col mode.
func (s *step) windowMap(t *Tensor, w tilecode.Window[int]) launch.TensorMap {
	m := s.emptyMap(t, tilecode.MaxRank)
	for i, axis := range [...]int{tilecode.Channels, tilecode.Width, tilecode.Height, tilecode.Images} {
		if m.Sizes[i], m.Strides[i] = t.Sizes[axis], t.Strides[axis]*m.ElementBytes; t.Sizes[axis] == 1 {
			m.Strides[i] = fragment.ChunkBytes
		}
	}
	m.Slides = slidesOf(w)
	return m
}

func slidesOf(w tilecode.Window[int]) (slides [2]launch.Slide) {
	for i := range 2 {
		slides[1-i] = launch.Slide{Lower: -w.Padding[i], Upper: w.Padding[i] - (w.Size[i]-1)*w.Dilation[i], Step: w.Stride[i]}
	}
	return slides
}

// A slider finds the windows of one tile. Its fields are registers of 32 bits, and its pairs are for the height and the width.
type slider struct {
	*writer
	// first is the number of the tile's first window.
	first, images string
	// counts has the windows along each axis of an image.
	sizes, counts, strides, paddings [2]string
}

// narrow returns an operand in 32 bits.
func (w *writer) narrow(operand string) string {
	return w.Compute("cvt.u32.u64", w.Long("mov.b64", operand))
}

// positive is narrow for one whose zero means 1.
func (w *writer) positive(operand string) string { return w.Compute("max.u32", w.narrow(operand), "1") }

// firstWindow brings a tile that is far past the last window nearer.
func (w *writer) firstWindow(s *step) string {
	index := w.Long("min.u64", s.Place.At[tilecode.Width], number(ints.CeilDiv(tilecode.MaxPixels, s.Type.Columns)))
	return w.Compute("mul.lo.u32", w.narrow(index), number(s.Type.Columns))
}

// tap returns the distance along an axis from the corner of each window to its pixel.
func (w *writer) tap(s *step, axis int) string {
	return w.Compute("mul.lo.u32", w.narrow(s.Place.Pixels.Tap[axis]), w.positive(s.Place.Pixels.Dilation[axis]))
}

func (w *writer) sliderOf(s *step) *slider {
	size := func(axis int) string { return w.parameterWord(w.offsets.tensors[s.Place.Tensor] + 8 + 16*axis) }
	v, window := &slider{writer: w, first: w.firstWindow(s), images: size(tilecode.Images)}, s.Place.Pixels
	for i := range 2 {
		v.sizes[i], v.strides[i], v.paddings[i] = size(tilecode.Height+i), w.positive(window.Stride[i]), w.narrow(window.Padding[i])
		last := w.Compute("sub.u32", w.Compute("mad.lo.u32", v.paddings[i], "2", v.sizes[i]), "1")
		reach := w.Compute("mul.lo.u32", w.Compute("sub.u32", w.positive(window.Size[i]), "1"), w.positive(window.Dilation[i]))
		// A store's images may have no pixels.
		v.counts[i] = w.Compute("max.u32", w.Compute("add.u32", w.Compute("div.u32", w.Compute("sub.u32", last, reach), v.strides[i]), "1"), "1")
	}
	return v
}

// corner returns the image and the first pixel of the window in a column.
func (v *slider) corner(column string) (image string, corner [2]string) {
	image = v.Compute("add.u32", v.first, column)
	for _, i := range [...]int{1, 0} {
		var place string
		image, place = v.divide(image, v.counts[i])
		corner[i] = v.Compute("sub.u32", v.Compute("mul.lo.u32", place, v.strides[i]), v.paddings[i])
	}
	return image, corner
}

// A pixel is where a column lies: so many bytes into its channel, if inside holds.
type pixel struct{ offset, inside string }

// pixelsFrom returns what finds the pixel so many columns after one.
func (w *writer) pixelsFrom(s *step, first string) func(column int) pixel {
	v, taps, known := w.sliderOf(s), [2]string{w.tap(s, 0), w.tap(s, 1)}, map[int]pixel{}
	return func(column int) pixel {
		if p, ok := known[column]; ok {
			return p
		}
		image, corner := v.corner(w.Compute("add.u32", first, number(column)))
		p := pixel{"0", w.Flag("mov.pred", "1")}
		move := func(axis int, coordinate, size string) {
			stride := w.Long("ld.param.s64", parameterAt(w.offsets.tensors[s.Place.Tensor]+16+16*axis))
			p.offset = w.Long("mad.lo.s64", w.Long("cvt.u64.u32", coordinate), stride, p.offset)
			p.inside = w.Flag("and.pred", p.inside, w.Flag("setp.lt.u32", coordinate, size))
		}
		move(tilecode.Images, image, v.images)
		for i := range 2 {
			move(tilecode.Height+i, w.Compute("add.u32", corner[i], taps[i]), v.sizes[i])
		}
		known[column] = p
		return p
	}
}

// windowCorner returns the coordinates in its map of the window in a column.
// The divisions would take longer than a small tile's product, so they are skipped while the windows stay the same.
func (w *writer) windowCorner(s *step, column string) []string {
	w.awaitAhead()
	last := w.cursors[s].lastCorner
	w.When(w.Flag("setp.ne.u32", w.firstWindow(s), last[0]), func() {
		v := w.sliderOf(s)
		image, corner := v.corner(column)
		for i, from := range [...]string{v.first, w.Compute("min.u32", image, v.images), corner[0], corner[1]} {
			w.Line("mov.b32 %s, %s", last[i], from)
		}
	})
	return []string{w.boxStart(s, tilecode.Channels, s.Type.Rows), last[3], last[2], last[1]}
}
