package core

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/fuse"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/layout"
)

// maxSteps bounds the memory of a recording, and the time that it takes to plan.
const maxSteps = 1 << 14

// A recording is the work of a fused call that is not queued yet. It is all on one device.
type recording struct {
	mu sync.Mutex
	// draft is nil once the call has returned.
	*draft
	// begun is the number of the outermost scope.
	begun   uint64
	flushes int
	// nested says that it has had more than one scope.
	nested bool
	// lost is the error of a flush that left destinations unwritten.
	lost error
	// composition is the op of Compose that began the recording, if one did.
	composition string
}

// A draft is what a recording has gathered since its last flush. It is reused from call to call.
type draft struct {
	device    *backend.Device
	tape      fuse.Tape
	values    []recordedValue
	constants []dtype.Value
	calls     []recordedCall
	// views has those of the operands of each call in turn. The tape has only their leaves, if that.
	views []loop.View
	// families has the names of the calls that may be repeats.
	families []string
	// doubted says that some value is, shares that some is in sharedClaims, and announced that the
	// device knows of the recording.
	doubted, shares, announced bool
	// freshBytes is the memory of the given values that were made during the call. Without the recording,
	// the function might have freed it by now.
	freshBytes int
	// operands has those of the step that is being recorded.
	operands []operand
	// last is the latest step that had no short cut, with the value of its one result, or else with 0.
	last struct {
		step
		result int
	}
	run run
}

var drafts = sync.Pool{New: func() any { return new(draft) }}

// A recordedValue is what a value of the tape stands for.
type recordedValue struct {
	// storage is nil for a part of an expression, and while there is a placeholder. That of a given value is pinned.
	storage     *storage
	placeholder *placeholder
	// kind is the one type that the plan sees the memory as.
	kind dtype.Kind
	made bool
	// needed marks a made value that a flush has pinned.
	needed bool
	doubt  doubt
	bytes  int
}

// A doubt says what is known of a value's faults.
type doubt uint8

const (
	sound doubt = iota
	mayFault
	faulted
)

// A recordedCall is a step that may run as a job.
type recordedCall struct {
	name string
	// firstView is that of its first operand.
	firstView    int
	build, check func(*Job) error
	// precedent is the number of the one that it follows, or 0.
	precedent uint64
	// site is where the user made a call that may fault.
	site *call
}

type operand struct {
	value int
	kind  dtype.Kind
	use   fuse.Use
	view  loop.View
}

// A step is an op as the recording takes it.
type step struct {
	fuse.Head
	name   string
	device *backend.Device
	// uses says what it does with each operand. It reads those past the end.
	uses []fuse.Use
	// mask is that of op.Keep.
	mask *loop.View
	// build runs a call. With pure, its name, Index and operands decide its results.
	build func(*Job) error
	pure  bool
	// check and starts are those of a Call.
	check  func(*Job) error
	starts []int
}

func (st *step) use(operand int) fuse.Use {
	if operand < len(st.uses) {
		return st.uses[operand]
	}
	return fuse.Reads
}

// readsAnywhere reports whether a plan can do without the step's views of given values.
func (st *step) readsAnywhere() bool {
	return st.Role == fuse.Call && !st.pure && !st.Absorbs && !st.MayFault && st.uses == nil
}

// newPending returns the result of a step. It gets memory only if it is still wanted at a flush.
func (s *scope) newPending(dev *backend.Device, kind dtype.Kind, l layout.Layout) *Tensor {
	all := new(struct {
		tensor  Tensor
		storage storage
		claim   claim
	})
	t := &all.tensor
	t.storage, t.kind, t.view.Layout, t.owner = &all.storage, kind, l, true
	all.claim.by, all.claim.writes, all.claim.made = s.recording, true, true
	all.storage.device = dev
	all.storage.claims.Store(&all.claim)
	all.storage.scope.Store(s)
	return t.within(s)
}

// record adds a step on checked operands, with results from newPending. It returns false if the op
// has to run at once, and has then flushed what must come before it.
func (s *scope) record(st step, operands []*Tensor, results ...*Tensor) bool {
	why := ""
	for i, t := range operands {
		if why == "" {
			why = s.obstacle(&st, t, st.use(i), operands)
		}
	}
	if why == "" {
		var full bool
		why, full = s.add(&st, operands, results)
		if full {
			s.stop(st.name, "the recording is too long, or holds too much memory")
		}
	}
	if why != "" {
		hurry(st.name, why, st.uses, operands)
	}
	return why == ""
}

// hurry flushes what must come before an op that runs at once, so that a trace gives the reason.
func hurry(name, why string, uses []fuse.Use, operands []*Tensor) {
	for i, t := range operands {
		how := access(i < len(uses) && uses[i] == fuse.Writes)
		t.eachStorage(func(st *storage) { st.settleBeside(nil, name, how, why) })
	}
}

// obstacle returns why a step cannot wait with an operand, or "". It flushes other recordings' work
// on that operand.
func (r *recording) obstacle(st *step, t *Tensor, use fuse.Use, operands []*Tensor) string {
	memory := t.storage
	switch {
	case t.view.Layout.Size() == 0:
		return "an operand is empty"
	case t.deferred != nil:
		return r.obstacleInExpression(st, t, operands)
	case t.isConstant() && use != fuse.Writes:
		memory.settle(st.name, reading)
		if memory.notes.Load() != nil && len(t.checks()) > 0 {
			return "an operand has a fault"
		}
		return ""
	case memory.device != st.device:
		return "an operand has to be copied to the device"
	case memory.shared() && r.isFresh(memory):
		return "an operand's memory was shared during the call, and may change unseen"
	case memory.shared():
		own := memory.addressRange()
		for i, other := range operands {
			if st.use(i) == fuse.Writes && own.aliases(other.storage.addressRange()) {
				return "its memory is also another tensor's"
			}
		}
	}
	memory.settleBeside(r, st.name, use == fuse.Writes, "")
	return ""
}

func (r *recording) obstacleInExpression(st *step, t *Tensor, operands []*Tensor) (why string) {
	t.walk(func(part *Tensor) {
		switch d := part.deferred; {
		case why != "":
		case d != nil && d.formula.Op.IsMap() && !d.formula.Map.Safe:
			why = mayPanic
		case d != nil && d.formula.mask != nil && nests(d.formula.mask.Layout), nests(part.view.Layout):
			why = "a lazy expression reads a nested layout"
		case d != nil:
		case part.storage.stale():
			why = "a lazy expression is stale"
		default:
			why = r.obstacle(st, part, fuse.Reads, operands)
		}
	})
	return why
}

// isFresh reports whether a storage was allocated or shared during the call.
func (r *recording) isFresh(s *storage) bool { return atomic.LoadUint64(&s.since) >= r.begun }

const mayPanic = "its function may panic"

// add is record past the obstacles that need no lock. It also reports whether the recording is full.
func (s *scope) add(st *step, operands, results []*Tensor) (why string, full bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.ended.Load() || s.draft == nil:
		return "the fused function has returned", false
	case s.device != nil && s.device != st.device:
		return "it is on another device than the recorded work", false
	}
	s.device = st.device
	s.operands = s.operands[:0]
	var lowered map[*deferred]int
	worst, freshBefore := sound, s.freshBytes
	for i, t := range operands {
		if t.deferred != nil && lowered == nil {
			lowered = map[*deferred]int{}
		}
		o, ok := s.resolve(t, st.use(i), lowered)
		if !ok {
			return "an operand was released, or recorded work uses its memory as another type", false
		}
		s.operands, worst = append(s.operands, o), max(worst, s.doubtOf(o))
	}
	// A write must know of a fault that an op outside Fuse would have found by now.
	if slices.Contains(st.uses, fuse.Writes) && (worst == faulted || worst == mayFault && st.device.Info().Host) {
		return "it writes nothing if an operand has a fault", false
	}
	if st.MayFault {
		worst, s.doubted = max(worst, mayFault), true
		s.announce()
	}
	if st.build != nil {
		st.Family = s.addCall(s.nameOf(st.name), st, 0)
		for _, o := range s.operands {
			s.views = append(s.views, o.view)
		}
		if c := &s.calls[len(s.calls)-1]; st.MayFault {
			c.site = newCall(c.name, operands)
		}
	}
	for i, o := range s.operands {
		if o.use == fuse.Writes {
			s.willWrite(operands[i], o.value, worst)
		}
	}
	s.addStep(st, s.operands)
	for _, t := range results {
		t.storage.claims.Load().value = int32(s.addResult(t.storage, t.kind, &t.view.Layout, worst))
	}
	if len(results) == 1 {
		s.last.step, s.last.result = *st, len(s.values)-1
	}
	return "", s.tape.Steps() >= maxSteps || s.freshBytes > freshBefore && freshBefore > littleMemory && freshBefore > s.room()/4
}

// littleMemory is not worth a look at the room, which visits every buffer of the device.
const littleMemory = 256 << 10

// room returns the bytes that the device has left.
func (d *draft) room() int {
	memory := d.device.Info().Backend.Memory()
	return memory.Limit - memory.InUse
}

func (d *draft) doubtOf(o operand) doubt {
	if o.value < 0 {
		return sound
	}
	return d.values[o.value].doubt
}

// resolve finds a tensor's value, or adds one. It fails if the storage has been released, or as matchKind does.
func (r *recording) resolve(t *Tensor, use fuse.Use, lowered map[*deferred]int) (o operand, ok bool) {
	o = operand{kind: t.kind, use: use, view: t.view}
	if t.deferred != nil {
		o.value, ok = r.lower(t, lowered)
		return o, ok
	}
	if c := t.storage.claimOf(r); c != nil && !t.portable {
		o.value = int(c.value)
		return o, !t.storage.released() && r.matchKind(&o)
	}
	if !t.storage.pin() {
		return o, false
	}
	if t.isConstant() && use != fuse.Writes {
		o.value, o.view.Origin = r.addConstant(t.loadHost(t.view.Origin)), 0
		t.storage.unpin()
		return o, true
	}
	o.value = r.addGiven(t.storage, t.kind)
	return o, r.matchKind(&o)
}

func (d *draft) addConstant(value dtype.Value) int {
	d.constants = append(d.constants, value)
	return fuse.Constant(len(d.constants) - 1)
}

// addGiven takes over a pin of the storage, which lasts until the flush.
func (r *recording) addGiven(st *storage, kind dtype.Kind) int {
	if c := st.claimOf(r); c != nil {
		st.unpin()
		return int(c.value)
	}
	v := recordedValue{storage: st, kind: kind, doubt: st.doubt()}
	r.values, r.doubted = append(r.values, v), r.doubted || v.doubt != sound
	if r.isFresh(st) && st.allocated {
		r.freshBytes += st.buffer.Bytes
	}
	r.tape.Given(kind)
	r.claim(st, len(r.values)-1, reading)
	return len(r.values) - 1
}

func (r *recording) claim(st *storage, value int, how access) {
	st.setClaim(r, &claim{by: r, value: int32(value), writes: how == writing})
	if st.shared() {
		sharedClaims.add(r, st, how)
		r.shares = true
	}
}

func (r *recording) willWrite(t *Tensor, value int, worst doubt) {
	if !t.storage.claimOf(r).writes {
		r.claim(t.storage, value, writing)
	}
	r.values[value].doubt = worst
	if t.storage.notes.Load() != nil {
		t.storage.noteWrite(t.region())
	}
}

// lower adds the ops of an expression as steps, and returns the value of the last.
func (r *recording) lower(t *Tensor, lowered map[*deferred]int) (value int, ok bool) {
	d := t.deferred
	if value, ok := lowered[d]; ok {
		return value, true
	}
	operands, worst := make([]operand, len(d.inputs()), op.MaxInputs), sound
	for i, in := range d.inputs() {
		operands[i], ok = r.resolve(in, fuse.Reads, lowered)
		if !ok {
			return 0, false
		}
		worst = max(worst, r.doubtOf(operands[i]))
	}
	r.addStep(&step{Head: d.formula.head(), mask: d.formula.mask}, operands)
	lowered[d] = r.addResult(nil, t.kind, &t.view.Layout, worst)
	return lowered[d], true
}

func (d *draft) addStep(st *step, operands []operand) {
	for i := range operands {
		o := &operands[i]
		if st.readsAnywhere() && o.value >= 0 && !d.values[o.value].made {
			d.tape.Anywhere(o.value, o.kind)
		} else {
			d.tape.Operand(o.value, o.kind, o.use, &o.view.Layout, o.view.Origin)
		}
	}
	if st.mask != nil {
		d.tape.Operand(fuse.Mask, dtype.Bool, fuse.Reads, &st.mask.Layout, st.mask.Origin)
	}
	d.tape.Step(st.Head, st.starts...)
}

func (d *draft) addResult(st *storage, kind dtype.Kind, l *layout.Layout, worst doubt) (value int) {
	d.tape.Result(kind, l)
	d.values = append(d.values, recordedValue{storage: st, kind: kind, made: true, doubt: worst, bytes: countedBytes(kind, l)})
	return len(d.values) - 1
}

// countedBytes keeps the sum of the bytes of a recording's values within an int.
func countedBytes(kind dtype.Kind, l *layout.Layout) int { return min(l.Size(), 1<<40) * kind.Size() }

// addCall comes before the call's views and its step, and returns the step's Family.
func (d *draft) addCall(name string, st *step, precedent uint64) int {
	d.calls = append(d.calls, recordedCall{name: name, firstView: len(d.views), build: st.build, check: st.check, precedent: precedent})
	if !st.pure {
		return 0
	}
	return d.family(st.name)
}

func (d *draft) family(name string) int {
	if !slices.Contains(d.families, name) {
		d.families = append(d.families, name)
	}
	return 1 + slices.Index(d.families, name)
}
