package core

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/fault"
)

// Lend gives use the memory of some tensors on their one device, pinned until it returns.
// Lazy tensors are evaluated first. Those that are written must be fit for that.
func Lend(name string, tensors []*Tensor, written func(i int) bool, use func(*backend.Device, []backend.Loan) error) error {
	return withReady(name, tensors, func(dev *backend.Device, _ bool, ready []*Tensor) error {
		loans := make([]backend.Loan, len(ready))
		for i, t := range ready {
			if written(i) {
				if err := tensors[i].checkWritable(dev); err != nil {
					return err
				}
			}
			loans[i] = backend.Loan{Operand: t.operand(), View: t.view, Temporary: t != tensors[i]}
		}
		return use(dev, loans)
	})
}

// checkWritable returns why work on a device cannot have t as its destination.
func (t *Tensor) checkWritable(dev *backend.Device) error {
	switch {
	case t.lazy:
		return fault.ErrLazy
	case t.storage.device != dev:
		return mixedDevices(t.storage.device, dev)
	case !injective(t.view.Layout):
		return fmt.Errorf("%w: the destination %v maps two coordinates to one element", fault.ErrLayout, t.view.Layout)
	}
	return nil
}
