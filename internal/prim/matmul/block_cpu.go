package matmul

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

// A block is one core's part of a product, with its scratch.
type block struct {
	*method
	product       *product
	out           results
	rows, columns int

	// Lines and panels are padded, so that they start in different cache sets.
	lines, panels inner.Panels
	// sums has no memory where the results can hold them. It may serve several tiny products together.
	sums     results
	together int
	// bias has, for each column, what the loop of quads adds to its sums.
	bias unsafe.Pointer
}

// carve divides the scratch for blocks of b's size, and returns its bytes. With adjacent, the blocks' results follow each other.
func (b *block) carve(c cpu.Carver, apart, adjacent bool) int {
	group, bytes := b.group, b.groupBytes
	terms := min(b.product.inner.Size, b.chunkTerms)
	groups := ints.CeilDiv(terms, group)
	var lines, panels, sums, bias int
	switch {
	case !b.packLeft:
	case b.leftInPanels:
		b.lines.Term, b.lines.Next = ints.RoundUp(b.leftRows*bytes, inner.PanelBytes)|inner.PanelBytes, inner.PanelBytes
		lines = groups * b.lines.Term
	default:
		b.lines.Term, b.lines.Next = bytes, inner.LineBytes(b.packed, terms)|inner.PanelBytes
		lines = min(b.rows, b.leftRows) * b.lines.Next
	}
	if b.packRight {
		b.panels.Term, b.panels.Next = inner.PanelBytes, (groups|1)*inner.PanelBytes
		panels = ints.CeilDiv(b.columns*bytes, inner.PanelBytes) * b.panels.Next
	}
	switch size := b.rows * b.columns; {
	case !apart:
	case adjacent && size <= inner.ChunkElements && b.product.columns.Strides[loop.Out] == 1:
		b.together = inner.ChunkElements / size
		sums = inner.LineBytes(b.sum, b.together*size)
	case terms == b.product.inner.Size:
		sums = inner.LineBytes(b.sum, min(b.rows, b.leftRows)*b.columns)
	default:
		sums = inner.LineBytes(b.sum, size)
	}
	if b.biased() {
		bias = inner.LineBytes(b.sum, b.columns)
	}
	take := func(bytes int) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(cpu.Carve[byte](&c, bytes))) }
	b.lines.First, b.lines.Kind = take(lines), b.packed
	b.panels.First, b.panels.Kind = take(panels), b.packed
	b.sums, b.bias = results{cpu.Carve[byte](&c, sums), b.sum}, take(bias)
	return c.Bytes
}

// multiplyRun computes the same block of so many products along an axis of the batch.
func (b *block) multiplyRun(at *[loop.MaxOperands]int, run *loop.Axis, count int) {
	p, size := b.product, b.sum.Size()
	stepped := func(f inner.Factor, operand int) (inner.Factor, int) {
		f.First = unsafe.Add(f.First, at[operand]*f.Kind.Size())
		return f, run.Strides[operand] * f.Kind.Size()
	}
	left, leftStep := stepped(b.left, p.left)
	right, rightStep := stepped(b.right, p.right)
	// some computes products from the first on, into sums that are a step apart.
	some := func(first, count int, sums unsafe.Pointer, pitch, step, offset int) {
		oneCall := offset < 0 && !b.packRight && p.inner.Size <= b.loopTerms && b.rows <= min(b.loopRows, b.leftRows)
		for i := range count {
			x, y, out := left, right, unsafe.Add(sums, i*step)
			x.First, y.First = unsafe.Add(x.First, (first+i)*leftStep), unsafe.Add(y.First, (first+i)*rightStep)
			if !oneCall {
				b.multiply(out, pitch, x, y, offset)
				continue
			}
			if b.packLeft {
				x = b.packLeftRows(x, b.rows, p.inner.Size)
			}
			b.loop(out, x.First, y.First, pitch, x.Side, x.Term, y.Term, b.rightNext, b.rows, b.columns, p.inner.Size, false)
		}
	}
	switch first, step := at[loop.Out], run.Strides[loop.Out]; {
	case len(b.sums.memory) == 0:
		some(0, count, b.out.at(first), p.rows.Strides[loop.Out]*size, step*size, -1)
	case b.together == 0:
		for i := range count {
			some(i, 1, b.sums.at(0), b.columns*size, 0, first+i*step)
		}
	default:
		for i := 0; i < count; i += b.together {
			n := min(b.together, count-i)
			some(i, n, b.sums.at(0), b.columns*size, step*size, -1)
			b.table.Casts[b.sum][b.out.kind](b.out.at(first+i*step), b.sums.at(0), nil, n*step)
		}
	}
}

// multiply computes the block's sums. Unless offset is -1, it stores them in the results from there on, while they are in the cache.
func (b *block) multiply(sums unsafe.Pointer, pitch int, left, right inner.Factor, offset int) {
	p := b.product
	group, bytes := b.group, b.groupBytes
	for first := 0; first < p.inner.Size; first += b.chunkTerms {
		terms := min(b.chunkTerms, p.inner.Size-first)
		groups, last := (terms+group-1)>>(group/2), first+terms == p.inner.Size
		y, tiny := inner.Panels{First: right.From(0, first).First, Term: right.Term, Next: b.rightNext}, false
		if b.packRight {
			y = b.panels
			tiny = b.packRightChunk(right.From(0, first), terms, groups, first > 0)
		}
		for row := 0; row < b.rows; row += b.leftRows {
			rows, x, out := min(b.leftRows, b.rows-row), left.From(row, first), sums
			if offset < 0 || terms < p.inner.Size { // Else they are stored at once, and the next rows take their place.
				out = unsafe.Add(sums, row*pitch)
			}
			if b.packLeft {
				x = b.packLeftRows(x, rows, terms)
			} else if group > 1 {
				x.Term = bytes
			}
			multiply := b.loop
			if b.packed == dtype.BFloat16 && (tiny || b.hasTiny(x, rows, groups)) {
				multiply = b.table.ExactPairs
			}
			for term := 0; term < groups; term += b.loopTerms {
				b.strips(multiply, out, pitch, x.From(0, term), y, term, rows, min(b.loopTerms, groups-term), first+term > 0)
			}
			if last && b.biased() {
				for i := range rows {
					b.table.Ops[op.Sub][b.sum](unsafe.Add(out, i*pitch), unsafe.Add(out, i*pitch), b.bias, nil, b.columns)
				}
			}
			if last && offset >= 0 {
				b.out.store(b.table, p, offset+row*p.rows.Strides[loop.Out], results{unsafe.Slice((*byte)(out), rows*pitch), b.sum}, rows, b.columns)
			}
		}
	}
}

// strips multiplies rows of x by y, from one of its terms on.
func (b *block) strips(multiply inner.GemmLoop, out unsafe.Pointer, pitch int, x inner.Factor, y inner.Panels, term, rows, terms int, add bool) {
	for row := 0; row < rows; row += b.loopRows {
		multiply(unsafe.Add(out, row*pitch), unsafe.Add(x.First, row*x.Side), unsafe.Add(y.First, term*y.Term), pitch, x.Side, x.Term, y.Term, y.Next, min(b.loopRows, rows-row), b.columns, terms, add)
	}
}

// zeroGroup is a row of the left factor whose sums are just the bias.
var zeroGroup uint32

// packRightChunk reports whether the loop of pairs could lose some of the chunk.
func (b *block) packRightChunk(chunk inner.Factor, terms, groups int, later bool) (tiny bool) {
	b.table.PackPanels(b.panels, chunk, b.columns, terms)
	if b.biased() {
		b.loop(b.bias, unsafe.Pointer(&zeroGroup), b.panels.First, 0, 0, 0, b.panels.Term, b.panels.Next, 1, b.columns, groups, later)
	}
	return b.packed == dtype.BFloat16 && b.table.PanelsHaveTiny(b.panels, b.columns, groups)
}

// packLeftRows returns the copy, whose terms are groups.
func (b *block) packLeftRows(x inner.Factor, rows, terms int) inner.Factor {
	bytes := b.groupBytes
	if b.leftInPanels {
		b.table.PackPanels(b.lines, x, rows, terms)
		return inner.Factor{First: b.lines.First, Side: bytes, Term: b.lines.Term}
	}
	if x.Side == terms*x.Term && b.packed.Size() == bytes { // Rows without gaps make one long line.
		b.table.PackLines(b.lines.First, 0, b.packed, x, 1, rows*terms)
		return inner.Factor{First: b.lines.First, Side: terms * bytes, Term: bytes}
	}
	b.table.PackLines(b.lines.First, b.lines.Next, b.packed, x, rows, terms)
	return inner.Factor{First: b.lines.First, Side: b.lines.Next, Term: bytes}
}

func (b *block) hasTiny(x inner.Factor, rows, pairs int) bool {
	if b.leftInPanels {
		return b.table.CountTiny(x.First, x.Term, pairs, rows) > 0
	}
	return b.table.CountTiny(x.First, x.Side, rows, pairs) > 0
}
