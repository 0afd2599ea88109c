package backend

import "github.com/layouttensor/layouttensor/internal/ir/dtype"

// A Pass is a group as its back end has prepared it. It may run from many goroutines at once.
type Pass interface {
	// Run queues the group on the queue of a batch's device. The buffers are among those that
	// the batch began with, or come from that device.
	Run(q Queue, buffers []*Buffer, constants []dtype.Value) error
}

// A Batch is the work of one fused call, from one goroutine. It may hold launches back until End, or
// until something waits for them.
type Batch interface {
	// Device returns a handle whose queue and memory are the batch's, and which is valid until End.
	// It is nil if the device's own serve. A buffer from it may outlive the batch, and then goes
	// back to the device's own back end. Freeing one to it lets later tasks of the batch reuse it.
	Device() *Device
	// Script returns that of the plan with a number, or nil. It serves until End.
	Script(plan uint64, tasks int) Script
	// End queues what is held back. The buffers that the batch began with must stay until then.
	End() error
}

// A Script remembers what the tasks of a plan did, and does it again without them. A task's key is not empty,
// and has all that its work depends on beside the plan and the memory that it allocates.
type Script interface {
	// Repeat queues a task as it last ran, and gives the values that it made their buffers. If it returns
	// false, the caller runs the task.
	Repeat(task int, key []uint64, values []*Buffer) bool
	// Note comes after such a run has succeeded. The values that it made are among reach.
	Note(task int, key []uint64, values []*Buffer, reach []int)
}

// Unbatched is the Batch of a queue that holds nothing back.
type Unbatched struct{}

// Device returns nil.
func (Unbatched) Device() *Device { return nil }

// Script returns nil.
func (Unbatched) Script(uint64, int) Script { return nil }

// End does nothing.
func (Unbatched) End() error { return nil }
