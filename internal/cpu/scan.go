package cpu

import (
	"math"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/internal/plan"
	"github.com/layouttensor/layouttensor/internal/simd"
)

// fewPanels are too few to keep the cores busy, so that their links are shared instead.
const fewPanels = 8

// CumSum works on panels of lines.
func (c *Backend) CumSum(task *backend.Linewise) error {
	l := c.newLinewise(task, plan.LinkBytes/2)
	if l.Count < fewPanels && l.Links > 1 {
		return c.scanInChains(l)
	}
	l.each(l.Count, l.Links, func(p *panel, panel int) {
		for link := range p.Links {
			if p.moveTo(panel, link); link == 0 {
				p.carries.reset(p.kind, p.columns)
			}
			for step := range p.steps {
				p.scanStep(step)
			}
		}
	})
	return nil
}

// carries has the sum so far of each column, of sumKind. For float64 the second plane has
// the excess that rounding has put into the first.
type carries [2][simd.FoldPlane / 8]uint64

// Adding a positive zero would lose the sign of a negative one.
var negativeZero = math.Copysign(0, -1)

func (c *carries) reset(kind dtype.Kind, columns int) {
	if !kind.IsFloat() {
		clear(bytesAt(unsafe.Pointer(c), columns*kind.Size()))
		return
	}
	for i := range columns {
		c[0][i], c[1][i] = math.Float64bits(negativeZero), 0
	}
}

// scanStep reads the rows of a strip where they lie, and prefetches the next step meanwhile.
func (p *panel) scanStep(step *plan.Nest) {
	if p.Kind != p.kind || p.columns == 1 || p.slabs > 1 || step.Axes[0].Strides[plan.In] != 1 {
		p.scan(step, p.read(step), p.columns*p.size, uintptr(p.upcoming(step, step.Size())))
		return
	}
	first, pitch := unsafe.Add(p.In.Host, step.Origins[plan.In]*p.size), step.Axes[1].Strides[plan.In]*p.size
	p.scan(step, first, pitch, uintptr(first)+uintptr(step.Axes[1].Size*pitch))
}

// scan takes the values of a step, whose rows are pitch bytes apart.
func (p *panel) scan(step *plan.Nest, values unsafe.Pointer, pitch int, upcoming uintptr) {
	loops, carries, results, rows := &scanLoops[p.kind], unsafe.Pointer(&p.carries), p.room(step), step.Axes[1].Size
	if p.columns == 1 {
		loops.along(results, values, carries, rows, p.slabs, rows*pitch, upcoming)
	} else {
		for slab := range p.slabs {
			if slab > 0 {
				p.carries.reset(p.kind, p.columns)
			}
			offset := slab * rows * pitch
			loops.across(unsafe.Add(results, offset), unsafe.Add(values, offset), carries, p.columns, rows, pitch, upcoming+uintptr(offset))
		}
	}
	p.write(step, results)
}

// A scanLoop writes the running sums of rows that are pitch bytes apart, packed. It may
// prefetch rows like them from upcoming.
// One that runs along starts each row from the first carry, and leaves the last
// row's total there. One that runs across has a carry for each column.
type scanLoop func(out, in, carries unsafe.Pointer, length, rows, pitch int, upcoming uintptr)

type scanPair struct{ along, across scanLoop }

var scanLoops = [dtype.Count]scanPair{
	dtype.Int8: scansOf[int8, int8](), dtype.Uint8: scansOf[int8, int8](),
	dtype.Int16: scansOf[int16, int16](), dtype.Uint16: scansOf[int16, int16](),
	dtype.Int32: scansOf[int32, int32](), dtype.Uint32: scansOf[int32, int32](),
	dtype.Int64: scansOf[int64, int64](), dtype.Uint64: scansOf[int64, int64](),
	dtype.Float32: scansOf[float32, float64](), dtype.Float64: {compensatedAlong, compensatedAcross},
}

func scansOf[E, S dtype.Number]() scanPair { return scanPair{scanAlong[E, S], scanAcross[E, S]} }

func scanAlong[E, S dtype.Number](out, in, carries unsafe.Pointer, length, rows, pitch int, _ uintptr) {
	start, packed := *(*S)(carries), length*int(unsafe.Sizeof(E(0)))
	for row := range rows {
		sum, results := start, rowAt[E](out, row, packed, length)
		for i, x := range rowAt[E](in, row, pitch, length) {
			sum += S(x)
			results[i] = E(sum)
		}
		*(*S)(carries) = sum
	}
}

func scanAcross[E, S dtype.Number](out, in, carries unsafe.Pointer, length, rows, pitch int, _ uintptr) {
	sums, packed := unsafe.Slice((*S)(carries), length), length*int(unsafe.Sizeof(E(0)))
	for row := range rows {
		results := rowAt[E](out, row, packed, length)
		for i, x := range rowAt[E](in, row, pitch, length) {
			sums[i] += S(x)
			results[i] = E(sums[i])
		}
	}
}

func compensatedAlong(out, in, carries unsafe.Pointer, length, rows, pitch int, _ uintptr) {
	rounded, excess := (*float64)(carries), (*float64)(unsafe.Add(carries, simd.FoldPlane))
	start := compensated{*rounded, *excess}
	for row := range rows {
		sum, results := start, rowAt[float64](out, row, 8*length, length)
		for i, x := range rowAt[float64](in, row, pitch, length) {
			sum = sum.plus(x)
			results[i] = sum.value()
		}
		*rounded, *excess = sum.rounded, sum.excess
	}
}

func compensatedAcross(out, in, carries unsafe.Pointer, length, rows, pitch int, _ uintptr) {
	rounded, excess := rowAt[float64](carries, 0, 0, length), rowAt[float64](carries, 1, simd.FoldPlane, length)
	for row := range rows {
		results := rowAt[float64](out, row, 8*length, length)
		for i, x := range rowAt[float64](in, row, pitch, length) {
			sum := compensated{rounded[i], excess[i]}.plus(x)
			results[i], rounded[i], excess[i] = sum.value(), sum.rounded, sum.excess
		}
	}
}

// compensated is a sum that keeps track of what rounding has added to it.
type compensated struct{ rounded, excess float64 }

func (c compensated) plus(x float64) compensated {
	sum := c.rounded + x
	if sum-sum == 0 { // an infinite sum would lose NaN
		c.excess -= roundingError(c.rounded, x, sum)
	}
	return compensated{sum, c.excess}
}

func (c compensated) value() float64 { return c.rounded - c.excess }

// roundingError returns a + b - sum exactly, where sum is a + b as computed.
func roundingError(a, b, sum float64) float64 {
	fromB := sum - a
	return (a - (sum - fromB)) + (b - fromB)
}
