package conv

import "github.com/layouttensor/layouttensor/internal/ir/ints"

// A cut is one loop of a convolution, which is taken a chunk at a time. Its strides count elements.
type cut struct{ size, chunk, in, out, weight int }

func (c *cut) chunks() int { return ints.CeilDiv(c.size, c.chunk) }

// from returns the size of the chunk that starts at first.
func (c *cut) from(first int) int { return min(c.chunk, c.size-first) }

// limit makes the chunks as even as they can be, with no more than most in each.
func (c *cut) limit(most int) { c.chunk = ints.EvenPart(c.size, most) }

// A window is the height or the width. Result r and tap t meet at pixel r×stride + t×dilation - padding.
// The stride of the results in the image is that of its pixels.
type window struct {
	results, taps                     cut
	pixels, stride, dilation, padding int
}

// periods returns the fewest results and the fewest taps that span as many pixels.
func (w *window) periods() (results, taps int) {
	common := gcd(w.stride, w.dilation)
	return w.dilation / common, w.stride / common
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// loops are those of a convolution. The filters and the channels are those of one group. The planes are the
// groups. If there is only one they are the images, which then share their weights, and images has a size of 1.
type loops struct {
	images, planes, filters, channels cut
	height, width                     window
}

func (t *task) loops() loops {
	x, out, weight := &t.x.strides, &t.out.strides, &t.weight.strides
	filters, depth := t.groupFilters(), t.groupChannels()
	side := func(i int) window {
		axis := height + i
		return window{
			results: cut{size: t.out.sizes[axis], chunk: 1, in: x[axis], out: out[axis]},
			taps:    cut{size: t.weight.sizes[axis], chunk: 1, weight: weight[axis]},
			pixels:  t.x.sizes[axis], stride: t.Stride[i], dilation: t.Dilation[i], padding: t.Padding[i],
		}
	}
	l := loops{
		images:   cut{size: t.x.sizes[batch], chunk: 1, in: x[batch], out: out[batch]},
		planes:   cut{size: t.Groups, chunk: 1, in: depth * x[channels], out: filters * out[channels], weight: filters * weight[batch]},
		filters:  cut{size: filters, chunk: 1, out: out[channels], weight: weight[batch]},
		channels: cut{size: depth, chunk: 1, in: x[channels], weight: weight[channels]},
		height:   side(0), width: side(1),
	}
	if t.Groups == 1 {
		l.images, l.planes = l.planes, l.images
	}
	return l
}

// channelsAreNearer reports whether the image's memory runs along its channels, rather than along a window.
func (t *task) channelsAreNearer(w *window) bool {
	return t.x.sizes[channels] > 1 && ints.Abs(t.x.strides[channels]) < ints.Abs(w.results.in)
}

// terms counts those of one result.
func (l *loops) terms() int { return l.channels.size * l.height.taps.size * l.width.taps.size }
