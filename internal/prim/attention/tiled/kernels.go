package tiled

import (
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/tile"
)

// Sizes are those of the tiles: Rows queries, Keys keys, the Width of both, and the Columns of the values.
type Sizes struct {
	Rows, Keys, Width, Columns int
	// Stepped takes any width, a tile at a time. It loads the queries again for each tile of keys.
	Stepped bool
	// Persistent blocks take several jobs, so that the loads for the next overlap the end of the last.
	Persistent bool
}

// The kinds of mask. A keyMask is the same for all rows.
const noMask, keyMask, fullMask = 0, 1, 2

// Work says how a launch is cut into jobs. A job is Height rows of one head, over one part of the keys.
type Work struct {
	// The launch does the jobs from First to End.
	First, End int
	// A head has so many jobs in each part. Those of Section heads go together, the longest first.
	Ranks, Section int
	// If Paired is 1, a job with long rows is followed by one with short rows, so that all take equally long.
	Paired int
	Height int
	// The keys are split into Parts of PartKeys. Each has its own results, which merge then puts together.
	Parts, PartKeys int
	// Group heads of the queries share one of the keys.
	Group int
	// Query i sees Seen + i keys. The rows of a tile may be several heads, of Period queries each.
	Seen, Period int
	// Scale includes log2(e). Coarse is a power of two near it.
	Scale, Coarse float64
	// Unit is a power of two so small that weights times it make no sum overflow. Largest is the greatest finite T.
	Unit, Largest float64
}

// attend does a block's jobs. A value that is NaN or infinite may spoil its column in all rows of a tile, since a weight
// of 0 does not hide it, and a sum of large values may overflow. The block's element of spoilt then is not finite either.
//
//layouttensor:tile T=tensor.BFloat16|tensor.Float16 S=float32 masking=0|1|2 s=Sizes{128,128,64,64,false,true}|Sizes{128,128,128,128,false,true}|Sizes{128,64,64,64,false,false}|Sizes{128,64,128,128,false,false}|Sizes{128,64,256,256,false,false}
//layouttensor:tile T=tensor.BFloat16|tensor.Float16 S=float32 masking=0|1|2 s=Sizes{64,128,64,64,false,false}|Sizes{64,64,64,64,false,false}|Sizes{64,64,128,128,false,false}|Sizes{64,32,256,256,false,false}|Sizes{16,64,64,64,false,false}|Sizes{16,32,128,128,false,false}|Sizes{16,16,256,256,false,false}
//layouttensor:tile T=float32 S=float32 masking=0|1|2 s=Sizes{128,64,32,32,false,false}|Sizes{128,32,64,64,false,false}|Sizes{128,32,128,128,false,false}|Sizes{64,32,64,64,false,false}|Sizes{64,16,128,128,false,false}|Sizes{64,32,64,128,true,false}|Sizes{16,32,64,64,false,false}|Sizes{16,16,128,128,false,false}
//layouttensor:tile T=float64 S=float64 masking=0|1|2 s=Sizes{64,32,64,64,false,false}|Sizes{64,16,128,128,false,false}|Sizes{64,16,32,64,true,false}|Sizes{16,16,64,64,true,false}
func attend[T tensor.Float, S wide](blk *tile.Block, out tile.Tensor4[S], q, k, v tile.Tensor4[T], mask tile.Tensor4[bool], regions tile.Tensor4[uint8], states tile.Tensor4[S], spoilt tile.Tensor2[S], w Work, masking int, s Sizes) {
	all := tile.Zeros[S](s.Rows, 1)
	eachJob(blk, q, w, s.Persistent, func(j job) {
		all = tile.Add(all, tile.RowSum(attendTile(out, states, q, k, v, mask, regions, w, j, masking, s, false)))
	})
	spoilt.Store(0, blk.X, tile.ColumnSum(all))
}

// attendCarefully does the jobs of the same block of attend again if they are spoilt. It keeps the values that
// are not finite out of the products, and its sums cannot overflow.
//
//layouttensor:tile T=tensor.BFloat16|tensor.Float16 S=float32 masking=0|1|2 s=Sizes{64,64,64,64,true,false}|Sizes{64,64,128,128,true,false}|Sizes{16,32,64,64,true,false}
//layouttensor:tile T=float32 S=float32 masking=0|1|2 s=Sizes{16,32,64,64,true,false}
//layouttensor:tile T=float64 S=float64 masking=0|1|2 s=Sizes{16,16,64,64,true,false}
func attendCarefully[T tensor.Float, S wide](blk *tile.Block, out tile.Tensor4[S], q, k, v tile.Tensor4[T], mask tile.Tensor4[bool], regions tile.Tensor4[uint8], states tile.Tensor4[S], spoilt tile.Tensor2[S], w Work, masking int, s Sizes) {
	if isFinite(spoilt.At(0, blk.X)) {
		return
	}
	eachJob(blk, q, w, true, func(j job) {
		for end := min(j.top+w.Height, q.Size(2)); j.top < end; j.top += s.Rows {
			for j.column = 0; j.column < v.Tiles(3, s.Columns); j.column++ {
				attendTile(out, states, q, k, v, mask, regions, w, j, masking, s, true)
			}
		}
	})
}

// A job has the place of a tile of the result. top counts rows, and column counts tiles.
type job struct{ batch, head, part, top, column int }

func eachJob[T tensor.Float](blk *tile.Block, q tile.Tensor4[T], w Work, several bool, do func(job)) {
	blocks, _, _ := blk.Grid()
	heads, last := q.Size(0)*q.Size(1)*w.Parts, (q.Size(2)-1)/w.Height
	for turn := 0; ; turn++ {
		n := w.First + blk.X + turn>>(w.Paired&1)*blocks
		if n >= w.End {
			return
		}
		first := n / (w.Section * w.Ranks) * w.Section
		within, size := n-first*w.Ranks, min(w.Section, heads-first)
		rank, head := within/size, first+within%size
		place, second := last-rank, turn&w.Paired == 1
		if second {
			place = rank
		}
		if !second || 2*rank != last {
			do(job{batch: head / q.Size(1) / w.Parts, head: head % q.Size(1), part: head / q.Size(1) % w.Parts, top: place * w.Height})
		}
		if !several {
			return
		}
	}
}

// maxParts is the most parts that keys are split into.
const maxParts = 64

// merge gives each block 64 columns of one row of the result, which are a weighted mean of those of the parts.
// Both parts and states are (batch, rows, parts, columns).
//
//layouttensor:tile S=float32|float64
func merge[S wide](blk *tile.Block, out tile.Tensor3[S], parts, states tile.Tensor4[S], w Work) {
	const columns = 64
	own := states.Index(blk.Z).Index(blk.Y)
	results := parts.Index(blk.Z).Index(blk.Y).Load(maxParts, columns, 0, blk.X)
	peaks, totals := own.Load(maxParts, 1, 0, 0), own.Load(maxParts, 1, 0, 1)
	peaks = tile.Mask(peaks, lowest[S](), func(part, _ int) bool { return part < own.Size(0) })
	highest := tile.ReduceColumns(peaks, func(a, b S) S { return max(a, b) })
	weights := tile.Map3(peaks, highest, totals, func(peak, highest, total S) S {
		return total * relative(peak, highest, S(w.Scale)) * S(w.Unit)
	})
	sum := tile.ColumnSum(tile.Map2(results, weights, weighed[S]))
	out.Index(blk.Z).Store(blk.Y, blk.X, normalise[S](sum, tile.ColumnSum(weights), S(w.Largest)))
}
