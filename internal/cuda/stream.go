package cuda

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cuda/driver"
)

// A stream runs work in order. Its work is divided into epochs, and an event marks the end of one. An
// event costs as much as a small op's planning, so few are recorded until someone has to wait.
type stream struct {
	card *Backend
	id   int
	ctx  driver.Context
	// queue holds nothing back.
	queue      Queue
	cublas     cublas
	graphs     graphs
	scripts    scripts
	habits     habits
	tensorMaps tensorMaps

	// epoch is the current one, from 1. Work belongs to the epoch that is read after it was queued. That
	// needs no lock, since an epoch ends before its event is recorded.
	epoch atomic.Uint64
	// done is an epoch that is known to have run, and last that of the latest task.
	done, last atomic.Uint64
	// followed has the last epoch of each other stream that the work to come waits for.
	followed [backend.MaxStreams]atomic.Uint64
	// work is about how many bytes the launches move that were queued since the last mark.
	work atomic.Int64

	mu    sync.Mutex
	marks []mark
	// spare has events for further marks. Whoever still waits for one then only waits longer.
	spare []driver.Event
}

type mark struct {
	epoch uint64
	event driver.Event
}

const (
	// longWork takes a large card about 60 µs, and no launch takes less time than leastWork.
	longWork  = 256 << 20
	leastWork = longWork / 64
	// Past fewMarks, the oldest event is used again if it has been reached, and at maxMarks the newest.
	fewMarks, maxMarks = 8, 1024
)

func newStream(card *Backend, id int, ctx driver.Context) *stream {
	s := &stream{card: card, id: id, ctx: ctx, cublas: cublas{opened: map[string]*driver.BLAS{}}}
	s.queue = Queue{GPU: card.GPU, card: card, stream: s}
	s.epoch.Store(1)
	return s
}

func raise(v *atomic.Uint64, to uint64) {
	for old := v.Load(); old < to && !v.CompareAndSwap(old, to); {
		old = v.Load()
	}
}

// expect comes before work that moves about so many bytes. It ends the epoch if that would become long,
// so that nobody who waits for earlier work waits for much else.
func (s *stream) expect(work int) error {
	work = min(max(work, 0), longWork)
	if s.work.Add(int64(work)) <= longWork {
		return nil
	}
	_, err := s.markFor(s.epoch.Load())
	s.work.Store(int64(work))
	return err
}

// markFor returns the first mark after an epoch's work, and records one if there is none.
func (s *stream) markFor(epoch uint64) (mark, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m, ok := s.find(epoch); ok {
		return m, nil
	}
	event, err := s.takeEvent()
	if err != nil {
		return mark{}, err
	}
	m := mark{s.epoch.Add(1) - 1, event}
	if err := s.ctx.Record(event); err != nil {
		s.spare = append(s.spare, event)
		return mark{}, err
	}
	s.marks = append(s.marks, m)
	s.work.Store(0)
	return m, nil
}

func (s *stream) find(epoch uint64) (mark, bool) {
	i, _ := slices.BinarySearchFunc(s.marks, epoch, func(m mark, epoch uint64) int { return cmp.Compare(m.epoch, epoch) })
	if i == len(s.marks) {
		return mark{}, false
	}
	return s.marks[i], true
}

// marked returns a mark after an epoch's work, if there is one.
func (s *stream) marked(epoch uint64) (mark, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.find(epoch)
}

func (s *stream) takeEvent() (event driver.Event, err error) {
	if len(s.marks) >= fewMarks && len(s.spare) == 0 {
		if _, err := s.poll(s.marks[0]); err != nil {
			return 0, err
		}
	}
	passed := 0
	for ; passed < len(s.marks) && s.marks[passed].epoch <= s.done.Load(); passed++ {
		s.spare = append(s.spare, s.marks[passed].event)
	}
	s.marks = slices.Delete(s.marks, 0, passed)
	switch {
	case len(s.spare) > 0:
		event, s.spare = s.spare[len(s.spare)-1], s.spare[:len(s.spare)-1]
	case len(s.marks) == maxMarks:
		event, s.marks = s.marks[maxMarks-1].event, s.marks[:maxMarks-1]
	default:
		return s.ctx.NewEvent()
	}
	return event, nil
}

func (s *stream) poll(m mark) (bool, error) {
	reached, err := s.ctx.Reached(m.event)
	if reached {
		raise(&s.done, m.epoch)
	}
	return reached, err
}

// isIdle reports whether all of the stream's tasks are known to have run.
func (s *stream) isIdle() bool { return s.last.Load() <= s.done.Load() }

// isPast reports whether an epoch is known to have run, without waiting.
func (s *stream) isPast(epoch uint64) (bool, error) {
	if s.done.Load() >= epoch {
		return true, nil
	}
	if m, ok := s.marked(epoch); ok {
		return s.poll(m)
	}
	return false, nil
}

// wait returns once an epoch has run.
func (s *stream) wait(epoch uint64) error {
	if s.done.Load() >= epoch {
		return nil
	}
	waiting := &s.card.streams.waiting
	defer waiting[waiting.lock()].Unlock()
	if s.done.Load() >= epoch {
		return nil
	}
	m, err := s.markFor(epoch)
	if err == nil {
		err = s.ctx.Wait(m.event)
	}
	if err == nil {
		raise(&s.done, m.epoch)
	}
	return err
}

// through calls something that waits for all of the stream's work, and notes that this has run.
func (s *stream) through(wait func() error) error {
	epoch := s.epoch.Add(1) - 1
	s.work.Store(0)
	err := wait()
	if err == nil {
		raise(&s.done, epoch)
	}
	return err
}

// isBehind reports whether the work to come runs after an epoch of a stream.
func (s *stream) isBehind(other *stream, epoch uint64) bool {
	return other == s || other.done.Load() >= epoch || s.followed[other.id].Load() >= epoch
}

// follow makes the work to come run after an epoch of a stream.
func (s *stream) follow(other *stream, epoch uint64) error {
	if s.isBehind(other, epoch) {
		return nil
	}
	m, err := other.markFor(epoch)
	if err == nil {
		err = s.ctx.Follow(m.event)
	}
	if err == nil {
		raise(&s.followed[other.id], m.epoch)
	}
	return err
}
