package window

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// A Filter is nn.Filter.
type Filter int

// The filters.
const (
	Bilinear Filter = iota
	BilinearAliased
	Nearest
)

// maxPosition keeps the arithmetic of a slide within int.
const maxPosition = 1 << 60

// Resize is nn.Resize.
func Resize(x *core.Tensor, size [2]int, filter Filter) *core.Tensor {
	return record("Resize", x, func(kind dtype.Kind, height, width int) (f folding, err error) {
		f.kind, f.mean = kind, filter != Nearest
		switch {
		case min(size[0], size[1]) < 1:
			return f, fmt.Errorf("%w: Size is %v, and needs a height and a width of at least 1", fault.ErrShape, size)
		case filter < Bilinear || filter > Nearest:
			return f, fmt.Errorf("%w: there is no filter %d", fault.ErrValue, filter)
		case filter == Nearest:
			// The maximum of one unsigned number keeps its bits.
			f.kind = [...]dtype.Kind{1: dtype.Uint8, 2: dtype.Uint16, 4: dtype.Uint32, 8: dtype.Uint64}[kind.Size()]
		case kind == dtype.Bool || kind.IsInteger() && kind.Size() > 2:
			return f, fmt.Errorf("%w: a bilinear filter takes floats, and integers of 8 or 16 bits: use the filter Nearest for masks and labels, or cast the %v", fault.ErrValue, kind)
		}
		if f.down, err = filter.slide(height, size[0]); err != nil {
			return f, err
		}
		f.across, err = filter.slide(width, size[1])
		return f, err
	})
}

// slide lays both the pixels and the windows over one line, each at the centre of its own equal part.
func (f Filter) slide(size, length int) (slide, error) {
	common := size
	for other := length; other != 0; {
		common, other = other, common%other
	}
	// These are half of the distance between windows, and between pixels.
	window, pixel := size/common, length/common
	if size > maxPosition/pixel {
		return slide{}, fmt.Errorf("%w: the product of the sizes %d and %d is past the limit of 2^60", fault.ErrShape, size, length)
	}
	s := slide{size: size, length: length, pitch: 2 * window, unit: 2 * pixel, gap: 1, tent: f != Nearest}
	radius := s.unit
	if f == Bilinear {
		radius = max(s.unit, s.pitch)
	}
	s.offset, s.extent = window-pixel-radius+1, 2*radius-1
	if f == Nearest { // of two that are equally near, the later
		s.offset, s.extent = window-s.unit+1, s.unit
	}
	return s, nil
}
