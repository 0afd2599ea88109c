package inner

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

// KeptBits remembers a mask over a block, as bytes of 0xff and 0. In a batch of small matrices each block has the same.
type KeptBits struct {
	bits *Scratch
	// last is the latest block's pattern, and filled reports that bits has it.
	last   keepPattern
	filled bool
}

// A keepPattern is all that a mask's bytes over a block of up to three loops depend on.
type keepPattern struct {
	size, level    int
	sizes, strides [3]int
}

// Keep copies a packed block, with zeros where a mask drops it. Of a single row it reads nothing
// that it drops, beyond a vector.
func (t *Table) Keep(size int, block *loop.Nest, mask int, out, in unsafe.Pointer, kept *KeptBits) {
	bytes, axes := block.Size()*size, block.Axes
	if block.Highest(mask) < 0 {
		clear(BytesAt(out, bytes))
		return
	}
	if block.Lowest(mask) >= 0 {
		CopyBytes(out, in, bytes)
		return
	}
	matrices := 1
	for ; axes[len(axes)-1].Strides[mask] == 0; axes = axes[:len(axes)-1] {
		matrices *= axes[len(axes)-1].Size
	}
	again := kept.note(size, block, mask)
	if matrices == 1 && (!again || len(axes) == 1) {
		t.KeepRows(size, axes, mask, block.Origins[mask], BytesAt(out, bytes), BytesAt(in, bytes))
		return
	}
	bits := EnsureScratch(&kept.bits)
	if !kept.filled {
		first := BytesAt(bits, bytes/matrices)
		first[0], kept.filled = 0xff, true
		RepeatFirst(bits, 1, len(first))
		t.KeepRows(size, axes, mask, block.Origins[mask], first, first)
		RepeatFirst(bits, len(first), matrices)
	}
	// The lesser of a byte and 0xff or 0 is that byte or 0.
	t.Ops[op.Minimum][dtype.Uint8](out, in, bits, nil, bytes)
}

// note reports whether a block has the pattern of the last.
func (k *KeptBits) note(size int, block *loop.Nest, mask int) (again bool) {
	var pattern keepPattern
	if len(block.Axes) <= len(pattern.sizes) {
		pattern.size, pattern.level = size, block.Origins[mask]
		for i := range block.Axes {
			pattern.sizes[i], pattern.strides[i] = block.Axes[i].Size, block.Axes[i].Strides[mask]
		}
		again = pattern == k.last
	}
	k.last, k.filled = pattern, k.filled && again
	return again
}
