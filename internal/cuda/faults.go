package cuda

import (
	"cmp"
	"runtime"
	"sync"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/gokernel/gocode"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// A Record is device memory in which kernels report a fault. It is zero while they have none.
type Record [8]uint64

const (
	recordBytes = int(unsafe.Sizeof(Record{}))
	// maxPending is how many checked launches may be queued before one has to wait.
	// After each manyPending, those that have run are settled, which keeps the sets of checks small.
	maxPending, manyPending = 1024, 128
	recordsBytes            = (maxPending + workStreams) * recordBytes
	// maxUnread is how many faults are kept for Sync. Any more are only counted.
	maxUnread = 4096
)

// faults has a record for each checked launch that is in a queue.
type faults struct {
	// awaiting guards the last records, which serve the launches that wait for their own fault.
	// spoiled says that one must be cleared before its next use.
	awaiting slots
	spoiled  [workStreams]bool
	// settling is held from reading the pending checks' records to retiring them.
	settling sync.Mutex

	mu sync.Mutex
	// records is made on first use and kept, since fused kernels have an address in their code.
	records  uint64
	cleared  bool
	free     []int
	pending  []*pendingCheck
	unread   []*backend.Check
	unlisted int
}

type pendingCheck struct {
	*backend.Check
	record int
	decode func(*Record) error
	// The work has run once the stream is past the epoch.
	stream *stream
	epoch  uint64
	// retired is guarded by settling.
	retired bool
}

// goFault decodes the record of compiled Go.
func goFault(r *Record) error {
	var found gocode.Record
	copy(found.Bytes(), dtype.Bytes(r[:]))
	return found.Err()
}

// Checked calls enqueue with the address of a record for its launches to report a fault in. Wait
// later decodes the record, and settles the check.
func (q *Queue) Checked(check backend.Checker, decode func(*Record) error, enqueue func(record uint64) error) error {
	f := &q.card.faults
	number, err := q.reserveRecord()
	if err != nil {
		return err
	}
	pending := &pendingCheck{Check: check(), record: number, decode: decode}
	defer func() { // also after an error, since a part of the work may be in the queue
		if q.batch != nil {
			q.batch.checks = append(q.batch.checks, pending)
		} else {
			f.add(q.stream, pending)
		}
	}()
	return enqueue(f.address(number))
}

func (f *faults) address(record int) uint64 { return f.records + uint64(record*recordBytes) }

// add takes the checks of work that is in a stream.
func (f *faults) add(s *stream, checks ...*pendingCheck) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, p := range checks {
		p.stream, p.epoch = s, s.epoch.Load()
	}
	f.pending = append(f.pending, checks...)
}

func (q *Queue) reserveRecord() (number int, err error) {
	f := &q.card.faults
	if err := q.card.makeRecords(); err != nil {
		return 0, err
	}
	for {
		f.mu.Lock()
		if last := len(f.free) - 1; last >= 0 {
			number, f.free = f.free[last], f.free[:last]
			f.mu.Unlock()
			// With one stream, reading the records would wait for all of its work.
			if (maxPending-last)%manyPending == 0 && !q.card.streams.shared.Load() {
				_ = q.card.settlePast() // Whoever waits for them gets the error.
			}
			return number, nil
		}
		f.mu.Unlock()
		// The newer half keeps the card busy, and the batch stays whole unless it has most of the records.
		if q.batch != nil && len(q.batch.checks) > 0 && len(f.oldest(maxPending/2)) < maxPending/2 {
			if err := q.flush(); err != nil {
				return 0, err
			}
		}
		if err := q.card.settleAll(f.oldest(maxPending / 2)); err != nil {
			return 0, err
		}
		runtime.Gosched() // all records may be with goroutines that are about to launch
	}
}

func (b *Backend) makeRecords() error {
	f := &b.faults
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.cleared {
		return nil
	}
	err := b.withRoom(func() (err error) {
		if f.records == 0 {
			f.records, err = b.ctx.Alloc(recordsBytes)
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := b.zeroNow(f.records, recordsBytes); err != nil {
		return err
	}
	f.cleared = true
	for number := range maxPending {
		f.free = append(f.free, number)
	}
	return nil
}

// awaited queues compiled Go with the address of a record, and returns any fault that it leaves.
func (q *Queue) awaited(enqueue func(record uint64) error) error {
	if err := q.card.makeRecords(); err != nil {
		return err
	}
	f := &q.card.faults
	// Each record has kernels of its own, so the first that is free serves.
	number := f.awaiting.lock()
	defer f.awaiting[number].Unlock()
	address := f.address(maxPending + number)
	if f.spoiled[number] {
		if err := cmp.Or(q.card.drain(), q.card.zeroNow(address, recordBytes)); err != nil {
			return err
		}
	}
	f.spoiled[number] = true
	failed := cmp.Or(enqueue(address), q.flush())
	var found Record
	if err := cmp.Or(failed, q.card.transfers.read(q.stream, dtype.Bytes(found[:]), address)); err != nil {
		return err
	}
	if found != (Record{}) {
		f.spoiled[number] = q.card.zeroNow(address, recordBytes) != nil
		return goFault(&found)
	}
	f.spoiled[number] = false
	return nil
}

// Raise queues a copy of the flag to a record.
func (q *Queue) Raise(task *backend.Alarm) error {
	fault := task.Fault
	return q.inOrder([]*backend.Buffer{task.Flag}, nil, func() error {
		return q.Checked(task.Check, func(*Record) error { return fault }, func(record uint64) error {
			if err := q.flush(); err != nil {
				return err
			}
			return q.stream.ctx.Copy(record, task.Flag.Address, 1)
		})
	})
}
