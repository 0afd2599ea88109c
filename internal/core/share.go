package core

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/fault"
)

// CheckShareable returns the bare reason why the elements of a usable tensor are not
// in memory that Go code may read and write.
func (t *Tensor) CheckShareable() error {
	switch {
	case t.lazy:
		return fmt.Errorf("%w, so it cannot be shared: use ops.Eval first", fault.ErrLazy)
	case !t.onCPU():
		return t.notAddressable()
	}
	return nil
}
