package lower

import (
	"slices"

	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

// A ringCursor has the registers with a role's place in a ring.
type ringCursor struct {
	// The next stage, and the parity of the phase that the role waits for there.
	next, parity string
	// The address of the current stage, and that of its full barrier.
	stage, barrier string
	// holds is a predicate that says whether a consumer has yet to release that.
	holds string
	// lastCorner has the number of the first window that the engine loaded last, and its image, row and column.
	lastCorner [4]string
}

func (w *writer) initBarriers() {
	for _, s := range w.rings() {
		fillers, readers := w.producers*warpThreads, w.consumers
		if s.route == byEngine {
			fillers = 1
		}
		if s.multicast {
			readers *= 2
		}
		for stage := range s.stages {
			w.Line("mbarrier.init.shared.b64 [%s+%d], %d", w.shared, s.barriersAt+barrierBytes*stage, fillers)
			w.Line("mbarrier.init.shared.b64 [%s+%d], %d", w.shared, s.barriersAt+barrierBytes*(s.stages+stage), readers)
		}
	}
	if w.gpu.Capability == launch.Hopper {
		w.Line("fence.mbarrier_init.release.cluster")
		w.Line("fence.proxy.async.shared::cta")
	}
}

// startRings lets the producer pass each empty barrier once, by waiting for the phase before the first.
func (w *writer) startRings(produces bool) {
	w.cursors = map[*step]*ringCursor{}
	for _, s := range w.rings() {
		w.cursors[s] = &ringCursor{
			next: w.Copy("0"), parity: w.Copy(number(ints.OneIf(produces))), stage: w.Copy("0"), barrier: w.Copy("0"), holds: w.Flag("mov.pred", "0"),
		}
		if produces && s.Place.Pixels != nil {
			w.cursors[s].lastCorner = [4]string(w.copied(value{"-1", "0", "0", "0"}))
		}
	}
}

// enter waits until the next stage is full, or for the producer empty, and makes it the current one.
func (w *writer) enter(s *step, produces bool) *ringCursor {
	c := w.cursors[s]
	w.Line("mad.lo.u32 %s, %s, %d, %s", c.stage, c.next, stageBytes(s.staged()), w.sharedAt(s.stagesAt))
	w.Line("mad.lo.u32 %s, %s, %d, %s", c.barrier, c.next, barrierBytes, w.sharedAt(s.barriersAt))
	again, offset := w.NewLabel(), barrierBytes*s.stages*ints.OneIf(produces)
	w.Label(again)
	wait := "test_wait"
	if w.gpu.Capability >= launch.Hopper {
		wait = "try_wait"
	}
	done := w.Flag("mbarrier."+wait+".parity.shared.b64", at(c.barrier, offset), c.parity)
	if produces && w.gpu.Capability < launch.Hopper {
		w.Line("@!%s nanosleep.u32 32", done) // or it would take the consumers' turns
	}
	w.Line("@!%s bra %s", done, again)

	w.Line("add.u32 %s, %[1]s, 1", c.next)
	wraps := w.Flag("setp.eq.u32", c.next, number(s.stages))
	w.Line("@%s mov.b32 %s, 0", wraps, c.next)
	w.Line("@%s xor.b32 %s, %[2]s, 1", wraps, c.parity)
	return c
}

func (w *writer) sharedAt(offset int) string { return w.Compute("add.u32", w.shared, number(offset)) }

func at(address string, offset int) string { return "[" + address + "+" + number(offset) + "]" }

// produce fills the next stage of a load's ring.
func (w *writer) produce(s *step) {
	if s.route == byEngine {
		if load := func() { w.loadByEngine(s, w.enter(s, true)) }; w.copiesByThreads() {
			w.When(w.isFirstProducer(), load)
		} else {
			load()
		}
		return
	}
	c := w.enter(s, true)
	w.copyTile(s, c.stage, w.Compute("sub.u32", w.thread, number(w.consumers*warpThreads)), w.producers*warpThreads)
	if s.route == byAsyncCopy {
		w.Line("cp.async.mbarrier.arrive.noinc.shared.b64 [%s]", c.barrier)
		return
	}
	w.publish()
	w.Line("mbarrier.arrive.shared.b64 _, [%s]", c.barrier)
}

// publish puts threads' accesses to shared memory so far ahead of those of wgmma and the copy engine.
func (w *writer) publish() {
	if w.gpu.Capability == launch.Hopper {
		w.Line("fence.proxy.async.shared::cta")
	}
}

// receive returns a load's tile once it is in shared memory.
func (w *writer) receive(s *step) *stagedTile {
	if w.producers == 0 {
		stage := w.sharedAt(s.stagesAt)
		w.meetConsumers()
		w.copyTile(s, stage, w.thread, w.consumers*warpThreads)
		w.meetConsumers()
		return newStagedTile(s.Type, s.turned, stage)
	}
	if c := w.cursors[s]; w.lastReader(s) == nil {
		w.When(c.holds, func() { w.release(s, c.barrier) })
		w.Line("mov.pred %s, 1", c.holds)
	}
	return newStagedTile(s.Type, s.turned, w.enter(s, false).stage)
}

// lastReader returns the step after which a load's stage is free. It is nil if that depends on the
// path, and then the stage is held until the load runs again.
func (p *plan) lastReader(load *step) *step {
	last := load
	for _, u := range load.users {
		if u.multiplies(load.Result) {
			if last = u; u.Run != load.Run {
				return nil
			}
		}
	}
	return last
}

// releaseAfter frees the stages that nothing reads after a step.
func (w *writer) releaseAfter(reader *step) {
	for _, s := range slices.DeleteFunc(w.rings(), func(s *step) bool { return w.producers == 0 || w.lastReader(s) != reader }) {
		w.release(s, w.cursors[s].barrier)
	}
}

// release arrives once for the warp, at each block whose producer writes to the stage.
func (w *writer) release(s *step, full string) {
	empty := w.Compute("add.u32", full, number(barrierBytes*s.stages))
	w.Line("bar.warp.sync -1")
	if s.multicast {
		remote := w.Compute("mapa.shared::cluster.u32", empty, w.Compute("and.b32", w.lane, "1"))
		w.Line("@%s mbarrier.arrive.shared::cluster.b64 _, [%s]", w.Flag("setp.lt.u32", w.lane, "2"), remote)
	} else {
		w.Line("@%s mbarrier.arrive.shared.b64 _, [%s]", w.Flag("setp.eq.u32", w.lane, "0"), empty)
	}
}

func (w *writer) load(s *step) {
	if s.route == direct {
		w.loadDirect(s)
		return
	}
	t := w.newTile(s.Type)
	if t.staged = w.receive(s); s.inRegisters() {
		place := w.placeIn(t.staged, w.firstRow(s.Type), w.firstColumn(s.Type))
		for i, p := range t.points {
			t.cells[i] = w.readShared(place, p, t.lanes())
		}
	}
	w.tiles[s.Result] = t
	w.releaseAfter(s)
}

func (w *writer) store(s *step) {
	switch s.route {
	case byEngine:
		w.storeByEngine(s)
	case byVectors:
		w.storeByVectors(s)
	default:
		w.storeDirect(s)
	}
}
