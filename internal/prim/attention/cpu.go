package attention

import (
	"sync"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/cpu/parallel"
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
		return attendInBlocks[float64](q, t, &idleWide)
	}
	return attendInBlocks[float32](q, t, &idleNarrow)
}

// idleNarrow and idleWide hold workers.
var idleNarrow, idleWide sync.Pool

func attendInBlocks[F dtype.Float](q *cpu.Queue, t *task, idle *sync.Pool) error {
	rows := t.group.Size * t.queries.Size
	down, height := ints.CeilDiv(rows, blockRows), min(rows, blockRows)
	blocks := t.batch.Size() * down
	partKeys := max(ints.RoundUp(ints.CeilDiv(t.keys.Size, ints.CeilDiv(enoughBlocks, blocks)), chunkKeys), leastPartKeys)
	parts := ints.CeilDiv(t.keys.Size, partKeys)
	each := func(items, cost int, work func(w *worker[F], item int)) {
		parallel.For(items, cost, func(first, end int) {
			w, ok := idle.Get().(*worker[F])
			if !ok {
				w = new(worker[F])
			}
			w.task, w.table = t, q.Table
			for item := first; item < end; item++ {
				work(w, item)
			}
			w.task = nil
			idle.Put(w)
		})
	}
	// Later rows see more keys, so they go first.
	start := func(w *worker[F], block int) { w.start(block/down, (down-1-block%down)*blockRows) }
	const termsEach = 16 // that a product adds in the time of one element of an elementwise op
	cost := min(partKeys, t.keys.Size) * (t.width.Size + t.valueWidth.Size) * (1 + height/termsEach)
	q.TraceParts(t.name, "attention", blocks*parts, cost)
	if parts == 1 {
		each(blocks, cost, func(w *worker[F], block int) {
			start(w, block)
			w.attend(0, t.keys.Size)
			w.store()
		})
		return nil
	}

	length := height * (2*t.valueWidth.Size + 2)
	scratch, err := q.Scratch(dtype.Of[F](), blocks*parts*length)
	if err != nil {
		return err
	}
	defer q.FreeScratch(scratch)
	saved := func(item int) (peaks, totals, sums, outlierSums []F) {
		all := dtype.Elements[F](scratch.HostBytes())[item*length:][:length]
		return all[:height], all[height : 2*height], all[2*height : height+length/2], all[height+length/2:]
	}
	each(blocks*parts, cost, func(w *worker[F], item int) {
		start(w, item/parts)
		w.attend(item%parts*partKeys, (item%parts+1)*partKeys)
		peaks, totals, sums, outlierSums := saved(item)
		copy(peaks, w.peaks[:])
		copy(totals, w.totals[:])
		copy(sums, w.sums[:])
		clear(outlierSums[copy(outlierSums, w.outlierSums):])
	})
	each(blocks, parts*length, func(w *worker[F], block int) {
		start(w, block)
		for part := range parts {
			w.merge(saved(block*parts + part))
		}
		w.store()
	})
	return nil
}

// merge takes in the state that other keys gave.
func (w *worker[F]) merge(peaks, totals, sums, outlierSums []F) {
	width := w.valueWidth.Size
	for row := range w.rows {
		peak := max(w.peaks[row], peaks[row])
		own, other := w.decay(w.peaks[row], peak), w.decay(peaks[row], peak)
		w.peaks[row], w.totals[row] = peak, w.totals[row]*own+totals[row]*other
		for i := row * width; i < (row+1)*width; i++ {
			w.sums[i] = w.sums[i]*own + sums[i]*other
		}
		w.mergeOutliers(row, own, other, outlierSums[row*width:][:width])
	}
}

func first[E any](elements []E) unsafe.Pointer { return unsafe.Pointer(&elements[0]) }
