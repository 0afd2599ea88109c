package tiled

import (
	"github.com/layouttensor/layouttensor/simt/math32"
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/tile"
)

// attendTile stores and returns one tile of the result. It goes through the keys a tile at a time. Each row keeps its
// greatest score so far, and relative to that peak the total of its weights and its weighted sum of values.
func attendTile[T tensor.Float, S wide](out, states tile.Tensor4[S], q, k, v tile.Tensor4[T], mask tile.Tensor4[bool], regions tile.Tensor4[uint8], w Work, j job, masking int, s Sizes, careful bool) tile.Tile[S] {
	queries, keys, values := q.Index(j.batch).Index(j.head), k.Index(j.batch).Index(j.head/w.Group).T(), v.Index(j.batch).Index(j.head/w.Group)
	down := j.top / s.Rows
	var held tile.Tile[T]
	if !s.Stepped {
		held = queries.Load(s.Rows, s.Width, down, 0)
	}

	// All rows see the keys before common, and none sees those from end on.
	skipped := j.top % w.Height
	first := w.Seen + j.top - skipped
	common := min(first, values.Size(0))
	end := min(first+min(skipped+s.Rows, w.Period)-1, values.Size(0), (j.part+1)*w.PartKeys)

	peak, total, sum := tile.Full(s.Rows, 1, lowest[S]()), tile.Zeros[S](s.Rows, 1), tile.Zeros[S](s.Rows, s.Columns)
	for i := j.part * w.PartKeys / s.Keys; i*s.Keys < end; i++ {
		region := uint8(mixed)
		if masking != noMask && regions.Size(3) > 0 {
			region = regions.At(j.batch, j.head, j.top/w.Height, i*s.Keys/regionKeys)
		}
		if region == hidden {
			continue
		}

		scores := tile.Zeros[S](s.Rows, s.Keys)
		if s.Stepped {
			for step := range queries.Tiles(1, s.Width) {
				scores = tile.Dot(queries.Load(s.Rows, s.Width, down, step), keys.Load(s.Width, s.Keys, step, i), scores)
			}
		} else {
			scores = tile.Dot(held, keys.Load(s.Width, s.Keys, 0, i), scores)
		}
		if masking != noMask && region == mixed {
			var allowed tile.Tile[bool]
			switch masking {
			case keyMask:
				allowed = mask.Index(j.batch).Index(j.head).Load(1, s.Keys, 0, i)
			case fullMask:
				allowed = mask.Index(j.batch).Index(j.head).Load(s.Rows, s.Keys, down, i)
			}
			scores = tile.Map2(scores, allowed, func(x S, allowed bool) S { return pick(allowed, x, lowest[S]()) })
		}
		if key := i * s.Keys; key+s.Keys > common { // on the diagonal, or at the edge
			seen := tile.Generate(s.Rows, 1, func(row, _ int) int32 {
				query := int(remainder(uint32(skipped+row), uint32(w.Period)))
				return int32(max(min(first+query, end, key+s.Keys)-key, 0))
			})
			columns := tile.Generate(1, s.Keys, func(_, column int) int32 { return int32(column) })
			scores = tile.Map3(scores, columns, seen, func(x S, column, seen int32) S { return pick(column < seen, x, lowest[S]()) })
		}

		higher := tile.Max(peak, tile.RowMax(scores))
		decay := tile.Map2(peak, higher, func(old, peak S) S { return relative(old, peak, S(w.Scale)) })
		weights := weigh[T](scores, tile.Map(higher, base[S]), S(w.Scale), S(w.Coarse))
		peak, total = higher, tile.Add(tile.Mul(total, decay), tile.RowSum(weights))
		if careful {
			sum = addSeen(tile.Map2(sum, decay, weighed[S]), tile.Scale(weights, S(w.Unit)), scores, values.Load(s.Keys, s.Columns, i, j.column))
		} else {
			sum = tile.Mul(sum, decay)
			sum = tile.Dot(tile.Cast[T](weights), values.Load(s.Keys, s.Columns, i, j.column), sum)
		}
	}

	divisor := total
	if careful {
		divisor = tile.Scale(total, S(w.Unit))
	}
	result := normalise[T](sum, divisor, S(w.Largest))
	place := j.part*q.Size(0) + j.batch
	out.Index(place).Index(j.head).Store(down, j.column, result)
	if w.Parts > 1 {
		states.Index(place).Index(j.head).Store(down, 0, peak)
		states.Index(place).Index(j.head).Store(down, 1, total)
	}
	return result
}

// weigh returns 2^((score - peak) × scale).
func weigh[T tensor.Float, S wide](scores, peak tile.Tile[S], scale, coarse S) tile.Tile[S] {
	if !isHalf[T]() {
		return tile.Map2(scores, peak, func(score, peak S) S { return exp2((score - peak) * scale) })
	}
	// Beside tensor cores each instruction counts, so one FMA subtracts and scales. The rounding of peak × scale cancels
	// in the end, unless it is large enough to overflow a weight. Such scores take a scale that rounds nothing,
	// or none if the product itself would overflow. Either way, all but the greatest have next to no weight.
	factor := tile.Map(peak, func(peak S) S {
		size := max(peak, -peak) * scale
		return pick(size < 1<<24, scale, pick(size < 1<<127, coarse, 1))
	})
	return tile.Map3(scores, factor, tile.Mul(peak, factor), func(score, factor, scaled S) S {
		return exp2(S(math32.FMA(float32(score), float32(factor), -float32(scaled))))
	})
}

// addSeen adds the finite values by their weights, and any others as they are, in the rows that see them.
func addSeen[T tensor.Float, S wide](sum, weights, scores tile.Tile[S], values tile.Tile[T]) tile.Tile[S] {
	// One product counts the infinities of both signs, since a tile has fewer keys than falling. A NaN counts as both.
	const rising, falling = 1, 128
	exact := tile.Cast[S](values)
	finite := tile.Cast[T](tile.Map(exact, func(x S) S { return pick(isFinite(x), x, 0) }))
	others := tile.Cast[T](tile.Map(exact, func(x S) S {
		return pick[S](x < -lowest[S](), 0, rising) + pick[S](x > lowest[S](), 0, falling)
	}))
	seen := tile.Cast[T](tile.Map(scores, func(x S) S { return pick[S](x == lowest[S](), 0, 1) }))
	sum = tile.Map2(sum, tile.Dot(seen, others, tile.Zeros[S](sum.Rows(), sum.Columns())), func(x, count S) S {
		return x - pick(int32(count)%falling == 0, 0, lowest[S]()) + pick(count < falling, 0, lowest[S]())
	})
	return tile.Dot(tile.Cast[T](weights), finite, sum)
}
