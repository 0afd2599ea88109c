package cuda_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/cuda"
	"github.com/layouttensor/layouttensor/internal/cuda/driver"
)

// fakeCard is a driver with memory and a queue, whose kernels do nothing. Queued
// transfers run as late as they may, so that a missing wait shows.
type fakeCard struct {
	driver.Foreign
	card driver.Card
	// pinned, if set, spares AllocPinned an allocation.
	pinned []byte
	// before, if set, sees each call first, and fails it by returning an error.
	before                func(call string) error
	mu                    sync.Mutex
	blocks                map[uint64]*fakeBlock
	used, allocs, pins    int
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
	dev := (*device.Device)(cuda.New("cuda:7", f))
	require.NoError(tb, dev.Err())
	return dev
}

// failing makes every call of one kind fail with a CUresult.
func (f *fakeCard) failing(name string, code int) {
	f.before = func(call string) error {
		if call == name {
			return &driver.Error{Call: call, Code: code}
		}
		return nil
	}
}

func (f *fakeCard) try(call string, work func() error) error {
	if f.before != nil {
		if err := f.before(call); err != nil {
			return err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return work()
}

func (f *fakeCard) do(call string, work func()) error {
	return f.try(call, func() error { work(); return nil })
}

func (f *fakeCard) Card() driver.Card { return f.card }

func (f *fakeCard) Alloc(bytes int) (address uint64, err error) {
	err = f.try("Alloc", func() error {
		if f.used+bytes > f.card.Memory {
			return &driver.Error{Call: "cuMemAlloc", Code: 2}
		}
		f.used, f.allocs = f.used+bytes, f.allocs+1
		f.blocks[uint64(f.allocs)], address = &fakeBlock{size: bytes}, uint64(f.allocs)<<blockShift
		return nil
	})
	return address, err
}

func (f *fakeCard) Free(address uint64) error {
	return f.do("Free", func() {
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

func (f *fakeCard) enqueue(call string, work func()) error {
	return f.do(call, func() { f.queue, f.queued = append(f.queue, work), f.queued+1 })
}

func (f *fakeCard) runUntil(mark int) {
	for ; f.done < mark; f.done++ {
		f.queue[0]()
		f.queue = f.queue[1:]
	}
}

func (f *fakeCard) AllocPinned(bytes int) (memory []byte, err error) {
	err = f.do("AllocPinned", func() { memory, f.pins = slices.Grow(f.pinned[:0], bytes)[:bytes], f.pins+1 })
	return memory, err
}

func (f *fakeCard) Upload(dst uint64, src []byte) error {
	return f.enqueue("Upload", func() { copy(f.at(dst), src) })
}

func (f *fakeCard) Download(dst []byte, src uint64) error {
	return f.enqueue("Download", func() { copy(dst, f.at(src)) })
}

func (f *fakeCard) Copy(dst, src uint64, bytes int) error {
	return f.enqueue("Copy", func() { copy(f.at(dst), f.at(src)[:bytes]) })
}

func (f *fakeCard) Load(image []byte) (driver.Module, error) {
	return 1, f.try("Load", func() error {
		if f.used == f.card.Memory {
			return &driver.Error{Call: "cuModuleLoadData", Code: 2}
		}
		f.loads++
		if text, ok := strings.CutSuffix(string(image), "\x00"); ok && utf8.ValidString(text) {
			f.fused = append(f.fused, text)
		}
		return nil
	})
}

func (f *fakeCard) Unload(driver.Module) error {
	return f.do("Unload", func() {
		f.unloads++
		f.freedWithWorkInFlight = f.freedWithWorkInFlight || f.done < f.queued
	})
}

func (f *fakeCard) Function(driver.Module, string) (driver.Function, error) {
	return 1, f.do("Function", func() {})
}

func (f *fakeCard) Launch(driver.Function, [3]int, [3]int, int, []byte) error {
	return f.enqueue("Launch", func() {})
}

func (f *fakeCard) LaunchPacked(driver.Function, [3]int, [3]int, int, []byte) error {
	return f.enqueue("Launch", func() {})
}

func (f *fakeCard) Within(work func(uintptr) error) error { return work(0) }

func (f *fakeCard) NewEvent() (event driver.Event, err error) {
	err = f.do("NewEvent", func() {
		f.events = append(f.events, 0)
		event = driver.Event(len(f.events))
	})
	return event, err
}

func (f *fakeCard) Record(e driver.Event) error {
	return f.do("Record", func() { f.events[e-1] = f.queued })
}

func (f *fakeCard) Wait(e driver.Event) error {
	return f.do("Wait", func() { f.runUntil(f.events[e-1]) })
}

func (f *fakeCard) Sync() error { return f.do("Sync", func() { f.runUntil(f.queued) }) }
