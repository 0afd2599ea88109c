package tensorio

import (
	"io"
	"slices"

	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/layout"
)

// writePieceBytes is the most of a tensor that saving copies at a time.
const writePieceBytes = 16 << 20

// writeElements writes t's elements in the array's order, and in this machine's
// byte order.
func writeElements(w io.Writer, t *core.Tensor, a array, pieceBytes int) error {
	if slices.Contains(a.shape, 0) {
		return nil
	}
	if a.colMajor {
		reversed := make([]int, len(a.shape))
		for i := range reversed {
			reversed[i] = len(reversed) - 1 - i
		}
		t = t.Permute(reversed)
	}
	p := pieceWriter{w: w, kind: a.kind, limit: pieceBytes / a.kind.Size()}
	return p.write(t)
}

// A pieceWriter writes views in row-major order, at most limit elements at a time.
type pieceWriter struct {
	w       io.Writer
	kind    dtype.Kind
	limit   int
	scratch []byte
}

func (p *pieceWriter) write(t *core.Tensor) error {
	l := t.Layout()
	if l.Size() <= p.limit {
		data, err := p.packed(t, l)
		if err == nil {
			_, err = p.w.Write(data)
		}
		return err
	}
	rows := l.Mode(0)
	rowsThatFit := p.limit / (l.Size() / rows.Size())
	for start, count := 0, 1; start < rows.Size(); start += count {
		var piece *core.Tensor
		if rowsThatFit == 0 {
			piece = t.Select(0, start)
		} else {
			count = sliceableRun(rows, start, rowsThatFit)
			piece = t.Slice([]core.Range{{Start: start, Stop: start + count, HasStop: true}})
		}
		if err := p.write(piece); err != nil {
			return err
		}
	}
	return nil
}

// packed returns a piece's elements in row-major order, valid until the next call.
func (p *pieceWriter) packed(piece *core.Tensor, l layout.Layout) ([]byte, error) {
	bytes := l.Size() * p.kind.Size()
	switch {
	case piece.Device() != cpu.Device():
		return piece.ToHost("download")
	case isRowMajor(l):
		storage, origin, err := piece.Data()
		if err != nil {
			return nil, err
		}
		return storage[origin*p.kind.Size():][:bytes], nil
	}
	if len(p.scratch) < bytes {
		p.scratch = dtype.Bytes(make([]uint64, bytes/8+1)) // aligned for any kind
	}
	data := p.scratch[:bytes]
	return data, core.Assign(core.Wrap(p.kind, data, layout.RowMajor(l.Shape()...)), piece)
}

// sliceableRun returns how many positions of a mode, limit at most, to take from
// start, where the run before it ended. A slice of a nested mode has a layout if it
// takes some leaves whole and stays within the next.
func sliceableRun(mode layout.Layout, start, limit int) int {
	whole := 1
	for i := range mode.NumLeaves() {
		size, _ := mode.Leaf(i)
		if whole*size > limit {
			return whole * min(limit/whole, size-start/whole%size)
		}
		whole *= size
	}
	return whole
}
