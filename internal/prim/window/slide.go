package window

import (
	"math"

	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

// A slide places length windows along an axis of size pixels. It counts in integers, so that positions
// do not drift: pixel j lies at j×unit, and window i covers the extent positions from i×pitch + offset on.
// Its taps are every gap-th pixel there, and it has at least one. unit or gap is 1.
type slide struct {
	size, length          int
	pitch, offset, extent int
	unit, gap             int
	// limit, unless it is 0, is the end of the padding, which then counts in a mean.
	limit int
	// With tent, a tap weighs its distance from the nearest position outside the window. Otherwise it weighs 1.
	tent bool
}

// isIdentity reports whether each window is just its own pixel.
func (s *slide) isIdentity() bool {
	return s.length == s.size && s.pitch == s.unit && -s.offset < s.unit && s.offset+s.extent <= s.unit
}

func (s *slide) start(window int) int { return window*s.pitch + s.offset }

// span returns the pixels of the image that count windows cover, from the first on.
func (s *slide) span(first, count int) (low, end int) {
	low, end = max(s.start(first), 0), s.start(first+count-1)+s.extent
	if s.unit > 1 {
		low, end = (low+s.unit-1)/s.unit, (end+s.unit-1)/s.unit
	}
	return low, min(end, s.size)
}

// maxSpan bounds the length of a span.
func (s *slide) maxSpan(count int) int {
	return min(ints.CeilDiv((count-1)*s.pitch+s.extent, s.unit), s.size)
}

// maxTaps bounds the taps of a window.
func (s *slide) maxTaps() int { return ints.CeilDiv(s.maxSpan(1), s.gap) }

// maxTotal bounds the sum of a window's weights.
func (s *slide) maxTotal() float64 {
	if s.tent {
		return float64((s.extent+1)/2) * float64(s.maxTaps())
	}
	return float64(ints.CeilDiv(s.extent, s.gap*s.unit))
}

// taps returns the first pixel of a window, and how many it has.
func (s *slide) taps(window int) (first, count int) {
	first, end := s.span(window, 1)
	if s.gap == 1 {
		return first, end - first
	}
	if start := s.start(window); start < 0 {
		first = start + ints.RoundUp(-start, s.gap)
	}
	return first, (end - first + s.gap - 1) / s.gap
}

// total returns the sum of a window's weights, with any padding that counts.
func (s *slide) total(window, first, count int) float64 {
	switch {
	case s.limit != 0:
		return float64(ints.CeilDiv(min(s.extent, s.limit-s.start(window)), s.gap))
	case !s.tent:
		return float64(count)
	}
	// The weights rise by unit from tap to tap, and then fall.
	position := first*s.unit - s.start(window)
	rising := min((s.extent/2-position+s.unit)/s.unit, count)
	series := func(lowest, terms int) float64 { return float64(terms) * float64(2*lowest+(terms-1)*s.unit) / 2 }
	return series(position+1, rising) + series(s.extent-position-(count-1)*s.unit, count-rising)
}

// scaleFor returns the greatest power of two that brings a total, which is a whole number, to at most 1.
func scaleFor(total float64) float64 {
	const fraction = 1<<52 - 1
	return 1 / math.Float64frombits((math.Float64bits(total)+fraction)&^fraction)
}

// Past maxShortTaps, a sum in float32 would drift, and past maxShortTotal its weights would be rounded.
const maxShortTaps, maxShortTotal = 256, 1 << 24

// isShort reports whether float32 suffices for the windows.
func (s *slide) isShort() bool { return s.maxTaps() <= maxShortTaps && s.maxTotal() <= maxShortTotal }
