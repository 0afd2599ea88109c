package tiled

import (
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/tile"
)

// attendAlone gives a block one query and a tile of its columns, for work that is too small to fill a card. It needs no
// product: each row of a tile is a key, and keeps a peak, a total and a sum, which the end puts together. So it can look
// at every value, and no careful launch follows it.
//
//layouttensor:tile T=tensor.BFloat16|tensor.Float16|float32 masking=0|1 s=Sizes{1,128,64,16,false,false}|Sizes{1,128,128,32,false,false}
func attendAlone[T tensor.Float](blk *tile.Block, out tile.Tensor4[float32], q, k, v tile.Tensor4[T], mask tile.Tensor4[bool], w Work, masking int, s Sizes) {
	scale, unit := float32(w.Scale), float32(w.Unit)
	weight := func(score, peak float32) float32 { return relative(score, peak, scale) }
	eachJob(blk, q, w, false, func(j job) {
		keys, values := k.Index(j.batch).Index(j.head/w.Group), v.Index(j.batch).Index(j.head/w.Group)
		query := tile.Cast[float32](q.Index(j.batch).Index(j.head).Load(1, s.Width, j.top, 0))
		end := min(w.Seen+j.top%w.Period, values.Size(0))

		peaks, totals, sums := tile.Full(s.Keys, 1, lowest[float32]()), tile.Zeros[float32](s.Keys, 1), tile.Zeros[float32](s.Keys, s.Columns)
		for i := 0; i*s.Keys < end; i++ {
			scores := tile.RowSum(tile.Mul(tile.Cast[float32](keys.Load(s.Keys, s.Width, i, 0)), query))
			scores = tile.Mask(scores, lowest[float32](), func(key, _ int) bool { return i*s.Keys+key < end })
			if masking != noMask {
				allowed := mask.Index(j.batch).Index(j.head).T().Load(s.Keys, 1, i, j.top)
				scores = tile.Map2(scores, allowed, func(x float32, allowed bool) float32 { return pick(allowed, x, lowest[float32]()) })
			}

			higher := tile.Max(peaks, scores)
			decay, weights := tile.Map2(peaks, higher, weight), tile.Map2(scores, higher, weight)
			terms := tile.Map3(tile.Cast[float32](values.Load(s.Keys, s.Columns, i, blk.Y)), tile.Scale(weights, unit), scores,
				func(x, weight, score float32) float32 { return pick(score == lowest[float32](), 0, weighed(x, weight)) })
			peaks, totals, sums = higher, tile.Add(tile.Mul(totals, decay), weights), tile.Add(tile.Map2(sums, decay, weighed[float32]), terms)
		}

		decay := tile.Map2(peaks, tile.ReduceColumns(peaks, func(a, b float32) float32 { return max(a, b) }), weight)
		sum, total := tile.ColumnSum(tile.Map2(sums, decay, weighed[float32])), tile.ColumnSum(tile.Mul(totals, decay))
		out.Index(j.batch).Index(j.head).Store(j.top, blk.Y, normalise[T](sum, tile.Scale(total, unit), float32(w.Largest)))
	})
}
