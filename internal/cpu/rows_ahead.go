package cpu

import (
	"github.com/layouttensor/layouttensor/internal/cpu/blocking"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

// prefetchedRowBytes is the shortest row that is worth a call to prefetch it.
const prefetchedRowBytes = 4 * blocking.LineBytes

// rowsAhead has the rows of an input that are yet to be prefetched during a block. Asked for a
// share at a time, they keep memory busy during the loops that work in the cache.
type rowsAhead struct {
	next                      uintptr
	bytes, pitch, left, share int
}

// planRowsAhead takes the first large input that a block packs from long rows. Packing asks for the next
// block itself, so these rows are those of the one after.
func (e *evaluator) planRowsAhead(block *loop.Nest) {
	const shares = 4
	if len(block.Axes) != 2 {
		return
	}
	row, rows := &block.Axes[0], &block.Axes[1]
	for i := range e.Program {
		node := &e.Program[i]
		operand, size := loop.In+int(node.Index), node.Kind.Size()
		if node.Op != op.Input || row.Strides[operand] != 1 || row.Size*size < prefetchedRowBytes ||
			ints.Abs(rows.Strides[operand]) <= row.Size || !isLarge(&e.In[node.Index]) {
			continue
		}
		first := block.Origins[operand] + 2*rows.Size*rows.Strides[operand]
		e.ahead = rowsAhead{
			next: uintptr(e.memory[node.Index]) + uintptr(first*size), bytes: row.Size * size, pitch: rows.Strides[operand] * size,
			left: rows.Size, share: ints.CeilDiv(rows.Size, shares),
		}
		return
	}
}

// ask prefetches up to so many rows.
func (a *rowsAhead) ask(table *inner.Table, rows int) {
	for range min(rows, a.left) {
		table.Prefetch(a.next, a.bytes)
		a.next += uintptr(a.pitch)
		a.left--
	}
}
