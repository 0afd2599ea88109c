package backend

import (
	"fmt"
	"sync/atomic"

	"github.com/layouttensor/layouttensor/internal/fault"
)

// Device is the contents of a device.Device. Its fields are unexported, and
// package device declares its type from this one, so users see none of them.
type Device struct{ info *Info }

// NewDevice returns the handle for info.
func NewDevice(info *Info) *Device {
	traceIfAsked(info)
	return &Device{info}
}

// Shadow returns another handle on a device that has one, for the info of a batch.
func Shadow(info *Info) *Device { return &Device{info} }

// Info returns what the handle stands for: nil for a nil or zero handle.
func (d *Device) Info() *Info {
	if d == nil {
		return nil
	}
	return d.info
}

var errNoDevice = fmt.Errorf("%w: no device was given", fault.ErrNil)

// Err returns why the device cannot be used, or nil.
func (d *Device) Err() error {
	if d == nil || d.info == nil {
		return errNoDevice
	}
	if lost := d.info.Lost; lost != nil && lost.Load() != nil {
		return *lost.Load()
	}
	return d.info.Err
}

// Info describes a device.
type Info struct {
	// Name is "cpu" or "cuda:N".
	Name       string
	Properties Properties
	// Host says that it computes on the host's cores.
	Host    bool
	Backend Backend
	Queue   Queue
	Tracer  *Tracer[Trace]
	// Err is why the device did not open. It then has no back end.
	Err error
	// Lost is where a GPU keeps its fatal error, once it has had one.
	Lost *atomic.Pointer[error]
}

// Properties describes the hardware.
type Properties struct {
	Model             string
	Memory            int
	Processors        int
	ComputeCapability string
}
