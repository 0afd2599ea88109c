package cuda

import (
	"sync"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/gocode"
)

// faults has the records in which compiled Go reports a failed check. Those who wait for
// their own kernel take turns with one, and all other kernels share the second.
type faults struct{ awaited, unawaited record }

type record struct {
	mu sync.Mutex
	// buffer is made on first use and kept, since fused kernels have its address in their code.
	buffer backend.Buffer
	// open says that a kernel was queued since the record was last found clear.
	open bool
}

// awaited queues work with the address of a record, and returns any fault that it leaves.
func (b *Backend) awaited(queue func(record uint64) error) error {
	r := &b.faults.awaited
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := b.open(r); err != nil {
		return err
	}
	failed := queue(r.buffer.Address)
	if err := b.settle(r); failed == nil {
		return err
	}
	return failed
}

// unawaited queues work whose fault orFault will report.
func (b *Backend) unawaited(queue func(record uint64) error) error {
	r := &b.faults.unawaited
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := b.open(r); err != nil {
		return err
	}
	return queue(r.buffer.Address)
}

// orFault follows a wait for the stream.
func (b *Backend) orFault(err error) error {
	if err != nil {
		return err
	}
	r := &b.faults.unawaited
	r.mu.Lock()
	defer r.mu.Unlock()
	return b.settle(r)
}

func (b *Backend) open(r *record) error {
	if r.buffer.Bytes == 0 {
		blank := new(gocode.Record).Bytes()
		err := b.withRoom(func() (err error) {
			if r.buffer.Address == 0 {
				r.buffer.Address, err = b.ctx.Alloc(len(blank))
			}
			return err
		})
		if err != nil {
			return err
		}
		if err := b.Write(&r.buffer, 0, blank); err != nil {
			return err
		}
		r.buffer.Bytes = len(blank)
	}
	r.open = true
	return nil
}

// settle waits, and then takes out any fault.
func (b *Backend) settle(r *record) error {
	if !r.open {
		return nil
	}
	var found gocode.Record
	if err := b.transfers.Read(found.Bytes(), &r.buffer, 0); err != nil {
		return err
	}
	fault := found.Err()
	if fault != nil {
		if err := b.Write(&r.buffer, 0, new(gocode.Record).Bytes()); err != nil {
			return err
		}
	}
	r.open = false
	return fault
}
