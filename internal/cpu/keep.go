package cpu

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/internal/op"
	"github.com/layouttensor/layouttensor/internal/plan"
)

// keep copies a packed block, with zeros where a mask drops it. It reads nothing that
// it drops, unless the block holds several whole matrices.
func (e *evaluator) keep(size int, block *plan.Nest, mask int, out, in unsafe.Pointer) {
	bytes, axes := block.Size()*size, block.Axes
	if block.Highest(mask) < 0 {
		clear(bytesAt(out, bytes))
		return
	}
	if block.Lowest(mask) >= 0 {
		copyBytes(out, in, bytes)
		return
	}
	matrices := 1
	for ; axes[len(axes)-1].Strides[mask] == 0; axes = axes[:len(axes)-1] {
		matrices *= axes[len(axes)-1].Size
	}
	if matrices == 1 {
		keepRows(size, axes, mask, block.Origins[mask], bytesAt(out, bytes), bytesAt(in, bytes))
		return
	}
	// The lesser of a byte and 0xff or 0 is that byte or 0.
	bits := allocated(&e.maskBits)
	first := bytesAt(bits, bytes/matrices)
	first[0] = 0xff
	repeatFirst(bits, 1, len(first))
	keepRows(size, axes, mask, block.Origins[mask], first, first)
	repeatFirst(bits, len(first), matrices)
	opLoops[op.Minimum][dtype.Uint8](out, in, bits, nil, bytes)
}

// keepRows is keep over some axes, at whose start the mask has a level.
func keepRows(size int, axes []plan.Axis, mask, level int, out, in []byte) {
	last := &axes[len(axes)-1]
	steps, step := last.Size, last.Strides[mask]
	if len(axes) > 1 {
		each := len(out) / steps
		for i := range steps {
			keepRows(size, axes[:len(axes)-1], mask, level+i*step, out[i*each:][:each], in[i*each:][:each])
		}
		return
	}
	// The mask is linear, so it drops one end of a row.
	start, end := 0, len(out)
	switch {
	case level >= 0 && step < 0:
		end = min(level/-step+1, steps) * size
	case level < 0 && step > 0:
		start = min(plan.CeilDiv(-level, step), steps) * size
	case level < 0:
		end = 0
	}
	if &out[0] != &in[0] {
		copy(out[start:end], in[start:end])
	}
	clear(out[:start])
	clear(out[end:])
}
