package sweep

import (
	"fmt"
	"slices"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cuda/fusion"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/cuda/ptx"
)

// A writer writes one kernel.
type writer struct {
	code
	shape
	*program
	place
	layout    layout
	gpu       launch.GPU
	functions []fusion.Function
	gates     []gate
	// home has the uniform values.
	home *slot
	// carries has the total of the earlier turns for each CumSum, unless the line is held.
	carries map[int]value
	// For an element in a register, rounded has any float32 that it was rounded from, and upper any
	// word that it is the top of. Both spare an instruction for each half.
	rounded, upper map[string]string
	shared         int
}

// PTX returns the kernel's module.
func (k *Kernel) PTX(gpu launch.GPU, functions []fusion.Function) (string, error) {
	w := &writer{shape: k.shape, program: k.program, layout: k.layout, gpu: gpu, functions: k.program.outlined(functions)}
	w.pieces, w.rounded, w.upper = map[string]ptx.Piece{}, map[string]string{}, map[string]string{}
	if gpu.StartsEarly() {
		w.Line("griddepcontrol.launch_dependents")
	}
	w.gates = w.findGates()
	w.locate()
	if gpu.StartsEarly() {
		w.Line("griddepcontrol.wait")
	}
	w.leaveAfterFault()
	w.run()
	w.Line("ret")
	signature := fmt.Sprintf(".visible .entry %s(.param .align 8 .b8 %s[%d])\n.maxntid %d, 1, 1", k.Name, ptx.Parameter, k.layout.size, w.threads())
	declarations := fmt.Sprintf("%s\n\t.shared .align 16 .b8 states[%d];", w.Declarations(), max(w.shared, 1))
	module := w.Module(signature, declarations)
	if gpu.Capability < launch.Ampere {
		module = withoutMaxNaN(module)
	}
	return ptx.ForCard(module, gpu.Capability), w.err
}

// A job is what one sweep does with each slot.
type job struct {
	reductions []int
	stores     []backend.Store
	// states has the running result of each reduction, for each of the thread's lines.
	states [][]value
}

func (w *writer) run() {
	w.home = w.newSlot("0", "", w.linesEach())
	var line heldLine
	if w.held {
		line = w.newHeldLine()
		w.prefetch(w.newJob(0), line)
		w.lookAhead()
	}
	for sweep := range w.sweeps {
		j := w.newJob(sweep)
		j.states = w.newStates(j.reductions)
		switch {
		case w.stage == merging:
			w.merge(j)
		case w.held:
			w.visit(j, line)
			w.prefetch(w.newJob(sweep+1), line)
		default:
			w.stream(j)
		}
		w.combineTeam(j)
		if w.stage == partial {
			w.When(w.leads(), func() { w.storeRecords(j) })
			return
		}
		w.finish(j)
	}
	uniform := &job{stores: slices.DeleteFunc(slices.Clone(w.stores), func(s backend.Store) bool { return !w.arrays[s.Array].uniform })}
	w.When(w.Flag("setp.eq.and.u32", w.part, "0", w.leads()), func() { w.work(uniform, []*slot{w.home}) })
}

func (w *writer) newJob(sweep int) *job {
	j := new(job)
	for _, reduction := range w.reductions {
		if w.steps[reduction].depth == sweep+1 {
			j.reductions = append(j.reductions, reduction)
		}
	}
	// Stores wait for the last sweep, since an earlier one could overwrite what a later one reads.
	for _, s := range w.stores {
		if sweep == w.sweeps-1 && !w.arrays[s.Array].uniform {
			j.stores = append(j.stores, s)
		}
	}
	return j
}

// stream writes a sweep whose turns keep nothing but states.
func (w *writer) stream(j *job) {
	w.prepare(j)
	w.startScans()
	first, last := w.edges()
	w.workOnEdges(j, first)
	if len(w.reductions) == 0 && !w.revisits {
		w.work(j, w.turnSlots(w.begin, true))
	} else {
		w.turns(j, w.work)
	}
	w.workOnEdges(j, last)
}

func (w *writer) workOnEdges(j *job, edges []*slot) {
	for _, edge := range edges {
		needed := edge.present
		if w.ordered { // a runner's threads shuffle together
			needed = w.Flag("vote.sync.any.pred", needed, "-1")
		}
		w.When(needed, func() { w.work(j, []*slot{edge}) })
	}
}

// turns writes the loops over a part of a line.
func (w *writer) turns(j *job, work func(*job, []*slot)) {
	start, length := w.Copy(w.begin), w.word("mul.lo.u32", w.turnThreads, number(int(w.slots)*w.slotLength()))
	turn := func(j *job, checked bool) {
		work(j, w.turnSlots(start, checked))
		w.Line("add.u32 %s, %[1]s, %s", start, length)
	}
	starts := func(vote, end string) func() string {
		return func() string { return w.inStep(vote, w.Flag("setp.lt.s32", start, end)) }
	}
	before := func(end string) func() string { return starts("any", end) }
	switch {
	case w.peeled:
		w.While(starts("all", w.word("sub.s32", w.word("add.s32", w.end, "1"), length)), func() { turn(j, false) })
		if w.ordered { // a runner may have waited for another in its warp
			w.While(before(w.end), func() { turn(j, true) })
		} else {
			w.When(before(w.end)(), func() { turn(j, true) })
		}
	case len(j.reductions) > 0 && (w.revisits || w.stage == merging):
		// No parts bound the turns here, so they are added up in batches.
		w.While(before(w.end), func() {
			batch := &job{reductions: j.reductions, stores: j.stores, states: w.newStates(j.reductions)}
			end := w.word("min.s32", w.word("mad.lo.u32", length, number(maxTurns), start), w.end)
			w.While(before(end), func() { turn(batch, true) })
			w.absorb(j, batch.states)
		})
	default:
		w.While(before(w.end), func() { turn(j, true) })
	}
}

// work writes a job for some slots. All their loads come before any of their stores.
func (w *writer) work(j *job, slots []*slot) {
	w.evaluate(w.needs(j, slots[0]), slots)
	w.gather(j, slots)
	for _, s := range slots {
		for _, store := range j.stores {
			w.store(store.Array, s, w.lanesOf(store.Node, s))
		}
	}
}
