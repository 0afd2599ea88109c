package conv

import (
	"errors"

	"github.com/layouttensor/layouttensor/internal/cuda"
)

// direct queues the kernels for few channels. They take every task.
func (t *task) direct(*cuda.Queue) error { return errors.ErrUnsupported }
