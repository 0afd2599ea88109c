package attention

import (
	"math"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

const (
	// With no more than fewRows, the keys and values are used too little to pay for packing them.
	fewRows = 2 * inner.StripRows
	// A chunk of values that spans no more than nearBytes is cached as well without a copy.
	nearBytes = 128 << 10
)

// A worker is one core's state for a block of rows, which it computes in F. Row r is query r/group of head r%group.
type worker[F dtype.Float] struct {
	// sums has each row's weighted sum of values, relative to its peak.
	sums, queryRows, keyPanels, valueRows []F
	// scores serves one strip of rows.
	scores []F
	// repeats has one value, and hidden has -Inf.
	repeats, hidden []F
	states          []inner.Softening[F]

	// outlierSums is usually empty. Else it has a row for each of sums, outliers has those of a chunk, and unweighed a strip's scores.
	outlierSums, unweighed []F
	outliers               []outlier[F]

	*task
	table *inner.Table
	// wide is the kind of F, and packed that of queryRows and keyPanels.
	wide, packed dtype.Kind
	// pitch is the elements from one row of sums to the next, and factor is the scale.
	pitch  int
	factor F
	// origins are those of the block's group of heads.
	origins        [loop.MaxOperands]int
	firstRow, rows int
}

// take divides the scratch that a task needs, and returns its bytes.
func (w *worker[F]) take(t *task, table *inner.Table, c cpu.Carver) int {
	w.task, w.table, w.wide, w.factor = t, table, inner.Wide(t.kind), F(t.scale)
	padded := func(n int) int { return inner.LineBytes(w.wide, n) / w.wide.Size() }
	w.pitch = padded(t.valueWidth.Size)
	rows, keys := min(blockRows, t.group.Size*t.queries.Size), min(chunkKeys, t.keys.Size)
	strip := min(rows, inner.StripRows) * chunkKeys
	w.sums, w.queryRows = cpu.Carve[F](&c, rows*w.pitch), cpu.Carve[F](&c, rows*padded(t.width.Size))
	w.keyPanels, w.valueRows = cpu.Carve[F](&c, padded(keys)*t.width.Size), cpu.Carve[F](&c, keys*w.pitch)
	w.scores, w.states = cpu.Carve[F](&c, strip), cpu.Carve[inner.Softening[F]](&c, rows)
	w.repeats, w.hidden = cpu.Carve[F](&c, max(w.pitch, inner.RepeatedBytes/w.wide.Size())), cpu.Carve[F](&c, padded(keys))
	w.outlierSums, w.unweighed = cpu.Carve[F](&c, rows*t.valueWidth.Size), cpu.Carve[F](&c, strip)
	w.outliers = cpu.Carve[outlier[F]](&c, keys*t.valueWidth.Size)
	for i := range w.hidden {
		w.hidden[i] = F(math.Inf(-1))
	}
	return c.Bytes
}

func (w *worker[F]) start(batch, firstRow int) {
	w.origins, w.firstRow = w.batch.Offsets(batch), firstRow
	w.rows = min(blockRows, w.group.Size*w.queries.Size-firstRow)
	if w.packed = w.wide; w.rows > fewRows && w.table.GroupedTiles(w.kind) != nil {
		w.packed = w.kind
	}
	w.outlierSums = w.outlierSums[:0]
	w.reset()
}

func (w *worker[F]) reset() {
	// Unlike -Inf, the lowest number can be subtracted from itself.
	finite, _ := largest[F]()
	for row := range w.rows {
		w.states[row] = inner.Softening[F]{Peak: -finite}
	}
	clear(w.sums[:w.rows*w.pitch])
}

func (w *worker[F]) query(row int) int { return (w.firstRow + row) / w.group.Size }

func (w *worker[F]) sumsOf(row int) []F { return w.sums[row*w.pitch:][:w.valueWidth.Size] }

// offset returns where a row starts in the queries, the mask or the result.
func (w *worker[F]) offset(operand, row int) int {
	return w.origins[operand] + w.query(row)*w.queries.Strides[operand] + (w.firstRow+row)%w.group.Size*w.group.Strides[operand]
}

// matrix returns lines of an operand, from an offset on. They are a stride apart, and their terms run along an axis.
func (w *worker[F]) matrix(operand, offset, stride int, terms *loop.Axis) inner.Factor {
	size := w.kind.Size()
	f := inner.Factor{First: unsafe.Add(w.buffers[operand].Host, offset*size), Kind: w.kind, Side: stride * size, Term: terms.Strides[operand] * size}
	if terms.Size == 1 {
		f.Term = size
	}
	return f
}

// chunk returns the keys or the values from one on.
func (w *worker[F]) chunk(operand int, columns *loop.Axis, key int) inner.Factor {
	stride := w.keys.Strides[operand]
	return w.matrix(operand, w.origins[operand]+key*stride, stride, columns)
}

// attend takes in a range of the keys.
func (w *worker[F]) attend(firstKey, end int) {
	if w.sweep(firstKey, end); w.spoiled() {
		w.reset()
		w.keepOutliersApart()
		w.sweep(firstKey, end)
	}
}

func (w *worker[F]) sweep(firstKey, end int) {
	group, bytes := inner.Group(w.packed)
	size, groups, queryPitch := w.wide.Size(), ints.CeilDiv(w.width.Size, group), inner.LineBytes(w.packed, w.width.Size)
	queries := first(w.queryRows)
	for row := range w.rows {
		w.table.PackLines(unsafe.Add(queries, row*queryPitch), queryPitch, w.packed, w.matrix(inQ, w.offset(inQ, row), 0, &w.width), 1, w.width.Size)
	}
	tiny := group > 1 && w.table.CountTiny(queries, queryPitch, w.rows, groups) > 0
	end = min(end, w.seen(w.query(w.rows-1)))
	for key := firstKey; key < end; key += chunkKeys {
		n := w.reach(0, w.rows, key, min(chunkKeys, end-key))
		if n == 0 {
			continue
		}
		multiply, keys := w.readyKeys(key, n, groups, tiny)
		values := w.readyValues(key, n)
		for row := 0; row < w.rows; row += inner.StripRows {
			rows := min(inner.StripRows, w.rows-row)
			if seen := w.reach(row, rows, key, n); seen > 0 {
				multiply(first(w.scores), unsafe.Add(queries, row*queryPitch), keys.First, chunkKeys*size, queryPitch, bytes, keys.Term, keys.Next, rows, seen, groups, false)
				w.weigh(row, rows, key, seen)
				w.table.Gemms[values.Kind].Tiles(first(w.sumsOf(row)), first(w.scores), values.First, w.pitch*size, chunkKeys*size, size, values.Side, inner.PanelBytes, rows, w.valueWidth.Size, seen, true)
			}
		}
	}
}

// readyKeys returns n keys, in place or packed, with the loop that multiplies the queries by them.
func (w *worker[F]) readyKeys(key, n, groups int, tinyQueries bool) (inner.GemmLoop, inner.Panels) {
	keys := w.chunk(inK, &w.width, key)
	if w.rows <= fewRows && keys.Term == w.kind.Size() {
		return w.table.Gemms[w.kind].Dots, inner.Panels{First: keys.First, Term: keys.Term, Next: keys.Side}
	}
	panels := inner.Panels{First: first(w.keyPanels), Kind: w.packed, Term: inner.PanelBytes, Next: groups * inner.PanelBytes}
	switch w.table.PackPanels(panels, keys, n, w.width.Size); {
	case w.packed == w.wide:
		return w.table.Gemms[w.wide].Tiles, panels
	case tinyQueries || w.table.PanelsHaveTiny(panels, n, groups):
		return w.table.ExactPairs, panels
	}
	return w.table.Pairs.Tiles, panels
}

// readyValues returns n values with adjacent columns, in place or copied.
func (w *worker[F]) readyValues(key, n int) inner.Factor {
	values, size := w.chunk(inV, &w.valueWidth, key), w.wide.Size()
	cached := w.kind == w.wide && n*ints.Abs(values.Side) <= nearBytes
	if values.Term == w.kind.Size() && (w.rows <= fewRows || cached) && len(w.outlierSums) == 0 {
		return values
	}
	w.table.PackLines(first(w.valueRows), w.pitch*size, w.wide, values, n, w.valueWidth.Size)
	if len(w.outlierSums) > 0 {
		w.takeOutliers(n)
	}
	return inner.Factor{First: first(w.valueRows), Kind: w.wide, Side: w.pitch * size, Term: size}
}

// weigh turns a strip's scores into weights, and brings its rows' states to their new peaks.
func (w *worker[F]) weigh(firstRow, rows, key, n int) {
	size, bytes := w.wide.Size(), inner.LineBytes(w.wide, n)
	if w.masked() || n*size < bytes || w.seen(w.query(firstRow)) < key+n {
		for i := range rows {
			w.hide(w.scores[i*chunkKeys:][:bytes/size], firstRow+i, key, n)
		}
	}
	if len(w.outlierSums) > 0 {
		copy(w.unweighed, w.scores)
	}
	w.table.Soften[w.wide](first(w.scores), first(w.sumsOf(firstRow)), first(w.states[firstRow:]), unsafe.Pointer(&w.factor), chunkKeys*size, w.pitch*size, rows, bytes)
	for i := 0; i < rows && len(w.outlierSums) > 0; i++ {
		w.addOutliers(firstRow+i, w.unweighed[i*chunkKeys:][:n], w.scores[i*chunkKeys:])
	}
}

// divide is by one number.
func (w *worker[F]) divide(xs []F, y F) {
	run, n := w.table.Repeating[op.Div][w.wide], inner.RepeatedBytes/w.wide.Size()
	if run == nil {
		run, n = w.table.Ops[op.Div][w.wide], len(xs)
	}
	for i := range w.repeats[:n] {
		w.repeats[i] = y
	}
	run(first(xs), first(xs), first(w.repeats), nil, len(xs))
}

// store writes the block's results.
func (w *worker[F]) store() {
	for row, state := range w.states[:w.rows] {
		sums, total := w.sumsOf(row), state.Total
		if total == 0 {
			total = 1
		}
		w.divide(sums, total)
		if len(w.outlierSums) > 0 {
			w.includeOutliers(row, sums, total)
		}
		if out := unsafe.Add(w.buffers[loop.Out].Host, w.offset(loop.Out, row)*w.kind.Size()); w.kind == w.wide {
			copy(unsafe.Slice((*F)(out), len(sums)), sums)
		} else {
			w.table.Casts[w.wide][w.kind](out, first(sums), nil, len(sums))
		}
	}
}
