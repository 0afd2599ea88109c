package matmul

import (
	"cmp"

	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
)

const (
	// The terms or groups of a chunk: usually, and where each element is used so seldom that the lengths of
	// the runs in memory matter most.
	chunkTerms, longTerms = 256, 1024
	// These are how many lines of a wide right factor are read side by side, in place: of float32 for one row, and for
	// several rows, whose sums cost more to fetch.
	loneTerms, streamedTerms = 4, 32
	// A chunk that spans no more than nearBytes is cached as well without packing.
	nearBytes = 32 << 10
	// With no more than fewRows, the right factor is used too little to pay for packing it. Up to
	// someRows, that pays only for a transpose, or for the dot-product instructions.
	fewRows, someRows = 2 * inner.StripRows, 6 * inner.StripRows
	// Shorter sums gain too little from those.
	leastGroupedTerms = 16
)

// A method is how to multiply matrices of some kinds, shapes and strides. It decides the order of adding, and so
// must not depend on the number of cores.
type method struct {
	table       *inner.Table
	left, right inner.Factor
	// packed is the kind in which loop reads the left factor, and a packed right one. sum is that of its results.
	packed, sum dtype.Kind
	// loop takes a group of so many terms and bytes as one term.
	group, groupBytes   int
	packLeft, packRight bool
	// loop takes so many rows and terms of a chunk at a time, and rightNext is its bNext for a right factor in place.
	loop                  inner.GemmLoop
	loopRows, loopTerms   int
	chunkTerms, rightNext int
	// leftRows is how many rows are packed at a time, and leftInPanels whether they stay adjacent.
	leftRows     int
	leftInPanels bool
	// streams is set where the right factor passes the cache only once, so the rows are best not cut.
	streams bool
}

// prefersSwap reports whether a product has so few columns, and such long sums, that they are better taken as rows.
func prefersSwap(p *product) bool {
	const fewColumns, termsEach = 8, 16
	return p.columns.Size <= fewColumns && p.rows.Size > fewRows && p.inner.Size >= termsEach*p.columns.Size
}

func (t *task) factor(operand int, side, terms *loop.Axis) inner.Factor {
	size := t.kinds[operand].Size()
	step := func(axis *loop.Axis) int {
		if axis.Size == 1 {
			return size
		}
		return axis.Strides[operand] * size
	}
	return inner.Factor{First: t.buffers[operand].Host, Kind: t.kinds[operand], Side: step(side), Term: step(terms)}
}

// biased reports whether loop adds 128 to the elements of the left factor.
func (m *method) biased() bool { return m.packed == dtype.Int8 && m.packRight }

func methodFor(table *inner.Table, t *task, p *product) method {
	left, right := t.factor(p.left, &p.rows, &p.inner), t.factor(p.right, &p.columns, &p.inner)
	m := method{
		table: table, left: left, right: right, packed: inner.Wide(t.kind), sum: sumKind(t.kind),
		loopRows: inner.StripRows, chunkTerms: chunkTerms, rightNext: inner.PanelBytes,
	}
	// Short rows are packed and stored several strips at a time.
	m.leftRows = inner.StripRows * max(chunkTerms/(p.inner.Size+p.columns.Size), 1)
	gemms := &table.Gemms
	if t.kind == dtype.Int8 {
		gemms = &table.IntegerGemms
	}
	far := func(f inner.Factor) bool { return min(p.inner.Size, chunkTerms)*f.Term > nearBytes }
	size, rows, onePanel := right.Kind.Size(), p.rows.Size, p.columns.Size*m.packed.Size() <= inner.PanelBytes
	grouped := table.GroupedTiles(t.kind)
	if rows <= fewRows || p.inner.Size < leastGroupedTerms {
		grouped = nil
	}
	m.loop = gemms[right.Kind].Tiles
	switch {
	case rows <= fewRows && right.Term == size && p.inner.Size > 1:
		m.loop, m.rightNext, m.loopRows, m.leftRows, m.streams = gemms[right.Kind].Dots, right.Side, rows, rows, true
		if m.chunkTerms = longTerms; rows <= 2 {
			m.chunkTerms *= 4 // which the first cache still holds
		}
		if t.kind == dtype.Int8 && table.Quads.Dots != nil {
			m.loop, m.packed, m.chunkTerms = table.Quads.Dots, t.kind, 4*m.chunkTerms
		}
		m.group, m.groupBytes = 1, m.packed.Size()
		m.loopTerms, m.packLeft = m.chunkTerms, left.Kind != m.packed || left.Term != left.Kind.Size()
		return m
	case grouped != nil:
		group, _ := inner.Group(t.kind)
		m.packRight, m.loop, m.packed, m.chunkTerms = true, grouped, t.kind, group*chunkTerms
	case right.Side != size, rows > someRows && (far(right) || right.Kind != m.packed), rows > fewRows && far(right) && onePanel:
		m.packRight, m.loop = true, gemms[m.packed].Tiles
	case far(right) && !onePanel:
		m.loopTerms, m.leftRows, m.streams = streamedTerms, rows, true
		if rows == 1 {
			m.loopTerms = loneTerms * m.packed.Size() / size
		}
		if right.Kind == m.packed { // a whole strip prefetches for a packed factor
			m.loopRows = ints.CeilDiv(rows, ints.CeilDiv(rows, inner.StripRows-1))
		}
	}
	m.leftInPanels = left.Term != left.Kind.Size()
	m.group, m.groupBytes = inner.Group(m.packed)
	m.packLeft = left.Kind != m.packed || far(left) || m.group > 1 && (m.leftInPanels || p.inner.Size%m.group != 0)
	if m.packLeft && m.leftInPanels {
		m.leftRows = min(rows, 16*inner.StripRows)
	} else if onePanel && m.group == 1 {
		m.chunkTerms = longTerms
	}
	m.loopTerms = cmp.Or(m.loopTerms, m.chunkTerms)
	return m
}
