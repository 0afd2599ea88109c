package cuda

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/fault"
)

// batchMemory is a batch's back end. It keeps freed buffers to itself, since the launches that use
// them are not queued yet. It also tries to give each call of a function the same addresses, so that
// few nodes of its graph change.
type batchMemory struct {
	*Backend
	batch *batch
	free  []*backend.Buffer
	// past is what the last batch of this kind chose.
	kind          uint64
	choices, past []choice
}

// A choice is the outcome of one allocation.
type choice struct {
	backend.Block
	// buffer is set until it is freed or the batch ends. kept says that the buffer outlived the batch.
	buffer *backend.Buffer
	kept   bool
}

// habits has the choices of a stream's last batches, by a hash of their kind. They are only hints.
type habits struct {
	mu   sync.Mutex
	last [1 << habitBits][]choice
}

const habitBits = 6

func (h *habits) swap(kind uint64, choices []choice) []choice {
	h.mu.Lock()
	defer h.mu.Unlock()
	place := &h.last[kind>>(64-habitBits)]
	choices, *place = *place, choices
	return choices
}

func (m *batchMemory) begin(uses backend.Task, tasks int) {
	m.kind = mix(mix(mix(0, uint64(tasks)), uint64(len(uses.In))), uint64(len(uses.Out)))
	m.past = m.batch.queue.stream.habits.swap(m.kind, nil)
}

// maxApart is the size up to which a result gets a buffer of its own. It has a new address at each
// call, which the temporaries that shared it would have too. Kernels over more hide the updates.
const maxApart = 4 << 20

func (m *batchMemory) Alloc(bytes int) (buffer *backend.Buffer, err error) {
	var before choice
	if len(m.choices) < len(m.past) {
		before = m.past[len(m.choices)]
	}
	if !before.kept || bytes > maxApart {
		buffer = m.reuse(bytes)
	}
	if buffer == nil {
		buffer, err = m.take(bytes, before.Address)
		if err != nil {
			return nil, err
		}
	}
	if err := m.batch.queue.stream.acquire(nil, []*backend.Buffer{buffer}); err != nil {
		m.free = append(m.free, buffer)
		return nil, err
	}
	buffer.Choice, m.choices = int32(len(m.choices)), append(m.choices, choice{Block: buffer.Block, buffer: buffer})
	return buffer, nil
}

// allocAgain makes a choice for each of a task's allocations, if all get the addresses that they had. If
// not it makes none, and the task's own allocations get the buffers that it has found.
func (m *batchMemory) allocAgain(wanted []allocation) bool {
	first := len(m.choices)
	for _, a := range wanted {
		if buffer, err := m.Alloc(a.Bytes); err != nil || buffer.Block != a.Block {
			for i, c := range slices.Backward(m.choices[first:]) {
				m.Free(c.buffer)
				if first+i < len(m.past) {
					m.past[first+i].kept = false
				}
			}
			m.choices = m.choices[:first]
			return false
		}
	}
	return true
}

// reuse returns the last buffer of a size that was freed to the batch, or nil.
func (m *batchMemory) reuse(bytes int) *backend.Buffer {
	if bytes > m.capacity {
		return nil
	}
	size := m.cache.Capacity(bytes)
	for i, buffer := range slices.Backward(m.free) {
		if buffer.Bytes == size {
			m.free = slices.Delete(m.free, i, i+1)
			return buffer
		}
	}
	return nil
}

// take returns a buffer from the card, if it can the one at an address.
func (m *batchMemory) take(bytes int, address uint64) (*backend.Buffer, error) {
	s := m.batch.queue.stream
	if buffer := m.cached(bytes, func(b *backend.Buffer) bool { return b.Address == address && s.isClearFor(b) }); buffer != nil {
		return buffer, nil
	}
	buffer, err := m.alloc(bytes, s.isClearFor)
	if errors.Is(err, fault.ErrOutOfMemory) && len(m.free) > 0 {
		if err := m.giveBackFree(); err != nil {
			return nil, err
		}
		buffer, err = m.alloc(bytes, anyBuffer)
	}
	return buffer, err
}

func (m *batchMemory) Free(buffer *backend.Buffer) {
	if i := int(buffer.Choice); i < len(m.choices) && m.choices[i].buffer == buffer {
		m.choices[i].buffer = nil
	}
	m.free = append(m.free, buffer)
}

// giveBackFree queues what is held back, and gives the card the buffers that were freed.
func (m *batchMemory) giveBackFree() error {
	err := cmp.Or(m.batch.flush(), m.batch.queue.stream.stamp(nil, m.free))
	for _, buffer := range m.free {
		m.Backend.Free(buffer)
	}
	m.free = emptied(m.free)
	return err
}

func (m *batchMemory) end() error {
	s, err := m.batch.queue.stream, m.giveBackFree()
	for i := range m.choices {
		if c := &m.choices[i]; c.buffer != nil {
			err = cmp.Or(err, s.stamp(nil, []*backend.Buffer{c.buffer}))
			c.buffer, c.kept = nil, true
		}
	}
	s.habits.swap(m.kind, m.choices)
	m.choices, m.past = m.past[:0], nil
	return err
}
