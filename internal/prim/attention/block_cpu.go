package attention

import (
	"math"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

const (
	// With no more than fewRows, the keys are used too little to pay for transposing them.
	fewRows = 2 * inner.StripRows
	// A chunk of keys or values that spans no more than nearBytes is cached as well without a copy.
	nearBytes = 128 << 10
)

// A worker is one core's state for a block of rows, which it computes in F. Row r is query r/group of head r%group.
type worker[F dtype.Float] struct {
	*task
	table *inner.Table
	// origins are those of the block's group of heads.
	origins        [loop.MaxOperands]int
	firstRow, rows int

	// Each row has its greatest score so far, and relative to that the total of its weights and its weighted sum of values.
	peaks, totals [blockRows]F
	sums          [blockRows * maxWidth]F

	queryRows                     [blockRows * maxWidth]F
	keyRows, keyPanels, valueRows [chunkKeys * maxWidth]F
	// These serve one strip of rows.
	scores [inner.StripRows * chunkKeys]F
	added  [inner.StripRows]float64
	// halves has elements on their way to F, repeats has one value, and hidden has -Inf.
	halves  [maxWidth]uint16
	repeats [maxWidth]F
	hidden  [chunkKeys]F

	// outlierSums is like sums, and usually empty. Else outliers has those of a chunk, and unweighed a strip's scores.
	outlierSums []F
	outliers    []outlier[F]
	unweighed   [inner.StripRows * chunkKeys]F
}

// A matrix has adjacent columns, and rows that are pitch bytes apart.
type matrix struct {
	first unsafe.Pointer
	pitch int
}

func (w *worker[F]) start(batch, firstRow int) {
	w.origins, w.firstRow = w.batch.Offsets(batch), firstRow
	w.rows = min(blockRows, w.group.Size*w.queries.Size-firstRow)
	w.outlierSums = w.outlierSums[:0]
	w.reset()
}

func (w *worker[F]) reset() {
	// Unlike -Inf, the lowest number can be subtracted from itself.
	finite, _ := largest[F]()
	for row := range w.rows {
		w.peaks[row], w.totals[row] = -finite, 0
	}
	clear(w.sums[:w.rows*w.valueWidth.Size])
}

func (w *worker[F]) query(row int) int { return (w.firstRow + row) / w.group.Size }

// offset returns where a row starts in the queries, the mask or the result.
func (w *worker[F]) offset(operand, row int) int {
	return w.origins[operand] + w.query(row)*w.queries.Strides[operand] + (w.firstRow+row)%w.group.Size*w.group.Strides[operand]
}

func (w *worker[F]) address(operand, offset int) unsafe.Pointer {
	return unsafe.Add(w.buffers[operand].Host, offset*w.kind.Size())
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
	width, size, gemm := w.width.Size, dtype.Of[F]().Size(), w.table.Gemms[dtype.Of[F]()]
	for row := range w.rows {
		w.widen(w.queryRows[row*width:][:width], w.address(inQ, w.offset(inQ, row)), w.width.Strides[inQ])
	}
	end = min(end, w.seen(w.query(w.rows-1)))
	for key := firstKey; key < end; key += chunkKeys {
		n := w.reach(0, w.rows, key, min(chunkKeys, end-key))
		if n == 0 {
			continue
		}
		keys, values := w.chunk(inK, &w.width, key, n, w.keyRows[:]), w.chunk(inV, &w.valueWidth, key, n, w.valueRows[:])
		if len(w.outlierSums) > 0 {
			values = w.withoutOutliers(values, n)
		}
		multiply, right, term, next := gemm.Dots, keys.first, size, keys.pitch
		if w.rows > fewRows {
			multiply, right, term, next = gemm.Tiles, w.transpose(keys, n), inner.PanelBytes, width*inner.PanelBytes
		}
		for row := 0; row < w.rows; row += inner.StripRows {
			rows := min(inner.StripRows, w.rows-row)
			if seen := w.reach(row, rows, key, n); seen > 0 {
				multiply(first(w.scores[:]), first(w.queryRows[row*width:]), right, chunkKeys*size, width*size, size, term, next, rows, seen, width, false)
				w.weigh(row, rows, key, seen)
				w.addValues(row, rows, seen, values)
			}
		}
	}
}

// widen reads elements that are a stride apart.
func (w *worker[F]) widen(to []F, from unsafe.Pointer, stride int) {
	size, n := w.kind.Size(), len(to)
	if w.kind == dtype.Of[F]() {
		w.table.Move(size, first(to), from, []inner.Span{{Size: n, To: size, From: stride * size}})
		return
	}
	if stride != 1 {
		w.table.Move(size, first(w.halves[:]), from, []inner.Span{{Size: n, To: size, From: stride * size}})
		from = first(w.halves[:])
	}
	w.table.Casts[w.kind][dtype.Float32](first(to), from, nil, n)
}

// chunk returns n keys or values, in place or in room.
func (w *worker[F]) chunk(operand int, columns *loop.Axis, key, n int, room []F) matrix {
	width, size := columns.Size, w.kind.Size()
	from, pitch, stride := w.address(operand, w.origins[operand]+key*w.keys.Strides[operand]), w.keys.Strides[operand]*size, columns.Strides[operand]
	switch {
	case w.kind != dtype.Of[F]():
		for i := range n {
			w.widen(room[i*width:][:width], unsafe.Add(from, i*pitch), stride)
		}
	case stride == 1 && pitch > 0 && (n*pitch <= nearBytes || w.rows <= fewRows):
		return matrix{from, pitch}
	default:
		w.table.Move(size, first(room), from, []inner.Span{{Size: width, To: size, From: stride * size}, {Size: n, To: width * size, From: pitch}})
	}
	return matrix{first(room), width * dtype.Of[F]().Size()}
}

// transpose puts n keys in the panels that the gemm loop takes.
func (w *worker[F]) transpose(keys matrix, n int) unsafe.Pointer {
	width, size := w.width.Size, dtype.Of[F]().Size()
	for key, each := 0, inner.PanelBytes/size; key < n; key += each {
		spans := []inner.Span{{Size: min(each, n-key), To: size, From: keys.pitch}, {Size: width, To: inner.PanelBytes, From: size}}
		w.table.Move(size, first(w.keyPanels[key*width:]), unsafe.Add(keys.first, key*keys.pitch), spans)
	}
	return first(w.keyPanels[:])
}

// apply sets each x to the op of x and y.
func (w *worker[F]) apply(code op.Code, xs []F, y F) {
	kind := dtype.Of[F]()
	run, n := w.table.Repeating[code][kind], inner.RepeatedBytes/kind.Size()
	if run == nil {
		run, n = w.table.Ops[code][kind], len(xs)
	}
	for i := range w.repeats[:n] {
		w.repeats[i] = y
	}
	run(first(xs), first(xs), first(w.repeats[:]), nil, len(xs))
}

// weigh turns a strip's scores into weights, and brings its rows' states to their new peaks.
func (w *worker[F]) weigh(firstRow, rows, key, n int) {
	kind := dtype.Of[F]()
	for i := range rows {
		w.hide(w.scores[i*chunkKeys:][:n], firstRow+i, key)
	}
	if len(w.outlierSums) > 0 {
		w.unweighed = w.scores
	}
	var old [inner.StripRows]F
	copy(old[:], w.peaks[firstRow:])
	strip := inner.Plane{First: first(w.scores[:]), Length: n, Rows: rows, Pitch: chunkKeys * kind.Size()}
	w.table.Folds[inner.FoldMax][kind].Run(true, first(w.peaks[firstRow:]), strip, &orders[kind])
	for i := range rows {
		row, scores := firstRow+i, w.scores[i*chunkKeys:][:n]
		w.apply(op.Sub, scores, w.peaks[row])
		w.apply(op.Mul, scores, F(w.scale)) // only now, so that a score overflows just where it does on a GPU
		w.table.Ops[op.Exp][kind](first(scores), first(scores), nil, nil, n)
		if old[i] != w.peaks[row] && w.totals[row] != 0 {
			decay := w.decay(old[i], w.peaks[row])
			w.totals[row] *= decay
			w.apply(op.Mul, w.sums[row*w.valueWidth.Size:][:w.valueWidth.Size], decay)
			for i := row * w.valueWidth.Size; i < min((row+1)*w.valueWidth.Size, len(w.outlierSums)); i++ {
				w.outlierSums[i] = decayed(w.outlierSums[i], decay)
			}
		}
		if len(w.outlierSums) > 0 {
			w.addOutliers(row, w.unweighed[i*chunkKeys:][:n], scores)
		}
	}
	clear(w.added[:])
	w.table.Folds[inner.FoldSum][kind].Run(true, first(w.added[:]), strip, nil)
	for i, total := range w.added[:rows] {
		w.totals[firstRow+i] += F(total)
	}
}

// decay returns the factor that brings weights from an old peak to a new one.
func (w *worker[F]) decay(old, peak F) F { return F(math.Exp(float64(old-peak) * w.scale)) }

var orders = [dtype.Count]simd.Order{dtype.Float32: inner.OrderOf(dtype.Float32, false), dtype.Float64: inner.OrderOf(dtype.Float64, false)}

// addValues adds n values, by a strip's weights, to its sums.
func (w *worker[F]) addValues(firstRow, rows, n int, values matrix) {
	kind, width := dtype.Of[F](), w.valueWidth.Size
	size := kind.Size()
	w.table.Gemms[kind].Tiles(first(w.sums[firstRow*width:]), first(w.scores[:]), values.first, width*size, chunkKeys*size, size, values.pitch, inner.PanelBytes, rows, width, n, true)
}

// store writes the block's results.
func (w *worker[F]) store() {
	width := w.valueWidth.Size
	for row, total := range w.totals[:w.rows] {
		sums := w.sums[row*width:][:width]
		if total == 0 {
			total = 1
		}
		w.apply(op.Div, sums, total)
		if len(w.outlierSums) > 0 {
			w.includeOutliers(row, sums, total)
		}
		if out := w.address(loop.Out, w.offset(loop.Out, row)); w.kind == dtype.Of[F]() {
			copy(unsafe.Slice((*F)(out), width), sums)
		} else {
			w.table.Casts[dtype.Float32][w.kind](out, first(sums), nil, width)
		}
	}
}
