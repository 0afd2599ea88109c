package core

import (
	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/layout"
)

// Pick returns a vector on the CPU of the elements at the given positions of each axis,
// in row-major order. The positions must be valid. It takes the elements from storage by
// their offsets, since a nested layout cannot be sliced just anywhere.
func Pick(name string, t *Tensor, positions [][]int) *Tensor {
	return t.derive(name, func(t *Tensor) (*Tensor, error) {
		l := t.view.Layout
		lowest := lowestOffset(l)
		offsets := []int64{int64(-lowest)}
		for axis, along := range positions {
			mode, longer := l.Mode(axis), make([]int64, 0, len(offsets)*len(along))
			for _, offset := range offsets {
				for _, p := range along {
					longer = append(longer, offset+int64(mode.Eval(p)))
				}
			}
			offsets = longer
		}
		indices := FromBytes(name, t.storage.device, dtype.Int64, layout.RowMajor(len(offsets)), dtype.Bytes(offsets))
		defer indices.Release()
		picked := Take(t.viewAs(layout.RowMajor(l.Cosize()), t.view.Origin+lowest), indices, 0)
		defer picked.Release()
		if picked.err != nil {
			return nil, causeOf(picked.err)
		}
		return picked.copyTo(cpu.Device())
	})
}
