package lower

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/cuda/ptx"
	"github.com/layouttensor/layouttensor/internal/gokernel/fragment"
	"github.com/layouttensor/layouttensor/internal/gokernel/tilecode"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

const (
	warpThreads = launch.WarpThreads
	// groupWarps warps make a warpgroup, which issues wgmma.
	groupWarps, maxWarps = 4, 8
)

// A plan has every choice for one form of launch.
type plan struct {
	*kernel
	gpu   launch.GPU
	steps []*step
	// epilogue is nil without one. Its piece takes so many words after its tiles.
	epilogue      func() (ptx.Piece, error)
	epilogueWords int
	// inPlace says that it reads the tensor that it goes to.
	inPlace bool

	// The warps of each role. Without producers, the consumers fill the stages themselves.
	consumers, producers int
	// resident blocks share a multiprocessor. Persistent ones take several turns.
	resident   int
	persistent bool
	// pairs is the axis of the grid along which two blocks make a cluster, or NoAxis.
	pairs int

	// overlapping is the dot that is still at work when the next turn of its loop starts, if there is one.
	overlapping *step

	// maps has the steps that use the copy engine.
	maps    []*step
	offsets offsets
	sharedMemory
	key string
}

func newPlan(k *kernel, l *Launch, gpu launch.GPU) (*plan, error) {
	p, epilogueKey := &plan{kernel: k, gpu: gpu, pairs: tilecode.NoAxis}, ""
	if e := l.Epilogue; e != nil {
		p.epilogue, p.epilogueWords, p.inPlace, epilogueKey = e.Piece, len(e.Words), l.inPlace(), e.Key
	}
	p.spellOut(l)
	for _, s := range p.accesses() {
		s.form = k.formAt(l, &s.Place)
		p.chooseRoute(s, l.Tuning.Once)
	}
	crowd := crowdingOf(l.Grid, gpu)
	if err := p.fitSharedMemory(l.Tuning, crowd.waves); err != nil {
		return nil, err
	}
	p.persistent = p.producers > 0 && !k.uneven
	p.choosePairs(l.Tuning, crowd)
	p.findAccumulators()
	p.findOverlap()

	p.key = fmt.Sprintln(k.code.Number(), gpu.Capability, p.consumers, p.producers, p.resident, p.pairs, p.sharedMemory, p.epilogueWords, p.inPlace, epilogueKey)
	for _, s := range p.accesses() {
		if s.route == byEngine {
			s.tensorMapAt, p.maps = len(p.maps)*launch.TensorMapBytes, append(p.maps, s)
		}
		s.forgetUnused()
		p.key += fmt.Sprintln(s.Type, s.access)
	}
	p.offsets = offsetsOf(l, len(p.maps))
	return p, nil
}

func (p *plan) accesses() []*step {
	return p.stepsWhere(func(s *step) bool { return s.Op == tilecode.Load || s.Op == tilecode.Store })
}

// rings returns the loads that go through shared memory.
func (p *plan) rings() []*step {
	return p.stepsWhere(func(s *step) bool { return s.Op == tilecode.Load && s.route != direct })
}

func (p *plan) stepsWhere(holds func(*step) bool) []*step {
	return slices.DeleteFunc(slices.Clone(p.steps), func(s *step) bool { return !holds(s) })
}

// chooseWarps gives a warp to each slab of the tallest sum, or without dots of the tallest tile. There are more if a tile would not fit their registers.
func (p *plan) chooseWarps() {
	rows, sumRows, bytes := 1, 0, 1
	for _, s := range p.stepsWhere((*step).inRegisters) {
		if rows = max(rows, s.Type.Rows); !s.lazy {
			bytes = max(bytes, s.Type.Rows*s.Type.Columns*s.Type.Kind.Size())
		}
		if s.Op == tilecode.Dot {
			sumRows = max(sumRows, s.Type.Rows)
		}
	}
	least := ints.CeilPowerOfTwo(ints.CeilDiv(bytes*maxWarps, tilecode.MaxBytes))
	p.consumers = max(fragment.WarpsFor(cmp.Or(sumRows, rows)), min(least, maxWarps))
	p.producers = 0
	for _, s := range p.rings() {
		switch {
		case p.gpu.Capability < launch.Ampere:
			p.consumers = max(p.consumers, groupWarps) // enough to copy
		case s.route == byEngine:
			p.producers = max(p.producers, 1)
		case s.route == byAsyncCopy && p.consumers < maxWarps:
			p.producers = max(p.producers, 2)
		default:
			p.producers = groupWarps
		}
	}
	if p.movesRegisters() {
		p.producers = groupWarps
	}
}

// inRegisters reports whether the consumers hold the step's result.
func (s *step) inRegisters() bool { return s.Result != "" && (s.route == direct || !s.isOnlyFactor()) }

// movesRegisters reports whether a whole warpgroup produces, so that it can give its registers to the consumers.
// The assemblers of CUDA 12 and 13 crash on a call of a float64 sine with so few.
func (p *plan) movesRegisters() bool {
	return p.gpu.Capability == launch.Hopper && p.consumers == maxWarps && p.producers > 0 && p.resident == 1 && !p.calls
}

// choosePairs joins the blocks that load the most bytes in common, which spares the L2 cache.
func (p *plan) choosePairs(t Tuning, c crowding) {
	if t.Cluster == 1 || t.Cluster == 0 && (p.consumers < maxWarps || c.waves == 1) {
		return
	}
	common := func(axis int) []*step {
		return p.stepsWhere(func(s *step) bool {
			return s.Op == tilecode.Load && s.route == byEngine && s.InLoop && !s.ReadsAny(p.varies[axis])
		})
	}
	most := 0
	for axis := range slices.Backward(p.varies[:]) {
		bytes := 0
		for _, s := range common(axis) {
			bytes += s.staged().Bytes()
		}
		if bytes > most && c.even[axis] && !p.strays[axis] {
			most, p.pairs = bytes, axis
		}
	}
	if most > 0 {
		for _, s := range common(p.pairs) {
			s.multicast = true
		}
	}
}

// cluster returns the blocks in one.
func (p *plan) cluster() int { return 1 + ints.OneIf(p.pairs != tilecode.NoAxis) }

func (p *plan) threads() int { return (p.consumers + p.producers) * warpThreads }

func (p *plan) startsEarly() bool { return p.gpu.Capability >= launch.Hopper }

func (p *plan) held(t tilecode.Type) fragment.Held {
	return fragment.Held{Rows: t.Rows, Columns: t.Columns, Warps: p.consumers}
}

func (s *step) staged() fragment.Staged { return stagedAs(s.Type, s.turned) }

func stagedAs(t tilecode.Type, turned bool) fragment.Staged {
	if turned {
		return fragment.Staged{Lines: t.Columns, Length: t.Rows, ElementBytes: t.Kind.Size()}
	}
	return fragment.Staged{Lines: t.Rows, Length: t.Columns, ElementBytes: t.Kind.Size()}
}

// maker returns a step whose result is the handle.
func (p *plan) maker(handle string) *step {
	return p.steps[slices.IndexFunc(p.steps, func(s *step) bool { return s.Result == handle })]
}
