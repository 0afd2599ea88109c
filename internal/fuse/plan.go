package fuse

import (
	"sort"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// A Plan is the tasks that do the work of a tape. It never changes, so many calls may run it at once.
type Plan struct {
	// Steps has the tape's steps in their order, for following faults from value to value.
	Steps []Step
	// Values has those of the tape, and then the plan's own.
	Values []Value
	Tasks  []Task
	// Groups has the different groups of the tasks.
	Groups []*backend.Group
}

// A Value is memory. That of a given value has no size here.
type Value struct {
	Kind     dtype.Kind
	Elements int
}

// NoGroup marks a task that is the call of a step.
const NoGroup = -1

// A Task is a run of a group, or a call.
type Task struct {
	Group, Step int
	// OnlyChecks marks the call of a take that groups read through. It finds the faults, and has no results.
	OnlyChecks bool
	// Buffers has the value for each buffer of the group, or for each operand of the call. That may be a
	// twin, whose memory starts at the base of the operand's own value.
	Buffers []int
	// Constants has the recording's place for each constant of the group.
	Constants []int
	// Allocate has the values that need memory before the task, and Free those that need none after
	// it. A call allocates its results itself.
	Allocate, Free []int
	// Casts and Epilogue are the offers to a call. The epilogue does the work of the next task.
	Casts    []Cast
	Epilogue *backend.Epilogue
	// Waits marks the task of a Cast. Its result may never get memory.
	Waits bool
	Reach Reach
}

// Reach has the values and the constants that a task may touch, with those of the tasks that it is offered.
type Reach struct{ Values, Constants []int }

type planner struct {
	steps    []Step
	values   []value
	lowering lowering
}

// given stands for the step of a value that no step of the tape makes.
const given = -1

type value struct {
	kind       dtype.Kind
	size, step int
	// needed says that it outlives the plan, and root that it is never inlined.
	needed, root bool
	// writes is in the order of the steps.
	writes []write
	uses   []use
	// cost and loaded are the additions for each element, and the bytes for all, if it is inlined.
	cost   int
	loaded float64
	// loadedLater says that some work loads it, of that which has been lowered.
	loadedLater bool
	// readers counts the loads of it in all items.
	readers int
}

type write struct {
	step int
	view View
}

type use struct {
	step int
	view View
	// visits counts the steps of the user's loops.
	visits int
	// shifted says that the user takes the elements at other steps than their own.
	shifted bool
}

func (v *value) writesBefore(step int) int {
	return sort.Search(len(v.writes), func(i int) bool { return v.writes[i].step >= step })
}

// newValue adds memory of the plan's own.
func (p *planner) newValue(kind dtype.Kind, size int) int {
	p.values = append(p.values, value{kind: kind, size: size, step: len(p.steps), root: true})
	return len(p.values) - 1
}

// NewPlan plans a tape.
func NewPlan(t *Tape) *Plan {
	p := new(planner)
	t.decode(p)
	p.findWrites()
	p.dropRepeats()
	p.findUses()
	p.chooseRoots()
	items := p.merge(p.order(p.lower()))
	p.offerEpilogues(items)
	p.offerCasts(items)
	plan := &Plan{Steps: p.steps, Values: make([]Value, len(p.values))}
	for i := range p.values {
		plan.Values[i] = Value{p.values[i].kind, p.values[i].size}
	}
	plan.addTasks(items)
	plan.addEpilogues(items)
	p.findLifetimes(plan.Tasks, items)
	plan.findReaches()
	return plan
}

// addTasks lets equal groups, such as the turns of a loop, share one.
func (plan *Plan) addTasks(items []*item) {
	known := map[string]int{}
	var key []byte
	for _, it := range items {
		task := Task{Group: NoGroup, Step: it.step, OnlyChecks: it.onlyChecks, Casts: it.casts, Waits: it.waits}
		if it.group == nil {
			for _, view := range it.touches[:len(plan.Steps[it.step].Operands)] {
				task.Buffers = append(task.Buffers, view.Value)
			}
			plan.Tasks = append(plan.Tasks, task)
			continue
		}
		var g *backend.Group
		g, task.Buffers, task.Constants = it.finish()
		key = appendGroup(key[:0], g)
		if _, ok := known[string(key)]; !ok {
			g.Name = nameOf(g)
			known[string(key)], plan.Groups = len(plan.Groups), append(plan.Groups, g)
		}
		task.Group = known[string(key)]
		plan.Tasks = append(plan.Tasks, task)
	}
}

// findLifetimes gives each value memory from the first task that touches it to the last.
func (p *planner) findLifetimes(tasks []Task, items []*item) {
	last := make([]*Task, len(p.values))
	for i, it := range items {
		for _, view := range it.touches {
			if view.Value < 0 || p.values[view.Value].step == given {
				continue
			}
			if last[view.Value] == nil && it.group != nil {
				tasks[i].Allocate = append(tasks[i].Allocate, view.Value)
			}
			last[view.Value] = &tasks[i]
		}
	}
	for value, task := range last {
		if task != nil && !p.values[value].needed {
			task.Free = append(task.Free, value)
		}
	}
}

func (plan *Plan) findReaches() {
	for at := range plan.Tasks {
		task := &plan.Tasks[at]
		if task.Group != NoGroup {
			task.Reach = Reach{task.Buffers, task.Constants}
			continue
		}
		r, s := &task.Reach, &plan.Steps[task.Step]
		for _, value := range task.Buffers {
			if value >= 0 {
				r.Values = append(r.Values, value)
			} else {
				r.Constants = append(r.Constants, Constant(value))
			}
		}
		for _, result := range s.Results {
			r.Values = append(r.Values, result.Value)
		}
		offered := func(group *Task) {
			r.Values, r.Constants = append(r.Values, group.Buffers...), append(r.Constants, group.Constants...)
		}
		for _, cast := range task.Casts {
			offered(&plan.Tasks[cast.Task])
		}
		if task.Epilogue != nil {
			offered(&plan.Tasks[at+1])
		}
	}
}
