package core

import (
	"cmp"
	"runtime"
	"weak"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/fuse"
)

var plans fuse.Cache

// lockToFlush also holds traces back until the unlocking, since a listener may use recorded tensors.
func (r *recording) lockToFlush() (unlock func()) {
	r.mu.Lock()
	release := func() {}
	if r.draft != nil && r.tape.Steps() > 0 {
		release = r.device.Info().Tracer.Hold()
	}
	return func() {
		r.mu.Unlock()
		release()
	}
}

// stop flushes the recording before its function has returned, for an op that cannot wait.
func (r *recording) stop(op, why string) {
	defer r.lockToFlush()()
	if r.draft == nil {
		return
	}
	r.pendAll()
	if r.tape.Steps() > 0 {
		r.device.Info().Queue.Trace(func() backend.Trace {
			return backend.Trace{Op: op, Stop: op + at(newCall(op, nil).usersFrames()) + ": " + why}
		})
		if r.tape.Steps() >= maxSteps || r.holdsMuch() {
			r.forgetDropped()
		}
	}
	_ = r.flush() // The values and destinations have the error.
}

// finish is the last flush. It returns the error of any that left results or destinations unwritten.
func (r *recording) finish() error {
	if r.nested {
		r.pendAll() // of the calls that other goroutines may still be in
	}
	err := r.flush()
	drafts.Put(r.draft)
	r.draft = nil
	return cmp.Or(r.lost, err)
}

// holdsMuch reports whether computing all that the function might still use takes longer than a
// collection, or may not fit.
func (r *recording) holdsMuch() bool {
	const muchForCPU = 64 << 20
	bytes := 0
	for _, v := range r.values {
		if v.made && v.storage != nil && !v.storage.released() {
			bytes += v.bytes
		}
	}
	return r.device.Info().Host && bytes > muchForCPU || bytes > r.room()/2
}

// forgetDropped asks the collector which tensors the function has dropped, so that they get no memory.
func (r *recording) forgetDropped() {
	made := make([]weak.Pointer[storage], len(r.values))
	for i := range r.values {
		if v := &r.values[i]; v.made && v.storage != nil {
			made[i], v.storage = weak.Make(v.storage), nil
		}
	}
	runtime.GC()
	for i := range r.values {
		if v := &r.values[i]; v.made {
			v.storage = made[i].Value()
		}
	}
}

// flush queues the recorded work, and gives memory to the values that have not been released.
func (r *recording) flush() error {
	defer r.reset()
	for i := range r.values {
		if v := &r.values[i]; v.made && v.storage != nil && v.storage.pin() {
			v.needed = true
			r.tape.Need(i)
		}
	}
	if r.tape.Steps() == 0 {
		return nil
	}
	return r.run.all(r)
}

// reset ends the claims and the pins.
func (r *recording) reset() {
	for i := range r.values {
		v := &r.values[i]
		if v.storage == nil {
			continue
		}
		v.storage.setClaim(r, nil)
		if s := v.storage.scope.Load(); v.needed && s != nil {
			s.hold(weak.Make(v.storage))
		}
		if v.needed || !v.made {
			v.storage.unpin()
		}
	}
	if r.shares {
		sharedClaims.drop(r)
	}
	if r.announced {
		backend.Recordings.Delete(r)
	}
	d := r.draft
	d.tape.Reset()
	clear(d.values)
	clear(d.calls)
	clear(d.views)
	d.views, d.last.step, d.last.result = d.views[:0], step{}, 0
	clear(d.operands[:cap(d.operands)])
	d.values, d.calls, d.constants, d.families = d.values[:0], d.calls[:0], d.constants[:0], d.families[:0]
	d.device, d.freshBytes, d.doubted, d.shares, d.announced = nil, 0, false, false, false
	r.flushes++
}

// announce lets the device find a recording with work that may fault, or with a user's own code.
func (r *recording) announce() {
	if !r.announced {
		r.announced = true
		backend.Recordings.Store(r, r.device)
	}
}

// BeforeSync queues the work whose faults a Sync inside a fused function is to give. Any other Sync
// leaves it, or the plan, and so the order of a sum, would depend on when other goroutines call.
func (r *recording) BeforeSync() {
	if insideFused() {
		r.stop("Sync", "it gives the faults of all work so far")
	}
}

// BeforeUnload queues the work that may launch a kernel of a user's module.
func (r *recording) BeforeUnload() { r.stop("Close", "recorded work may need the module") }

// doubtful reports whether recorded work that may fault writes to the storage.
func (s *storage) doubtful() bool {
	c := s.claims.Load()
	if c == nil || !c.writes {
		return false
	}
	r := c.by
	r.mu.Lock()
	defer r.mu.Unlock()
	c = s.claimOf(r)
	return c != nil && r.values[c.value].doubt != sound
}
