package backend

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/layouttensor/layouttensor/internal/goroutine"
)

// Trace describes one launch, or with Stop where and why a recording was flushed early.
type Trace struct {
	Op, Kernel  string
	Grid, Block [3]int
	Stop        string
}

func (trace Trace) String() string {
	if trace.Stop != "" {
		return "Fuse: stopped by " + trace.Stop
	}
	return fmt.Sprintf("%s: kernel %s, grid (%d,%d,%d), block (%d,%d,%d)",
		trace.Op, trace.Kernel, trace.Grid[0], trace.Grid[1], trace.Grid[2], trace.Block[0], trace.Block[1], trace.Block[2])
}

// traceIfAsked prints a device's launches if the environment says so.
func traceIfAsked(info *Info) {
	if asked, _ := strconv.ParseBool(os.Getenv("LAYOUTTENSOR_TRACE")); asked && info.Err == nil {
		info.Tracer.Listen(func(trace Trace) { fmt.Fprintln(os.Stderr, info.Name, trace) })
	}
}

// Tracer passes descriptions of launches to whoever is listening.
type Tracer[T fmt.Stringer] struct {
	mu        sync.Mutex
	listeners atomic.Pointer[[]*func(T)]
	// held has a *[]T for each goroutine whose reports wait.
	held sync.Map
}

// Listen calls f for each launch until stop is called.
func (t *Tracer[T]) Listen(f func(T)) (stop func()) {
	t.edit(func(all []*func(T)) []*func(T) { return append(all, &f) })
	return func() {
		t.edit(func(all []*func(T)) []*func(T) {
			return slices.DeleteFunc(all, func(g *func(T)) bool { return g == &f })
		})
	}
}

// edit replaces the list with a changed copy, so that readers need no lock.
func (t *Tracer[T]) edit(change func([]*func(T)) []*func(T)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	changed := change(slices.Clone(t.current()))
	t.listeners.Store(&changed)
}

func (t *Tracer[T]) current() []*func(T) {
	if all := t.listeners.Load(); all != nil {
		return *all
	}
	return nil
}

// Listening reports whether anyone is.
func (t *Tracer[T]) Listening() bool { return len(t.current()) > 0 }

// Emit reports a launch. It calls describe only if someone is listening.
func (t *Tracer[T]) Emit(describe func() T) {
	listeners := t.current()
	if len(listeners) == 0 {
		return
	}
	if held, ok := t.held.Load(goroutine.ID()); ok {
		reports := held.(*[]T)
		*reports = append(*reports, describe())
		return
	}
	for _, f := range listeners {
		(*f)(describe())
	}
}

// Hold keeps the calling goroutine's reports back until release is called, also from a listener that comes meanwhile.
func (t *Tracer[T]) Hold() (release func()) {
	id, reports := goroutine.ID(), new([]T)
	if _, already := t.held.LoadOrStore(id, reports); already {
		return func() {}
	}
	return func() {
		t.held.Delete(id)
		for _, report := range *reports {
			t.Emit(func() T { return report })
		}
	}
}
