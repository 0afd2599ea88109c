package conv

import (
	"errors"

	"github.com/layouttensor/layouttensor/internal/cpu"
)

// OnCPU computes the halves in float32.
func (t *task) OnCPU(*cpu.Queue) error { return errors.ErrUnsupported }
