package core

import (
	"cmp"
	"errors"
	"slices"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/fuse"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
)

// A run queues the tasks of a recording's plan as one batch.
type run struct {
	*recording
	plan *fuse.Prepared
	// on is the batch's device.
	on *backend.Device
	// buffers has the memory of each value of the plan.
	buffers []*backend.Buffer
	// script is nil if the batch has none. key is that of the current task there.
	script backend.Script
	key    []uint64
	uses   backend.Task
	flow   flow
	// at is the current task. absorbed says that the call before it has done its work.
	at       int
	absorbed bool

	taskBuffers   []*backend.Buffer
	taskConstants []dtype.Value
	// standIns has a storage on the batch's device for each value that the current call takes.
	standIns map[int]*storage
}

var errInterrupted = errors.New("a panic interrupted the work as it was queued")

// all gives the needed values their memory, or else gives them and the destinations the error.
func (x *run) all(r *recording) (err error) {
	x.recording = r
	cause := errInterrupted
	defer func() {
		err = x.end(cause)
		clear(x.buffers)
		clear(x.uses.In)
		clear(x.uses.Out)
		clear(x.taskBuffers[:cap(x.taskBuffers)])
		x.recording, x.plan, x.on, x.script, x.absorbed = nil, nil, nil, nil, false
		x.flow.end()
		x.buffers, x.uses.In, x.uses.Out = x.buffers[:0], x.uses.In[:0], x.uses.Out[:0]
	}()
	cause = x.queue()
	return nil
}

func (x *run) queue() (err error) {
	if err := x.device.Err(); err != nil {
		return err
	}
	own := x.device.Info()
	x.tape.Rebase()
	x.plan, err = plans.Get(&x.tape, own.Backend)
	if err != nil {
		return err
	}
	x.buffers = slices.Grow(x.buffers, len(x.plan.Values))[:len(x.plan.Values)]
	for i, v := range x.values {
		if v.made {
			continue
		}
		x.buffers[i] = v.storage.buffer
		if v.storage.claimOf(x.recording).writes {
			x.uses.Out = append(x.uses.Out, x.buffers[i])
		} else {
			x.uses.In = append(x.uses.In, x.buffers[i])
		}
	}
	batch, err := own.Queue.Begin(x.uses, len(x.plan.Tasks))
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, batch.End()) }()
	x.on, x.script = cmp.Or(batch.Device(), x.device), batch.Script(x.plan.Number, len(x.plan.Tasks))
	if x.doubted {
		x.flow.begin(x.plan.Steps, x.values, &x.tape)
	}
	for x.at = range x.plan.Tasks {
		if err := x.task(x.current()); err != nil {
			return err
		}
	}
	x.flow.follow(len(x.plan.Steps))
	return nil
}

func (x *run) current() *fuse.Task { return &x.plan.Tasks[x.at] }

func (x *run) task(task *fuse.Task) (err error) {
	switch {
	case task.Group == fuse.NoGroup:
		err = x.call(task)
	case x.absorbed:
		x.absorbed = false
	case !task.Waits && !x.repeats(task, nil):
		if err = x.group(task); err == nil {
			x.note(task)
		}
	}
	if err != nil {
		return err
	}
	for _, value := range task.Free {
		if x.buffers[value] != nil { // which it is if a call did without it
			x.on.Info().Backend.Free(x.buffers[value])
			x.buffers[value] = nil
		}
	}
	return nil
}

func (x *run) group(task *fuse.Task) error {
	if err := x.bind(task); err != nil {
		return err
	}
	return x.plan.Passes[task.Group].Run(x.on.Info().Queue, x.taskBuffers, x.taskConstants)
}

// bind allocates what a group is the first to touch, and lists its buffers and constants.
func (x *run) bind(task *fuse.Task) error {
	for _, value := range task.Allocate {
		if err := x.allocate(value); err != nil {
			return err
		}
	}
	x.taskBuffers, x.taskConstants = x.taskBuffers[:0], x.taskConstants[:0]
	for _, value := range task.Buffers {
		x.taskBuffers = append(x.taskBuffers, x.fromBase(value))
	}
	for _, place := range task.Constants {
		x.taskConstants = append(x.taskConstants, x.constants[place])
	}
	return nil
}

// fromBase returns a value's memory as the plan sees it.
func (x *run) fromBase(value int) *backend.Buffer {
	if base := x.tape.Base(value); base > 0 {
		return x.buffers[value].From(base * x.plan.Values[value].Kind.Size())
	}
	return x.buffers[value]
}

func (x *run) allocate(value int) (err error) {
	v := x.plan.Values[value]
	x.buffers[value], err = backend.AllocArray(x.on.Info().Backend, v.Kind, v.Elements)
	return err
}

// call runs a step as a job, on tensors that stand in for its operands.
func (x *run) call(task *fuse.Task) error {
	s := &x.plan.Steps[task.Step]
	c := &x.calls[s.CallsBefore]
	views := x.views[c.firstView:][:len(s.Operands)]
	x.flow.follow(task.Step)
	failure := x.flow.failureOf(s)
	if failure == nil && x.repeats(task, c) {
		x.flow.pass(views)
		x.absorbed = x.buffers[s.Results[0].Value] == nil
		return nil
	}
	if failure == nil {
		j := &Job{Name: c.name, Operands: x.standInsFor(s, views, task), site: c.site, fused: x}
		results, build := len(s.Results), c.build
		if task.OnlyChecks {
			results, build = 0, c.check
		}
		err := j.compute(results, build)
		if err == nil {
			x.takeResults(s, j)
			x.absorbed = j.tookEpilogue
			x.note(task)
			return nil
		}
		if c.site != nil && !isQueuedFault(err) {
			err = c.site.explain(causeOf(err))
		}
		// The CPU gives a fault at once. It belongs to the results alone, as on a GPU.
		failure = queuedFault{err}
		if !s.MayFault || !x.device.Info().Host || errors.Is(err, fault.ErrOutOfMemory) {
			return failure
		}
	}
	// The groups that read the results run all the same, since they may compute other values too.
	x.flow.fail(s, failure)
	if task.OnlyChecks {
		return nil
	}
	for _, result := range s.Results {
		if err := x.allocate(result.Value); err != nil {
			return err
		}
	}
	return nil
}

func (x *run) standInsFor(s *fuse.Step, views []loop.View, task *fuse.Task) []*Tensor {
	if x.standIns == nil {
		x.standIns = map[int]*storage{}
	}
	defer clear(x.standIns)
	operands := make([]*Tensor, len(s.Operands))
	for i, o := range s.Operands {
		if o.Value < 0 {
			operands[i] = scalarOf(o.Kind, x.constants[fuse.Constant(o.Value)])
			operands[i].view = views[i]
			continue
		}
		if twin := task.Buffers[i]; twin != o.Value { // which a call only reads
			operands[i] = newTensor(x.on, x.buffers[twin], o.Kind, loop.View{Layout: views[i].Layout, Origin: o.Origin})
			if x.flow.isNoted(o.Value) {
				operands[i].dependOn((&source{x.flow.storage(o.Value), views[i], o.Kind}).checks())
			}
			continue
		}
		if known := x.standIns[o.Value]; known != nil {
			operands[i] = &Tensor{source: source{known, views[i], o.Kind}}
			continue
		}
		operands[i] = newTensor(x.on, x.buffers[task.Buffers[i]], o.Kind, views[i])
		operands[i].storage.notes.Store(x.flow.notesOf(o.Value, s))
		x.standIns[o.Value] = operands[i].storage
	}
	return operands
}

func (x *run) takeResults(s *fuse.Step, j *Job) {
	for i, t := range j.results {
		x.buffers[s.Results[i].Value] = t.storage.buffer
		x.flow.make(&s.Results[i], checksOf(t))
	}
	for i := len(j.results); i < len(s.Results); i++ {
		x.flow.make(&s.Results[i], j.checks)
	}
	x.flow.next++
}

// end hands the needed values their buffers or their errors, and frees the plan's other memory.
func (x *run) end(cause error) (err error) {
	if cause != nil {
		err = queuedFault{Explain(cmp.Or(x.composition, "Fuse"), cause)}
		x.spoilDestinations(err)
	}
	for i, v := range x.values {
		if !v.needed {
			continue
		}
		if failure := cmp.Or(err, x.flow.failure(i)); failure != nil {
			v.storage.fail(failure)
		} else {
			v.storage.buffer, v.storage.allocated, x.buffers[i] = x.buffers[i], true, nil
		}
	}
	for i, buffer := range x.buffers {
		if buffer != nil && (i >= len(x.values) || x.values[i].made) {
			x.device.Info().Backend.Free(buffer)
		}
	}
	return err
}

// spoilDestinations makes err the fault of all that the recording was to write.
func (x *run) spoilDestinations(err error) {
	check := backend.NewCheck(nil, func(cause error) error { return cause })
	check.Settle(err)
	for _, view := range x.tape.Writes() {
		if v := x.values[view.Value]; !v.made {
			t := &Tensor{source: source{v.storage, viewOf(view), view.Kind}}
			t.dependOn(t.checks().Union(backend.Checks{check}))
			x.lost = cmp.Or(x.lost, err)
		}
	}
}
