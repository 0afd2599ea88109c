package lower

import (
	"github.com/layouttensor/layouttensor/internal/gokernel/tilecode"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

// A window is a thread's view of a tile in its tensor, from some row and column on.
type window struct {
	// Each pair has one entry for the rows and one for the columns: the stride in bytes, which is a
	// register unless unit has it, and how many are left inside the tensor.
	strides, left [2]string
	unit          [2]int
	// known has the address of the first element, and of others as they are needed.
	known map[point]string
	// pixelAt is nil unless the columns are windows on images. Their stride is then 0.
	pixelAt func(column int) pixel
}

// maxIndex is past the tiles of any tensor, and leaves room to multiply by a side.
const maxIndex = 1 << 54

func (w *writer) windowOn(s *step, row, column string) *window {
	w.awaitAhead()
	start := w.offsets.tensors[s.Place.Tensor]
	address := w.Long("ld.param.u64", parameterAt(start))
	v := &window{strides: [2]string{"0", "0"}}
	first, sides := [2]string{row, column}, [2]int{s.Type.Rows, s.Type.Columns}
	if s.Place.Pixels != nil {
		v.pixelAt, v.left[1] = w.pixelsFrom(s, column), w.Copy(number(sides[1]))
	}
	for axis, index := range s.Place.At {
		if v.pixelAt != nil && axis != tilecode.Channels {
			continue
		}
		stride := w.Long("ld.param.s64", parameterAt(start+16+16*axis))
		for i, own := range s.Place.Axes {
			if own != axis {
				continue
			}
			index = w.Long("mul.lo.s64", w.Long("min.u64", index, number(maxIndex)), number(sides[i]))
			left := w.Long("sub.s64", w.Long("ld.param.s64", parameterAt(start+8+16*axis)), index)
			v.left[i] = w.Compute("cvt.u32.u64", w.Long("min.s64", w.Long("max.s64", left, "0"), number(sides[i])))
			if s.unit && i != ints.OneIf(s.transposed) {
				v.unit[i], stride = s.Type.Kind.Size(), number(s.Type.Kind.Size())
			}
			v.strides[i], index = stride, w.Long("add.s64", index, w.Long("cvt.u64.u32", first[i]))
		}
		address = w.Long("mad.lo.s64", index, stride, address)
	}
	for i, axis := range s.Place.Axes {
		if axis == tilecode.NoAxis {
			v.left[i] = w.Copy("1")
		}
		v.left[i] = w.Compute("sub.s32", v.left[i], first[i])
	}
	v.known = map[point]string{{}: address}
	return v
}

func (w *writer) addressOf(v *window, p point) string {
	offset := p.row*v.unit[0] + p.column*v.unit[1]
	if v.unit[0] > 0 {
		p.row = 0
	}
	if v.unit[1] > 0 {
		p.column = 0
	}
	if start := (point{row: p.row}); v.known[start] == "" {
		v.known[start] = w.Long("mad.lo.s64", v.strides[0], number(p.row), v.known[point{}])
	}
	if v.pixelAt != nil {
		return at(w.Long("add.s64", v.known[point{row: p.row}], v.pixelAt(p.column).offset), offset)
	}
	if v.known[p] == "" {
		v.known[p] = w.Long("mad.lo.s64", v.strides[1], number(p.column), v.known[point{row: p.row}])
	}
	return at(v.known[p], offset)
}

func (w *writer) inside(v *window, p point) string {
	inside := w.Flag("and.pred", w.Flag("setp.gt.s32", v.left[0], number(p.row)), w.Flag("setp.gt.s32", v.left[1], number(p.column)))
	if v.pixelAt != nil {
		return w.Flag("and.pred", inside, v.pixelAt(p.column).inside)
	}
	return inside
}

func (w *writer) storeAt(v *window, p point, elements value, bytes int) {
	suffix, registers := transfer(elements, bytes)
	w.Line("@%s st.global.%s %s, %s", w.inside(v, p), suffix, w.addressOf(v, p), registers)
}

// order keeps the warps' accesses to a tensor in the order of the program.
func (w *writer) order(s *step) {
	if s.ordered {
		w.meetConsumers()
	}
}

func (w *writer) loadDirect(s *step) {
	w.order(s)
	v, size, lanes := w.windowOn(s, w.firstRow(s.Type), w.firstColumn(s.Type)), s.Type.Kind.Size(), min(s.Type.Columns, 2)
	w.define(s, nil, func(p point) value {
		if s.paired {
			return w.fetch(w.inside(v, p), w.addressOf(v, p), lanes*size)
		}
		var elements []value
		for range lanes {
			elements = append(elements, w.fetch(w.inside(v, p), w.addressOf(v, p), size))
			p.column++
		}
		return w.pack(s.Type.Kind, elements)
	})
}

// stripColumns is how many columns of a tile are computed and stored together.
const stripColumns = 32

func (w *writer) storeDirect(s *step) {
	w.order(s)
	// A thread that repeats another's elements starts outside the tile.
	t, v := w.tileOf(s.Args[0]), w.windowOn(s, w.laneRow(w.warp), w.laneColumn())
	for first := range t.strips(stripColumns) {
		for i, p := range t.points {
			if p.column < first || p.column >= first+stripColumns {
				continue
			}
			parts, bytes := []value{t.cell(i)}, t.lanes()*t.Kind.Size()
			if !s.paired {
				parts, bytes = w.unpack(t.Kind, parts[0], t.lanes()), t.Kind.Size()
			}
			for _, part := range parts {
				w.storeAt(v, p, part, bytes)
				p.column++
			}
		}
	}
}
