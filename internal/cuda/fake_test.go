package cuda_test

import (
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cuda"
	"github.com/layouttensor/layouttensor/internal/cuda/driver"
)

// fakeCard is a driver with memory and a queue, whose kernels do nothing. Queued
// transfers run as late as they may, so that a missing wait shows.
type fakeCard struct {
	driver.Foreign
	card                  driver.Card
	pinErr, launchErr     error
	mu                    sync.Mutex
	blocks                map[uint64]*fakeBlock
	used, allocs          int
	loads, unloads        int
	fused                 []string
	queue                 []func()
	queued, done          int
	events                []int
	freedWithWorkInFlight bool
}

type fakeBlock struct {
	size   int
	memory []byte
}

// An address is a block's number and an offset in it.
const blockShift = 32

func newFakeCard(memory int) *fakeCard {
	return &fakeCard{
		card:   driver.Card{Name: "Fake", Memory: memory, Multiprocessors: 4, Major: 8, DriverVersion: 12020},
		blocks: map[uint64]*fakeBlock{},
	}
}

func (f *fakeCard) device(tb testing.TB) *device.Device {
	tb.Helper()
	info, err := cuda.New("cuda:7", f)
	require.NoError(tb, err)
	return (*device.Device)(backend.NewDevice(info))
}

func (f *fakeCard) locked(work func()) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	work()
	return nil
}

func (f *fakeCard) Card() driver.Card { return f.card }

func (f *fakeCard) Alloc(bytes int) (uint64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.used+bytes > f.card.Memory {
		return 0, &driver.Error{Call: "cuMemAlloc", Code: 2}
	}
	f.used, f.allocs = f.used+bytes, f.allocs+1
	f.blocks[uint64(f.allocs)] = &fakeBlock{size: bytes}
	return uint64(f.allocs) << blockShift, nil
}

func (f *fakeCard) Free(address uint64) error {
	return f.locked(func() {
		f.freedWithWorkInFlight = f.freedWithWorkInFlight || f.done < f.queued
		f.used -= f.blocks[address>>blockShift].size
		delete(f.blocks, address>>blockShift)
	})
}

func (f *fakeCard) at(address uint64) []byte {
	block := f.blocks[address>>blockShift]
	if block.memory == nil {
		block.memory = make([]byte, block.size)
	}
	return block.memory[address%(1<<blockShift):]
}

func (f *fakeCard) enqueue(work func()) error {
	return f.locked(func() { f.queue, f.queued = append(f.queue, work), f.queued+1 })
}

func (f *fakeCard) runUntil(mark int) {
	for ; f.done < mark; f.done++ {
		f.queue[0]()
		f.queue = f.queue[1:]
	}
}

func (f *fakeCard) AllocPinned(bytes int) ([]byte, error) {
	if f.pinErr != nil {
		return nil, f.pinErr
	}
	return make([]byte, bytes), nil
}

func (f *fakeCard) Upload(dst uint64, src []byte) error {
	return f.enqueue(func() { copy(f.at(dst), src) })
}

func (f *fakeCard) Download(dst []byte, src uint64) error {
	return f.enqueue(func() { copy(dst, f.at(src)) })
}

func (f *fakeCard) Copy(dst, src uint64, bytes int) error {
	return f.enqueue(func() { copy(f.at(dst), f.at(src)[:bytes]) })
}

func (f *fakeCard) Load(image []byte) (driver.Module, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.used == f.card.Memory {
		return 0, &driver.Error{Call: "cuModuleLoadData", Code: 2}
	}
	f.loads++
	if text, ok := strings.CutSuffix(string(image), "\x00"); ok && utf8.ValidString(text) {
		f.fused = append(f.fused, text)
	}
	return 1, nil
}

func (f *fakeCard) Unload(driver.Module) error {
	return f.locked(func() {
		f.unloads++
		f.freedWithWorkInFlight = f.freedWithWorkInFlight || f.done < f.queued
	})
}

func (f *fakeCard) Function(driver.Module, string) (driver.Function, error) { return 1, nil }

func (f *fakeCard) Launch(driver.Function, [3]int, [3]int, int, []byte) error {
	if f.launchErr != nil {
		return f.launchErr
	}
	return f.enqueue(func() {})
}

func (f *fakeCard) Within(work func(uintptr) error) error { return work(0) }

func (f *fakeCard) NewEvent() (driver.Event, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.events = append(f.events, 0)
	return driver.Event(len(f.events) - 1), nil
}

func (f *fakeCard) Record(e driver.Event) error { return f.locked(func() { f.events[e] = f.queued }) }
func (f *fakeCard) Wait(e driver.Event) error   { return f.locked(func() { f.runUntil(f.events[e]) }) }
func (f *fakeCard) Sync() error                 { return f.locked(func() { f.runUntil(f.queued) }) }
