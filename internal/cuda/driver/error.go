package driver

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/fault"
)

// Error is a driver call that failed.
type Error struct {
	Call string
	// Code is the CUresult, and Text what the driver says of it.
	Code int
	Text string
}

const codeOutOfMemory = 2

var advice = map[int]string{
	34:  "this is the toolkit's stub library: install the NVIDIA driver",
	100: "check that a GPU is installed, and that CUDA_VISIBLE_DEVICES does not hide it",
	209: "the kernels need compute capability 7.5 or later",
	222: "the kernels' PTX 8.2 needs driver 535 (CUDA 12.2) or later",
	803: "the driver's library and its kernel module differ in version: restart, or reinstall the driver",
	804: "this GPU cannot use a forward-compatibility package: remove that, or update the driver",
}

func (e *Error) Error() string {
	message := fmt.Sprintf("%s: %s (CUDA error %d)", e.Call, e.Text, e.Code)
	if hint, ok := advice[e.Code]; ok {
		message += ": " + hint
	}
	return message
}

// Unwrap returns the sentinel that the error matches.
func (e *Error) Unwrap() error {
	if e.Code == codeOutOfMemory {
		return fault.ErrOutOfMemory
	}
	return fault.ErrDriver
}
