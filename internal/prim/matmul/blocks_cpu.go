package matmul

import (
	"runtime"

	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/cpu/parallel"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
)

// A core takes a block of the result, and goes through the terms in chunks. It packs a
// chunk of the right factor into panels that stay in its L2 cache, and runs strips of
// the left factor, which stay in L1, along them. Each result is the sum of its chunks'
// sums in order, so its bits do not depend on how the result is cut into blocks.
const (
	// packedRightBytes is the most of a chunk of the right factor that a block takes.
	packedRightBytes = 256 << 10
	// blockSums is the most sums that a block keeps apart from the results.
	blockSums = 256 << 10
	// loneColumns is the width of a block of one long row.
	loneColumns = 1024
	// tileBytes is the widest that any micro-kernel takes of a row of sums.
	tileBytes = 4 * inner.PanelBytes
	// Several blocks for each core even out their speeds, but small blocks pack more.
	blocksEach = 4
)

func multiplyInBlocks(q *cpu.Queue, t *task) error {
	p := t.product
	if prefersSwap(&p) {
		p.swap()
	}
	how := methodFor(q.Table, t, &p)
	m := multiplier{queue: q, sumKind: how.sum, maxTerms: maxAddends * how.loopTerms}
	m.short = func(p *product, out results, calls int) {
		if err := how.batch(q, p, out, calls); err != nil {
			m.Fail(err)
		}
	}
	m.multiply(&p, t.results(), 1)
	return m.Err()
}

// batch shares the blocks of a batch's results among the cores.
func (m *method) batch(q *cpu.Queue, p *product, out results, calls int) error {
	apart := out.kind != m.sum || p.columns.Strides[loop.Out] != 1
	rows, columns := m.blockShape(p, apart, calls)
	across := ints.CeilDiv(p.columns.Size, columns)
	blocks := ints.CeilDiv(p.rows.Size, rows) * across
	run := loop.Axis{Size: 1}
	if len(p.batch.Axes) > 0 {
		run = p.batch.Axes[0]
	}
	runs := p.batch.Size() / run.Size
	largest, adjacent := block{method: m, product: p, out: out, rows: rows, columns: columns}, blocks == 1 && run.Strides[loop.Out] == rows*columns
	bytes := largest.carve(cpu.Carver{}, apart, adjacent)
	return q.ForWithScratch(runs*blocks*run.Size, productCost(rows, columns, p.inner.Size), bytes, func(scratch []byte, item, end int) {
		b := block{method: m, product: p, out: out, rows: rows, columns: columns}
		b.carve(cpu.Carver{Memory: scratch}, apart, adjacent)
		// Items go along the innermost axis of the batch first, so that tiny products need no divisions.
		for item < end {
			place, which, at := item%run.Size, item/run.Size%blocks, p.batch.Offsets(item/run.Size/blocks*run.Size)
			row, column := which/across*rows, which%across*columns
			for operand := range loop.In + 2 {
				at[operand] += row*p.rows.Strides[operand] + column*p.columns.Strides[operand] + place*run.Strides[operand]
			}
			b.rows, b.columns = min(rows, p.rows.Size-row), min(columns, p.columns.Size-column)
			count := min(run.Size-place, end-item)
			b.multiplyRun(&at, &run, count)
			item += count
		}
	})
}

// blockShape returns blocks that suit the cache, and are enough for the cores.
func (m *method) blockShape(p *product, apart bool, calls int) (rows, columns int) {
	const smallCost, largeCost = 2 * parallel.ShareElements, 1 << 21
	tile, terms := tileBytes/m.sum.Size(), min(p.inner.Size, m.loopTerms)
	if p.columns.Size <= tile {
		tile = inner.PanelBytes / m.sum.Size()
	}
	lineBytes := terms * m.packed.Size()
	if m.streams { // Its strips read the same few lines again, and Dots reads none twice.
		lineBytes = 2 * min(terms, streamedTerms) * m.right.Kind.Size()
	}
	down, across := 1, ints.CeilDiv(p.columns.Size, packedRightBytes/max(lineBytes, inner.PanelBytes))
	if across > 1 && m.loopTerms < streamedTerms && m.streams { // The lines have gaps anyway, so let those to come fit in L1.
		across = ints.CeilDiv(p.columns.Size, loneColumns)
	}
	for {
		rows, columns = ints.RoundUp(ints.CeilDiv(p.rows.Size, down), inner.StripRows), ints.RoundUp(ints.CeilDiv(p.columns.Size, across), tile)
		rows, columns = min(rows, p.rows.Size), min(columns, p.columns.Size)
		whole := m.streams || rows <= fewRows
		if apart && p.inner.Size > m.chunkTerms && rows*columns > blockSums && !whole {
			down *= 2
			continue
		}
		cost, blocks := productCost(rows, columns, p.inner.Size), calls*p.batch.Size()*down*across
		if cost <= smallCost || whole && columns <= tile {
			return rows, columns
		}
		if cores := runtime.GOMAXPROCS(0); blocks >= blocksEach*cores || blocks%cores == 0 && cost <= largeCost {
			return rows, columns
		}
		if columns >= rows && columns > tile || whole {
			across *= 2
		} else {
			down *= 2
		}
	}
}
