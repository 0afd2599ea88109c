package cuda

import (
	"slices"
	"sync"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cuda/driver"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// A script has what each task of a plan last did on a stream. A task that comes again with the same key, and
// is given the same memory, has the same launches, so these need no planning. It owns no memory and no kernel.
type script struct {
	plan  uint64
	tasks []scripted
	under settings

	// batch is set while that has the script, and mark is where its current task began.
	batch *batch
	mark  progress
}

// settings is all that launches depend on beside their tasks.
type settings struct {
	// compiled counts the kernels that have entered the card's cache. Until the next, none is evicted.
	compiled uint64
	shared   bool
	// blas has the answers of Queue.BLAS for the kinds that were asked about.
	asked [dtype.Count]bool
	blas  [dtype.Count]*driver.BLAS
}

type scripted struct {
	// key is empty unless the task can be repeated.
	key         []uint64
	allocations []allocation
	steps       []driver.Step
	parameters  []byte
	work        int
}

type allocation struct {
	backend.Block
	// value is the one that got the buffer, or temporary.
	value int
}

const temporary = -1

// progress is how much a batch has done.
type progress struct{ steps, choices, checks, work, flushes int }

func (b *batch) progress() progress {
	return progress{len(b.steps), len(b.memory.choices), len(b.checks), b.work, b.flushes}
}

// scripts has those that a stream used last, within the bounds of its graphs.
type scripts struct {
	mu     sync.Mutex
	recent []*script
	tasks  int
}

// take gives the caller a plan's script to itself.
func (all *scripts) take(plan uint64, tasks int) *script {
	all.mu.Lock()
	defer all.mu.Unlock()
	for i, s := range slices.Backward(all.recent) {
		if s.plan == plan {
			all.recent, all.tasks = slices.Delete(all.recent, i, i+1), all.tasks-tasks
			return s
		}
	}
	return &script{plan: plan, tasks: make([]scripted, tasks)}
}

func (all *scripts) keep(s *script) {
	all.mu.Lock()
	defer all.mu.Unlock()
	s.batch = nil
	all.recent, all.tasks = append(all.recent, s), all.tasks+len(s.tasks)
	for len(all.recent) > maxGraphs || all.tasks > maxKeptSteps {
		all.tasks -= len(all.recent[0].tasks)
		all.recent = slices.Delete(all.recent, 0, 1)
	}
}

// Script returns nil while someone listens to launches, since only planning describes them.
func (b *batch) Script(plan uint64, tasks int) backend.Script {
	q := &b.queue
	if tasks > maxKeptSteps || q.card.tracer.Listening() || q.card.Studies.Listening() {
		return nil
	}
	s := q.stream.scripts.take(plan, tasks)
	// The batch is open, so the kernels that are loaded now stay until it ends.
	now := settings{compiled: q.card.jit.entered.Load(), shared: q.card.streams.shared.Load()}
	for kind, asked := range s.under.asked {
		if asked {
			blas, err := q.BLAS(dtype.Kind(kind))
			now.asked[kind], now.blas[kind] = err == nil, blas
		}
	}
	if now != s.under {
		s.forget()
	}
	s.under, s.batch, b.script = now, b, s
	return s
}

func (s *script) forget() {
	for i := range s.tasks {
		s.tasks[i].key = s.tasks[i].key[:0]
	}
}

// noteBLAS takes an answer that the current task has got.
func (s *script) noteBLAS(kind dtype.Kind, blas *driver.BLAS) {
	if s.under.asked[kind] && s.under.blas[kind] != blas {
		s.forget()
		s.mark.flushes = -1 // and this task too
	}
	s.under.asked[kind], s.under.blas[kind] = true, blas
}

func (s *script) Repeat(task int, key []uint64, values []*backend.Buffer) bool {
	b, t := s.batch, &s.tasks[task]
	if !slices.Equal(key, t.key) || !b.memory.allocAgain(t.allocations) {
		s.mark = b.progress()
		return false
	}
	made := b.memory.choices[len(b.memory.choices)-len(t.allocations):]
	for i, a := range slices.Backward(t.allocations) {
		if a.value == temporary {
			b.memory.Free(made[i].buffer)
		} else {
			values[a.value] = made[i].buffer
		}
	}
	b.steps, b.work = append(b.steps, t.steps...), b.work+t.work
	return true
}

// Note keeps a task that has only allocated and held launches back. Any other has flushed, or has a check.
func (s *script) Note(task int, key []uint64, values []*backend.Buffer, reach []int) {
	b, t := s.batch, &s.tasks[task]
	t.key, t.allocations, t.steps, t.parameters = t.key[:0], t.allocations[:0], t.steps[:0], t.parameters[:0]
	if b.flushes != s.mark.flushes || len(b.checks) != s.mark.checks {
		return
	}
	for _, c := range b.memory.choices[s.mark.choices:] {
		a := allocation{c.Block, temporary}
		if i := slices.IndexFunc(reach, func(value int) bool { return values[value] == c.buffer }); c.buffer != nil && i >= 0 {
			a.value = reach[i]
		}
		// A repeat has all of its buffers at once, so it cannot have one twice.
		if c.buffer != nil && a.value == temporary || slices.ContainsFunc(t.allocations, func(other allocation) bool { return other.Block == c.Block }) {
			return
		}
		t.allocations = append(t.allocations, a)
	}
	for _, step := range b.steps[s.mark.steps:] {
		t.parameters = append(t.parameters, step.Parameter...)
	}
	parameters := t.parameters
	for _, step := range b.steps[s.mark.steps:] {
		step.Parameter, parameters = parameters[:len(step.Parameter)], parameters[len(step.Parameter):]
		t.steps = append(t.steps, step)
	}
	t.key, t.work = append(t.key, key...), b.work-s.mark.work
}
