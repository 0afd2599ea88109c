package cuda

import (
	"cmp"
	"slices"
	"sync"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cuda/driver"
	"github.com/layouttensor/layouttensor/internal/cuda/sweep"
)

// A batch holds launches and calls of cuBLAS back, and queues them together. Anything else, such as a
// transfer, first flushes them.
type batch struct {
	queue  Queue
	memory batchMemory
	device *backend.Device
	// in and out are the buffers that it began with.
	in, out []*backend.Buffer

	// What is held back: the steps with their parameters, their checks, and about how many bytes they move.
	steps      []driver.Step
	parameters []byte
	checks     []*pendingCheck
	work       int
	// room is where a pass puts a parameter together.
	room [sweep.MaxParameterBytes]byte
	// failed is the error of a flush, after which the tasks so far have no results.
	failed  error
	flushes int
	// script may be nil.
	script *script

	// known has the first kernels that it has launched, which stay loaded until it ends.
	known []knownKernel
	// retired has the modules that wait for the batch to end. The card's batches guard it.
	retired []*retiredModule
}

// batches knows a card's open batches, and keeps ended ones for their memory.
type batches struct {
	mu    sync.Mutex
	open  []*batch
	ended sync.Pool
}

// Begin starts a batch on the queue's stream.
func (q *Queue) Begin(uses backend.Task, tasks int) (backend.Batch, error) {
	if err := cmp.Or(q.flush(), q.stream.acquire(uses.In, uses.Out)); err != nil {
		return nil, err
	}
	raise(&q.stream.last, q.stream.epoch.Load()) // so that no other goroutine takes the stream
	all := &q.card.batches
	b, ok := all.ended.Get().(*batch)
	if !ok {
		b = newBatch(q.card)
	}
	b.queue.stream, b.in, b.out = q.stream, append(b.in, uses.In...), append(b.out, uses.Out...)
	b.memory.begin(uses, tasks)
	all.mu.Lock()
	defer all.mu.Unlock()
	all.open = append(all.open, b)
	return b, nil
}

func newBatch(card *Backend) *batch {
	b := new(batch)
	b.queue, b.memory = Queue{GPU: card.GPU, card: card, batch: b}, batchMemory{Backend: card, batch: b}
	info := *card.info
	info.Backend, info.Queue = &b.memory, &b.queue
	b.device = backend.Shadow(&info)
	return b
}

func (b *batch) Device() *backend.Device { return b.device }

// hold returns the place for a further step, which has a copy of its parameter.
func (b *batch) hold(parameter []byte) *driver.Step {
	start := len(b.parameters)
	b.parameters = append(b.parameters, parameter...)
	b.steps = slices.Grow(b.steps, 1)[:len(b.steps)+1]
	step := &b.steps[len(b.steps)-1]
	step.Parameter = b.parameters[start:]
	return step
}

type knownKernel struct {
	ref      *jitRef
	function driver.Function
}

// maxKnown keeps a search shorter than one in the card's cache.
const maxKnown = 16

// recall returns a kernel that the queue's batch has launched before, or 0. That spares goroutines
// the locks of the card's cache, for which they would fight at each launch.
func (q *Queue) recall(k *jitRef) driver.Function {
	if q.batch != nil {
		for i := range q.batch.known {
			if known := &q.batch.known[i]; known.ref == k || known.ref.key == k.key {
				return known.function
			}
		}
	}
	return 0
}

func (q *Queue) remember(k *jitRef, f driver.Function) {
	if b := q.batch; b != nil && len(b.known) < maxKnown {
		b.known = append(b.known, knownKernel{k, f})
	}
}

func (b *batch) flush() error {
	s := b.queue.stream
	b.flushes++
	if b.failed == nil && len(b.steps) > 0 {
		if slices.ContainsFunc(b.steps, func(step driver.Step) bool { return step.Preloads }) {
			b.steps[0].Early = false // so all earlier work has ended before any step starts
		}
		b.failed = s.expect(b.work)
		for part := range slices.Chunk(b.steps, maxGraphSteps) {
			if b.failed == nil {
				b.failed = s.run(part)
			}
		}
	}
	if len(b.checks) > 0 {
		s.card.faults.add(s, b.checks...)
	}
	b.steps, b.parameters, b.checks, b.work = emptied(b.steps), b.parameters[:0], emptied(b.checks), 0
	return b.failed
}

// emptied keeps a slice's memory, and nothing that it pointed to.
func emptied[T any](s []T) []T {
	clear(s)
	return s[:0]
}

func (b *batch) End() error {
	card := b.queue.card
	err := cmp.Or(b.flush(), b.queue.stream.stamp(b.in, b.out), b.memory.end())
	if b.script != nil {
		b.queue.stream.scripts.keep(b.script)
		b.script = nil
	}
	for _, module := range card.batches.close(b) {
		err = cmp.Or(err, card.unloadNow(module))
	}
	b.in, b.out, b.known, b.failed = emptied(b.in), emptied(b.out), emptied(b.known), nil
	card.batches.ended.Put(b)
	return err
}

// A retiredModule is to be unloaded, once the batches that may hold its kernels have ended.
type retiredModule struct {
	module  driver.Module
	holders int
}

// close returns the modules for which a batch was the last to end.
func (all *batches) close(b *batch) (unused []driver.Module) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.open = slices.DeleteFunc(all.open, func(other *batch) bool { return other == b })
	for _, r := range b.retired {
		r.holders--
		if r.holders == 0 {
			unused = append(unused, r.module)
		}
	}
	b.retired = nil
	return unused
}

// retire leaves a module to the open batches, if there are any.
func (all *batches) retire(module driver.Module) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	r := &retiredModule{module, len(all.open)}
	for _, b := range all.open {
		b.retired = append(b.retired, r)
	}
	return r.holders > 0
}

// An unloader is the card's context for a cache of kernels, which may evict one that a batch holds
// back or that a graph has.
type unloader struct {
	driver.Context
	card *Backend
}

func (u unloader) Unload(module driver.Module) error {
	if u.card.batches.retire(module) {
		return nil
	}
	return u.card.unloadNow(module)
}

// unloadNow drops every graph, which are far cheaper to make again than the kernel that is compiled
// in the module's place.
func (b *Backend) unloadNow(module driver.Module) error {
	if err := cmp.Or(b.eachStream(func(s *stream) error { return s.graphs.clear() }), b.drain()); err != nil {
		return err
	}
	return b.ctx.Unload(module)
}
