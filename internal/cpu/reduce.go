package cpu

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/internal/half"
	"github.com/layouttensor/layouttensor/internal/plan"
)

// A running sum takes at most this many elements before it goes to a further
// pass, which bounds drift. The cuts depend on the layout alone, so the result is
// the same on any number of cores.
const (
	partAlong  = 4096
	partAcross = 512
	// Each row is a step of the running sum, however short it is.
	partRows = 128
	// Within a part, this many lines are added up on their own first.
	stretch = 256
)

// An adder adds the lines of a grid to a sum for each column. Sums are float64 or
// uint64.
type adder func(sums unsafe.Pointer, in grid, columns, lines int)

var adders = [dtype.Count]adder{
	dtype.Uint8: add[uint8, uint64], dtype.Uint16: add[uint16, uint64],
	dtype.Uint32: add[uint32, uint64], dtype.Uint64: add[uint64, uint64],
	dtype.Float16: addHalves(half.IEEE.Float32), dtype.BFloat16: addHalves(half.Brain.Float32),
	dtype.Float32: add[float32, float64], dtype.Float64: add[float64, float64],
}

// Reduce runs passes until one has no more to add up than fits a part.
func (c *Backend) Reduce(task *backend.Reduction) error {
	p := pass{fold: task.Fold, in: task.In, inKind: task.Kind, sumKind: dtype.Float64}
	if !task.Kind.IsFloat() {
		// Signed and unsigned sums wrap to the same bits.
		p.inKind, p.sumKind = task.Kind.Unsigned(), dtype.Uint64
	}
	for p.parts() > 1 {
		partials, err := backend.AllocArray(c, p.sumKind, p.fold.Kept.Size()*p.parts())
		if err != nil {
			return err
		}
		defer c.Free(partials)
		var rest plan.Fold
		p.fold, p.partStride, rest = p.fold.InParts(p.parts())
		c.run(task.Name, &p, partials, p.sumKind, 1)
		p = pass{fold: rest, in: partials, inKind: p.sumKind, sumKind: p.sumKind}
	}
	c.run(task.Name, &p, task.Out, task.Kind, task.Divisor)
	return nil
}

type pass struct {
	fold            plan.Fold
	in              *backend.Buffer
	inKind, sumKind dtype.Kind
	partStride      int
}

func (p *pass) partLength() int {
	length := min(p.fold.Reduced.Size(), partRows*p.fold.Reduced.Axes[0].Size)
	if p.fold.Along {
		return min(length, partAlong)
	}
	return min(length, partAcross)
}

func (p *pass) parts() int { return plan.CeilDiv(p.fold.Reduced.Size(), p.partLength()) }

// run works on items of one part of the reduced steps by a run of results.
func (c *Backend) run(name string, p *pass, out *backend.Buffer, outKind dtype.Kind, divisor int) {
	kept, parts, partLength := p.fold.Kept, p.parts(), p.partLength()
	inner := &kept.Axes[0]
	width := min(inner.Size, plan.BlockElements/4)
	if p.fold.Along {
		width = min(inner.Size, partAlong/partLength)
	}
	runs := plan.CeilDiv(inner.Size, width)
	items := kept.Size() / inner.Size * runs * parts
	c.tracer.Emit(func() backend.Launch {
		kernel := "across"
		if p.fold.Along {
			kernel = "along"
		}
		return backend.Launch{Op: name, Kernel: kernel, Grid: [3]int{items, 1, 1}, Block: [3]int{partLength, width, 1}}
	})
	size, narrow := outKind.Size(), castLoop(p.sumKind, outKind)
	parallel(items, width*partLength, func(first, end int) {
		room := scratches.Get().(*scratch)
		defer scratches.Put(room)
		sums, results := unsafe.Pointer(&room.blocks[plan.In]), unsafe.Pointer(&room.blocks[plan.Out])
		for item := first; item < end; item++ {
			part, run := item%parts, item/parts
			start := run % runs * width
			count := min(width, inner.Size-start)
			at := kept.Offsets(run/runs*inner.Size + start)
			clear(unsafe.Slice((*uint64)(sums), count))
			p.accumulate(sums, at[plan.In], count, part)
			if divisor != 1 {
				divide(unsafe.Slice((*float64)(sums), count), float64(divisor))
			}
			narrow(results, sums, nil, count)
			to := unsafe.Add(out.Host, (at[plan.Out]+part*p.partStride)*size)
			movers[size](grid{first: to, column: inner.Strides[plan.Out] * size}, grid{first: results, column: size}, count, 1)
		}
	})
}

// accumulate adds one part to count sums, the first of which starts at origin.
func (p *pass) accumulate(sums unsafe.Pointer, origin, count, part int) {
	reduced, size := p.fold.Reduced, p.inKind.Size()
	inner := &reduced.Axes[0]
	in := grid{column: p.fold.Kept.Axes[0].Strides[plan.In] * size, line: inner.Strides[plan.In] * size}
	step := part * p.partLength()
	for end := min(step+p.partLength(), reduced.Size()); step < end; {
		lines := min(inner.Size-step%inner.Size, end-step, stretch)
		in.first = unsafe.Add(p.in.Host, (origin+reduced.Offsets(step)[plan.In])*size)
		adders[p.inKind](sums, in, count, lines)
		step += lines
	}
}

func divide(sums []float64, divisor float64) {
	for i := range sums {
		sums[i] /= divisor
	}
}

func add[T dtype.Number, S uint64 | float64](memory unsafe.Pointer, in grid, columns, lines int) {
	sums := unsafe.Slice((*S)(memory), columns)
	if columns >= 8 && in.column == int(unsafe.Sizeof(T(0))) {
		row := func(line int) []T { return unsafe.Slice((*T)(unsafe.Add(in.first, line*in.line)), len(sums)) }
		line := 0
		for ; line+4 <= lines; line += 4 {
			a, b, c, d := row(line), row(line+1), row(line+2), row(line+3)
			for i := range sums {
				sums[i] += (S(a[i]) + S(b[i])) + (S(c[i]) + S(d[i]))
			}
		}
		for ; line < lines; line++ {
			for i, x := range row(line) {
				sums[i] += S(x)
			}
		}
		return
	}
	for i := range sums {
		first := unsafe.Add(in.first, i*in.column)
		// Four sums, so that an addition need not wait for the last.
		var a, b, c, d S
		line := 0
		for ; line+4 <= lines; line += 4 {
			at := unsafe.Add(first, line*in.line)
			a += S(*(*T)(at))
			b += S(*(*T)(unsafe.Add(at, in.line)))
			c += S(*(*T)(unsafe.Add(at, 2*in.line)))
			d += S(*(*T)(unsafe.Add(at, 3*in.line)))
		}
		for ; line < lines; line++ {
			a += S(*(*T)(unsafe.Add(first, line*in.line)))
		}
		sums[i] += (a + b) + (c + d)
	}
}

func addHalves[H half.IEEE | half.Brain](widen func(H) float32) adder {
	return func(memory unsafe.Pointer, in grid, columns, lines int) {
		sums := unsafe.Slice((*float64)(memory), columns)
		for line := range lines {
			for i := range sums {
				sums[i] += float64(widen(*(*H)(unsafe.Add(in.first, line*in.line+i*in.column))))
			}
		}
	}
}
