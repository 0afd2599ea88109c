package attention

import (
	"bytes"

	"github.com/layouttensor/layouttensor/internal/ir/op"
)

// allHidden is a chunk of a mask.
var allHidden [chunkKeys]byte

// reach returns how many of n keys are left without those at the end that some rows may not attend to.
func (w *worker[F]) reach(firstRow, rows, key, n int) int {
	n = max(min(n, w.seen(w.query(firstRow+rows-1))-key), 0)
	if !w.masked() {
		return n
	}
	mask, step, reach := w.buffers[inMask].HostBytes(), w.keys.Strides[inMask], 0
	for row := firstRow + rows - 1; row >= firstRow && reach < n; row-- {
		at := w.offset(inMask, row) + key*step
		if step == 1 && bytes.Equal(mask[at+reach:at+n], allHidden[reach:n]) {
			continue
		}
		for i := n; i > reach; i-- {
			if mask[at+(i-1)*step] != 0 {
				reach = i
			}
		}
	}
	return reach
}

// hide sets to -Inf the scores past the first n, and those that a row may not attend to. They start at the given key.
func (w *worker[F]) hide(scores []F, row, key, n int) {
	seen := max(min(w.seen(w.query(row))-key, n), 0)
	copy(scores[seen:], w.hidden)
	if scores = scores[:seen]; !w.masked() || seen == 0 {
		return
	}
	mask, step := w.buffers[inMask].HostBytes(), w.keys.Strides[inMask]
	at := w.offset(inMask, row) + key*step
	if step == 1 {
		w.table.Ops[op.Where][w.wide](first(scores), first(mask[at:]), first(scores), first(w.hidden), len(scores))
		return
	}
	for i := range scores {
		if mask[at+i*step] == 0 {
			scores[i] = w.hidden[0]
		}
	}
}
