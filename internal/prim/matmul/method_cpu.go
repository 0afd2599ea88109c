package matmul

import (
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
)

const (
	// The terms or groups of a chunk: usually, where the right factor is packed for so few rows that long runs in its
	// memory matter more, and where each element is used so seldom that only they matter.
	chunkTerms, shortTerms, longTerms = 256, 64, 1024
	// streamedTerms is how many lines of a wide right factor are read side by side, in place.
	streamedTerms = 8
	// A chunk that spans no more than nearBytes is cached as well without packing.
	nearBytes = 32 << 10
	// With no more than fewRows, the right factor is used too little to pay for packing it. Up to
	// someRows, a narrow one that is near is better widened again for each strip.
	fewRows, someRows = 2 * inner.StripRows, 6 * inner.StripRows
)

// A method is how to multiply matrices of some kinds, shapes and strides. It decides the order of adding, and so
// must not depend on the number of cores.
type method struct {
	table       *inner.Table
	left, right inner.Factor
	// packed is the kind in which loop reads the left factor, and a packed right one. sum is that of its results.
	packed, sum         dtype.Kind
	packLeft, packRight bool
	// loop takes so many rows and terms of a chunk at a time, and rightNext is its bNext for a right factor in place.
	loop                  inner.GemmLoop
	loopRows, loopTerms   int
	chunkTerms, rightNext int
	// leftRows is how many rows are packed at a time, and leftInPanels whether they stay adjacent.
	leftRows     int
	leftInPanels bool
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

func methodFor(table *inner.Table, t *task, p *product) method {
	left, right := t.factor(p.left, &p.rows, &p.inner), t.factor(p.right, &p.columns, &p.inner)
	m := method{
		table: table, left: left, right: right, packed: inner.Wide(t.kind), sum: sumKind(t.kind),
		loopRows: inner.StripRows, leftRows: inner.StripRows, chunkTerms: chunkTerms, rightNext: inner.PanelBytes,
	}
	gemms := &table.Gemms
	if t.kind == dtype.Int8 {
		gemms = &table.IntegerGemms
	}
	far := func(f inner.Factor) bool { return min(p.inner.Size, chunkTerms)*f.Term > nearBytes }
	size, rows := right.Kind.Size(), p.rows.Size
	thin, onePanel := rows <= fewRows, p.columns.Size*m.packed.Size() <= inner.PanelBytes
	m.loop = gemms[right.Kind].Tiles
	switch {
	case thin && right.Term == size && p.inner.Size > 1:
		m.loop, m.rightNext, m.loopRows, m.leftRows = gemms[right.Kind].Dots, right.Side, rows, rows
		if m.chunkTerms = longTerms; rows <= 2 {
			m.chunkTerms *= 4 // which the first cache still holds
		}
		m.loopTerms, m.packLeft = m.chunkTerms, left.Kind != m.packed || left.Term != left.Kind.Size()
		return m
	case right.Side != size, far(right) && !thin, right.Kind != m.packed && rows > someRows:
		m.packRight, m.loop = true, gemms[m.packed].Tiles
		m.chooseGroups(t.kind, p.inner.Size)
		if right.Side == size && rows <= someRows {
			m.chunkTerms = m.chunkTerms / chunkTerms * shortTerms
		}
	case far(right) && !onePanel:
		m.loopTerms, m.leftRows = streamedTerms, rows
	}
	group, _ := inner.Group(m.packed)
	m.leftInPanels = left.Term != left.Kind.Size()
	m.packLeft = left.Kind != m.packed || far(left) || group > 1 && (m.leftInPanels || p.inner.Size%group != 0)
	if m.packLeft && m.leftInPanels {
		m.leftRows = min(rows, 16*inner.StripRows)
	} else if onePanel && group == 1 {
		m.chunkTerms = longTerms
	}
	if m.loopTerms == 0 {
		m.loopTerms = m.chunkTerms
	}
	return m
}

// chooseGroups takes the dot-product instructions for a kind, if there are any.
func (m *method) chooseGroups(kind dtype.Kind, terms int) {
	const leastTerms = 16
	var tiles inner.GemmLoop
	switch kind {
	case dtype.BFloat16:
		tiles = m.table.Pairs.Tiles
	case dtype.Int8:
		tiles = m.table.Quads.Tiles
	}
	if tiles != nil && terms >= leastTerms {
		group, _ := inner.Group(kind)
		m.loop, m.packed, m.chunkTerms = tiles, kind, group*chunkTerms
	}
}
