package core

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/op"
)

var assignment = Formula{Name: "Assign", Op: op.Copy}

// Assign copies src into dst, broadcasting it.
func Assign(dst, src *Tensor) error {
	if err := pin(assignment.Name, dst, src); err != nil {
		return err
	}
	defer unpin(dst, src)
	if err := assign(dst, src); err != nil {
		return Explain(assignment.Name, err, dst, src)
	}
	return nil
}

func assign(dst, src *Tensor) error {
	switch {
	case !src.portable && src.storage.device != dst.storage.device:
		return mixedDevices(dst.storage.device, src.storage.device)
	case !broadcastsTo(src.view.Layout, dst.view.Layout):
		return fmt.Errorf("%w: the source does not broadcast to the destination", fault.ErrShape)
	case !injective(dst.view.Layout):
		return fmt.Errorf("%w: the destination %v maps two coordinates to one element", fault.ErrLayout, dst.view.Layout)
	case dst.view.Layout.Size() == 0:
		return nil
	case overlap(dst, src):
		return assignment.writeFromCopies(dst, []*Tensor{src})
	}
	return assignment.write(dst, src)
}

// overlap compares addresses and not storages, since two Wraps can share a slice.
func overlap(a, b *Tensor) bool {
	aStart, aEnd := a.addresses()
	bStart, bEnd := b.addresses()
	return a.storage.device == b.storage.device && aStart < bEnd && bStart < aEnd
}

func (t *Tensor) addresses() (start, end uint64) {
	first, bytes := t.span()
	start = t.storage.buffer.Address + uint64(first)
	return start, start + uint64(bytes)
}

// span returns the bytes of the storage that lie between the tensor's lowest and
// highest offsets.
func (t *Tensor) span() (first, bytes int) {
	return (t.view.Origin + lowestOffset(t.view.Layout)) * t.kind.Size(), t.view.Layout.Cosize() * t.kind.Size()
}
