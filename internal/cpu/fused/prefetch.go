package fused

import (
	"slices"

	"github.com/layouttensor/layouttensor/internal/cpu/blocking"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

// Few of a block's instructions read memory, which would be idle during the others. So each first
// asks for its share of what a later block loads.

// A share is some bytes of an array, at a distance from the start of the current block.
type share struct{ array, distance, bytes int }

// cachedSteps is the longest line that fits a core's own caches beside the next.
const cachedSteps = 1 << 16

// planPrefetches looks to the next line if lines stay in the cache, and else along the sweep.
func (c *compiler) planPrefetches() {
	lineSweeps := c.sweeps[:len(c.sweeps)-1]
	if c.LineBlocks == 1 || len(lineSweeps) > 1 && c.Loops[c.Line].Size <= cachedSteps {
		next := slices.IndexFunc(c.Loops, func(l blocking.GroupLoop) bool { return l.Count > 1 && (c.Line < 0 || l.Axis > 0) })
		if next >= 0 {
			c.shareOut(c.code[:lineSweeps[len(lineSweeps)-1].end], &c.Loops[next])
		}
		return
	}
	for _, s := range lineSweeps {
		c.shareOut(c.code[s.first:s.end], &c.Loops[c.Line])
	}
}

// shareOut spreads over some instructions the prefetches for their loads, a stretch further along a loop.
func (c *compiler) shareOut(code []instruction, along *blocking.GroupLoop) {
	var (
		wanted []share
		busy   []*instruction
		total  int
	)
	for i := range code {
		in := &code[i]
		if in.wakes != always || in.width > 0 || c.shapes[in.shape] != c.spanned {
			continue
		}
		if in.action != load && in.action != recall && in.action != result && (in.action != store || c.code[in.args[0]].direct != in.index) {
			busy = append(busy, in)
		}
		if in.action != load || in.direct == none || c.graph.Bytes(in.index) < inner.PrefetchedBytes {
			continue
		}
		s := share{in.index, c.arrays[in.index].Strides[along.Axis] * along.Extent * in.size, in.count * in.size}
		if s.distance != 0 && !slices.Contains(wanted, s) {
			wanted, total = append(wanted, s), total+s.bytes
		}
	}
	if len(busy) == 0 || c.elements(c.spanned) > blocking.MaxElements {
		return
	}
	for _, in := range busy {
		if in.action == scan && len(wanted) > 0 && wanted[0].bytes == in.count*in.size {
			in.upcoming, wanted, total = wanted[0], wanted[1:], total-wanted[0].bytes
		}
	}
	each := alignedBytes(ints.CeilDiv(total, len(busy)))
	for _, in := range busy {
		for room := each; room > 0 && len(wanted) > 0; {
			s := &wanted[0]
			bytes := min(s.bytes, room)
			in.shares = append(in.shares, share{s.array, s.distance, bytes})
			if s.distance, s.bytes, room = s.distance+bytes, s.bytes-bytes, room-bytes; s.bytes == 0 {
				wanted = wanted[1:]
			}
		}
	}
}

func (w *worker) prefetch(shares []share) {
	for _, s := range shares {
		w.table.Prefetch(w.address(s), s.bytes)
	}
}

func (w *worker) address(s share) uintptr { return uintptr(w.element(s.array)) + uintptr(s.distance) }
