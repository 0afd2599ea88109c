package device

import "fmt"

// MemoryStats counts a device's bytes.
type MemoryStats struct {
	// InUse is held by tensors, including dropped ones that the garbage
	// collector has not found yet.
	InUse int
	// Cached was freed, and is kept for reuse.
	Cached int
	// Peak is the most that InUse has been.
	Peak int
	// Limit bounds InUse and Cached together: see [Device.SetMemoryLimit].
	Limit int
}

// Memory returns the device's memory figures. Wrapped slices are not counted.
func (d *Device) Memory() MemoryStats {
	if !d.opened() {
		return MemoryStats{}
	}
	return MemoryStats(d.info().Backend.Memory())
}

// SetMemoryLimit bounds the bytes that the device holds for tensors, in use and cached
// together. The limit starts as all of the device's memory, and never rises above that.
//
// An allocation counts with its rounding, which for a large one is at most an eighth.
// If it does not fit even after the cache and the dropped tensors have been freed, it
// fails with [ErrOutOfMemory]. Tensors that are live when the limit falls below them
// stay valid.
func (d *Device) SetMemoryLimit(bytes int) error {
	if err := d.Err(); err != nil {
		return err
	}
	if bytes < 0 {
		return fmt.Errorf("%w: the limit of %v cannot be %d bytes", ErrOutOfMemory, d, bytes)
	}
	return d.info().Backend.SetMemoryLimit(min(bytes, d.Properties().Memory))
}

// FreeUnused gives the memory of the cache and of dropped tensors back to the driver or
// the system, for other programs to use. It runs the garbage collector, and may wait for
// queued work.
func (d *Device) FreeUnused() error {
	if err := d.Err(); err != nil {
		return err
	}
	return d.info().Backend.FreeUnused()
}
