package backend

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/layouttensor/layouttensor/internal/fault"
)

// Device is the contents of a device.Device. Its fields are unexported, and
// package device declares its type from this one, so users see none of them.
type Device struct{ info *Info }

// NewDevice returns the handle for info.
func NewDevice(info *Info) *Device { return &Device{info} }

// Info returns what the handle stands for: nil for a nil or zero handle.
func (d *Device) Info() *Info {
	if d == nil {
		return nil
	}
	return d.info
}

// Err returns why the device cannot be used, or nil.
func (d *Device) Err() error {
	if d.Info() == nil {
		return fmt.Errorf("%w: no device was given", fault.ErrNil)
	}
	return d.info.Err
}

// Info describes a device.
type Info struct {
	// Name is "cpu" or "cuda:N".
	Name       string
	Properties Properties
	Backend    Backend
	Tracer     *Tracer
	// Err is why the device did not open. It then has no back end.
	Err error
}

// Properties describes the hardware.
type Properties struct {
	Model             string
	Memory            int
	Processors        int
	ComputeCapability string
}

// Launch describes one run of a kernel.
type Launch struct {
	Op, Kernel  string
	Grid, Block [3]int
}

// Tracer passes launches to whoever is listening.
type Tracer struct {
	mu        sync.Mutex
	listeners atomic.Pointer[[]*func(Launch)]
}

// Listen calls f for each launch until stop is called.
func (t *Tracer) Listen(f func(Launch)) (stop func()) {
	t.edit(func(all []*func(Launch)) []*func(Launch) { return append(all, &f) })
	return func() {
		t.edit(func(all []*func(Launch)) []*func(Launch) {
			return slices.DeleteFunc(all, func(g *func(Launch)) bool { return g == &f })
		})
	}
}

// edit replaces the list with a changed copy, so that readers need no lock.
func (t *Tracer) edit(change func([]*func(Launch)) []*func(Launch)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	changed := change(slices.Clone(t.current()))
	t.listeners.Store(&changed)
}

func (t *Tracer) current() []*func(Launch) {
	if all := t.listeners.Load(); all != nil {
		return *all
	}
	return nil
}

// Emit reports a launch. It calls describe only if someone is listening.
func (t *Tracer) Emit(describe func() Launch) {
	for _, f := range t.current() {
		(*f)(describe())
	}
}
