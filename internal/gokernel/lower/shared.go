package lower

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/gokernel/fragment"
	"github.com/layouttensor/layouttensor/internal/gokernel/tilecode"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

const (
	// A swizzle repeats after tileAlign bytes, and works on the bits of an address.
	tileAlign = 8 * fragment.MaxSpanBytes
	// reservedBytes is what the card takes for each block.
	reservedBytes = 1 << 10
	barrierBytes  = 8
	// outletBytes holds one panel of a slab on its way to the copy engine. Each consumer has two outlets.
	outletBytes = fragment.SlabRows * fragment.MaxSpanBytes

	// Loads need enoughStages to hide their latency, and gain nothing past maxStages.
	enoughStages, maxStages = 3, 8
	maxResident             = 8
)

// A ring is the stages of a load in shared memory. Each has a barrier that says it is full, and after those comes one
// for each that says it is empty.
type ring struct{ stages, stagesAt, barriersAt int }

// sharedMemory says where the rest lies. The scratch holds computed factors and the parts of column sums.
type sharedMemory struct{ outletsAt, scratchAt, sharedBytes int }

func stageBytes(s fragment.Staged) int { return ints.RoundUp(s.Bytes(), tileAlign) }

// fitSharedMemory settles the warps, how many blocks are resident, and the stages. Where room is
// short, it gives up routes that only save time.
func (p *plan) fitSharedMemory(t Tuning, waves int) error {
	most := min(cmp.Or(t.Stages, maxStages), maxStages)
	if p.gpu.Capability < launch.Ampere {
		most = 1
	}
	fits := func(resident, least int) bool {
		p.resident = resident
		p.findLazy()
		p.chooseWarps()
		if resident > 1 && t.Resident == 0 && !p.hasRegistersFor(resident) {
			return false
		}
		for stages := most; stages >= min(least, most); stages-- {
			if p.layOut(stages); resident*(p.sharedBytes+reservedBytes) <= p.gpu.SharedBytes+reservedBytes {
				return true
			}
		}
		return false
	}
	for resident := cmp.Or(t.Resident, waves); resident > 1; resident-- {
		if fits(resident, enoughStages) {
			return nil
		}
	}
	if fits(1, enoughStages) {
		return nil
	}
	p.sendDirect(func(s *step) bool { return s.Op == tilecode.Store })
	if fits(1, 2) {
		return nil
	}
	p.sendDirect(func(s *step) bool { return !s.isFactor() })
	if fits(1, 1) {
		return nil
	}
	return fmt.Errorf("%w: the factors of %s take %d bytes of shared memory, and a block has %d: use smaller tiles",
		fault.ErrLaunch, p.code.Name, p.sharedBytes, p.gpu.SharedBytes)
}

// launchedBytes returns the shared memory that a launch asks for. Blocks that start early go wherever there is room, so a
// persistent one asks for so much that no multiprocessor gets more than its share.
func (p *plan) launchedBytes() int {
	if !p.persistent || !p.startsEarly() {
		return p.sharedBytes
	}
	return max(p.sharedBytes, (p.gpu.SharedBytes+reservedBytes)/(p.resident+1))
}

func (p *plan) sendDirect(which func(*step) bool) {
	for _, s := range p.accesses() {
		if which(s) {
			s.route, s.ring = direct, ring{}
		}
	}
}

// hasRegistersFor guesses whether the kernel would fit its share of a multiprocessor's registers.
func (p *plan) hasRegistersFor(resident int) bool {
	// Each of a multiprocessor's four parts has laneRegisters for each lane, and a thread needs some beside its tiles.
	const laneRegisters, overhead = 512, 56
	sums, largest := 0, 0
	for _, s := range p.stepsWhere((*step).inRegisters) {
		words := s.Type.Rows * s.Type.Columns * s.Type.Kind.Size() / (4 * warpThreads * p.held(s.Type).WarpsDown())
		if s.Op == tilecode.Dot {
			sums += words
		} else if !s.lazy {
			largest = max(largest, words)
		}
	}
	return p.producers > 0 && cmp.Or(sums, 2*largest)+overhead <= laneRegisters/ints.CeilDiv(resident*(p.consumers+p.producers), 4)
}

// layOut gives so many stages to the loads that repeat the most, and up to two to the others.
func (p *plan) layOut(stages int) {
	rings, end := p.rings(), 0
	loops := slices.ContainsFunc(rings, func(s *step) bool { return s.InLoop })
	for _, s := range rings {
		if s.stages = stages; loops && !s.InLoop {
			s.stages = min(max(stages-1, 1), 2)
		}
		s.stagesAt, end = end, end+s.stages*stageBytes(s.staged())
	}
	p.outletsAt = end
	if p.hasOutlets() {
		end += 2 * outletBytes * p.consumers
	}
	scratch := 0
	for _, s := range p.steps {
		scratch = max(scratch, p.scratchBytes(s))
	}
	p.scratchAt, end = end, end+scratch
	for _, s := range rings {
		if p.producers > 0 {
			s.barriersAt, end = end, end+2*barrierBytes*s.stages
		}
	}
	p.sharedBytes = end
}

func (p *plan) scratchBytes(s *step) (bytes int) {
	switch s.Op {
	case tilecode.Dot:
		for side := range 2 {
			if p.isSpilled(s, side) {
				bytes += stageBytes(stagedAs(p.maker(s.Args[side]).Type, false))
			}
		}
	case tilecode.Reduce:
		if warps := p.warpsToCombine(s); warps > 1 {
			bytes = ints.RoundUp(warps*s.Type.Columns*s.Type.Kind.Size(), fragment.ChunkBytes)
		}
	}
	return bytes
}
