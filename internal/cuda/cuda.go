// Package cuda is being written.
package cuda

import (
	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/fault"
)

// Count is the number of GPUs.
func Count() int { return 0 }

// Device opens a GPU.
func Device(int) *backend.Device { return backend.NewDevice(&backend.Info{Err: fault.ErrUnavailable}) }
