package attention

import (
	"math"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

// The cuts depend only on the shapes, and so do the results.
const (
	// A core takes a block of rows, which are the queries of one group of heads, through chunks of keys.
	blockRows, chunkKeys = 32 * inner.StripRows, 128
	// With fewer blocks than enoughBlocks, the keys are split into parts of at least leastPartKeys.
	enoughBlocks, leastPartKeys = 64, 4 * chunkKeys
)

// OnCPU computes the halves in float32.
func (t *task) OnCPU(q *cpu.Queue) error {
	if t.kind == dtype.Float64 {
		return attendInBlocks[float64](q, t)
	}
	return attendInBlocks[float32](q, t)
}

func attendInBlocks[F dtype.Float](q *cpu.Queue, t *task) error {
	rows := t.group.Size * t.queries.Size
	down, height := ints.CeilDiv(rows, blockRows), min(rows, blockRows)
	blocks := t.batch.Size() * down
	partKeys := max(ints.RoundUp(ints.CeilDiv(t.keys.Size, ints.CeilDiv(enoughBlocks, blocks)), chunkKeys), leastPartKeys)
	parts := ints.CeilDiv(t.keys.Size, partKeys)
	bytes := new(worker[F]).take(t, q.Table, cpu.Carver{})
	each := func(items, cost int, work func(w *worker[F], item int)) error {
		return q.ForWithScratch(items, cost, bytes, func(scratch []byte, first, end int) {
			w := new(worker[F])
			w.take(t, q.Table, cpu.Carver{Memory: scratch})
			for item := first; item < end; item++ {
				work(w, item)
			}
		})
	}
	// Later rows see more keys, so they go first.
	start := func(w *worker[F], block int) { w.start(block/down, (down-1-block%down)*blockRows) }
	const termsEach = 16 // that a product adds in the time of one element of an elementwise op
	cost := min(partKeys, t.keys.Size) * (t.width.Size + t.valueWidth.Size) * (1 + height/termsEach)
	q.TraceParts(t.name, "attention", blocks*parts, cost)
	if parts == 1 {
		return each(blocks, cost, func(w *worker[F], block int) {
			start(w, block)
			w.attend(0, t.keys.Size)
			w.store()
		})
	}

	// A row of a part has its peak, its total, its sums and those of its outliers.
	width := t.valueWidth.Size
	length := 2 + 2*width
	scratch, err := q.Scratch(dtype.Of[F](), blocks*parts*height*length)
	if err != nil {
		return err
	}
	defer q.FreeScratch(scratch)
	saved := func(item, row int) []F {
		return dtype.Elements[F](scratch.HostBytes())[(item*height+row)*length:][:length]
	}
	err = each(blocks*parts, cost, func(w *worker[F], item int) {
		start(w, item/parts)
		w.attend(item%parts*partKeys, (item%parts+1)*partKeys)
		for row, state := range w.states[:w.rows] {
			to := saved(item, row)
			to[0], to[1] = state.Peak, state.Total
			copy(to[2:], w.sumsOf(row))
			if clear(to[2+width:]); len(w.outlierSums) > 0 {
				copy(to[2+width:], w.outlierSums[row*width:])
			}
		}
	})
	if err != nil {
		return err
	}
	return each(blocks, parts*height*length, func(w *worker[F], block int) {
		start(w, block)
		for i := range parts * w.rows {
			from := saved(block*parts+i/w.rows, i%w.rows)
			w.merge(i%w.rows, from[0], from[1], from[2:2+width], from[2+width:])
		}
		w.store()
	})
}

// merge takes in the state that other keys gave a row.
func (w *worker[F]) merge(row int, otherPeak, total F, otherSums, outlierSums []F) {
	state, sums := &w.states[row], w.sumsOf(row)
	peak := max(state.Peak, otherPeak)
	decay := func(old F) F { return F(math.Exp(float64(old-peak) * w.scale)) }
	own, other := decay(state.Peak), decay(otherPeak)
	state.Peak, state.Total = peak, state.Total*own+total*other
	for i, sum := range otherSums {
		sums[i] = sums[i]*own + sum*other
	}
	w.mergeOutliers(row, own, other, outlierSums)
}

func first[E any](elements []E) unsafe.Pointer { return unsafe.Pointer(&elements[0]) }
