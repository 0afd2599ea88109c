package lower

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/cuda/ptx"
	"github.com/layouttensor/layouttensor/internal/gokernel/gocode"
	"github.com/layouttensor/layouttensor/internal/gokernel/tilecode"
)

// A writer makes the PTX of a plan.
type writer struct {
	ptx.Code
	*plan
	err error
	// These registers have the thread's place, the block's rank in its pair, and the address of shared memory.
	thread, lane, warp, rank, shared string
	// early is a predicate that says that the kernel ahead may still be running.
	early string
	// running has the full barriers of the stages that the overlapping dot is reading, if isRunning holds.
	running   []string
	isRunning string
	// outlet has the offset of the one that a consumer fills next.
	outlet string
	// cursors has the current role's place in each ring.
	cursors map[*step]*ringCursor
	tiles   map[string]*tile
	// variables has the registers of the handles that moves write, and tiles has the others.
	variables map[string][]string
	pieces    map[string]ptx.Piece
	// copies counts those of scalar code, each of which has labels of its own.
	copies int
}

func number(n int) string { return strconv.Itoa(n) }

func (p *plan) module() (string, error) {
	w := &writer{plan: p, tiles: map[string]*tile{}, variables: map[string][]string{}, pieces: map[string]ptx.Piece{}}
	w.start()
	if p.producers > 0 {
		w.When(w.Flag("setp.ge.u32", w.warp, number(p.consumers)), w.producer)
	}
	w.consumer()

	signature := fmt.Sprintf("%s.extern .shared .align %d .b8 %s[];\n.visible .entry %s(.param .align %d .b8 %s[%d])\n.maxntid %d, 1, 1\n.minnctapersm %d",
		p.Needs, tileAlign, gocode.SharedName, gocode.Entry, launch.TensorMapAlign, ptx.Parameter, p.offsets.end, p.threads(), p.resident)
	if p.pairs != tilecode.NoAxis {
		signature += "\n.reqnctapercluster 2, 1, 1"
	}
	module := ptx.ForCard(shareDepots(w.Module(signature, w.Declarations()), signature), p.gpu.Capability)
	if p.gpu.Capability == launch.Hopper {
		module = ptx.ForHopperAlone(module)
	}
	return module, w.err
}

// start sets up the barriers.
func (w *writer) start() {
	if w.startsEarly() {
		w.Line("griddepcontrol.launch_dependents")
	}
	w.thread, w.shared = w.Copy("%tid.x"), w.Compute("mov.u32", gocode.SharedName)
	w.lane = w.Compute("and.b32", w.thread, number(warpThreads-1))
	// The shuffle tells the assembler that all lanes agree, so it uses uniform registers.
	w.warp = w.Compute("shfl.sync.idx.b32", w.Compute("shr.u32", w.thread, "5"), "0", "31", "-1")
	if w.pairs != tilecode.NoAxis {
		w.rank = w.Copy("%cluster_ctarank")
	}
	if w.producers > 0 {
		w.When(w.Flag("setp.eq.u32", w.thread, "0"), func() {
			for _, s := range w.maps {
				w.Line("prefetch.tensormap [%s]", w.tensorMapOf(s))
			}
			w.initBarriers()
		})
		if w.pairs == tilecode.NoAxis {
			w.Line("bar.sync 0")
		}
		w.meetPair(".relaxed")
	}
	w.early = w.Flag("mov.pred", "1")
}

// awaitAhead comes before each access to global memory, and before the end. So the work up to the first overlaps the kernel ahead.
func (w *writer) awaitAhead() {
	if w.startsEarly() {
		w.Line("@%s griddepcontrol.wait", w.early)
		w.Line("mov.pred %s, 0", w.early)
	}
}

// meetPair keeps a block from touching the other's barriers before they are set up, or after it has ended.
func (w *writer) meetPair(order string) {
	if w.pairs != tilecode.NoAxis {
		w.Line("barrier.cluster.arrive%s", order)
		w.Line("barrier.cluster.wait")
	}
}

// meetConsumers is a barrier without the producers.
func (w *writer) meetConsumers() { w.Line("bar.sync 1, %d", w.consumers*warpThreads) }

// producerRegisters is what a producer keeps of the 168 that each of three warpgroups starts with.
func (w *writer) producerRegisters() int {
	if w.copiesByThreads() {
		return 72
	}
	return 40
}

func (p *plan) copiesByThreads() bool {
	return slices.ContainsFunc(p.rings(), func(s *step) bool { return s.route != byEngine })
}

func (w *writer) producer() {
	if w.movesRegisters() {
		w.Line("setmaxnreg.dec.sync.aligned.u32 %d", w.producerRegisters())
	}
	run := func() {
		w.role(true, func(s *step) {
			if s.Op == tilecode.Load && s.route != direct {
				w.produce(s)
			}
		})
	}
	if w.copiesByThreads() {
		run()
	} else {
		w.When(w.isFirstProducer(), run)
	}
	if slices.ContainsFunc(w.steps, func(s *step) bool { return s.route == byAsyncCopy }) {
		w.Line("cp.async.wait_all")
	}
	w.end()
}

func (w *writer) end() {
	w.awaitAhead()
	w.meetPair("")
	w.Line("ret")
}

func (w *writer) isFirstProducer() string { return w.Flag("setp.eq.u32", w.warp, number(w.consumers)) }

func (w *writer) consumer() {
	if w.movesRegisters() {
		w.Line("setmaxnreg.inc.sync.aligned.u32 %d", (3*168-w.producerRegisters())/2)
	}
	if w.hasOutlets() {
		w.outlet = w.Compute("mul.lo.u32", w.warp, number(2*outletBytes))
	}
	w.shareAccumulators()
	w.role(false, w.consume)
	w.finishRunning()
	if w.storesBy(byEngine) {
		w.Line("cp.async.bulk.wait_group.read 0")
	}
	w.end()
}

func (w *writer) consume(s *step) {
	if d := w.overlapping; d != nil && s != d {
		switch reads := slices.ContainsFunc(s.Args, func(arg string) bool { return d.accumulator[arg] }); {
		case reads && s.Op == tilecode.Move:
			return // to the same registers
		case reads || d.accumulator[s.Result]:
			w.finishRunning()
		}
	}
	switch s.Op {
	case tilecode.Move:
		w.move(s)
	case tilecode.Load:
		w.load(s)
	case tilecode.Store:
		w.store(s)
	case tilecode.Dot:
		w.dot(s)
	case tilecode.Cast:
		w.castTile(s)
	case tilecode.Map:
		if w.mapTiles(s); w.variables[s.Result] != nil { // it belongs to an accumulator
			w.assign(s.Result, w.tiles[s.Result], "")
			delete(w.tiles, s.Result)
		}
	case tilecode.Reduce:
		w.reduce(s)
	}
}

// role writes the scalar code, with a role's part of each tile instruction. A failed check ends both roles at the same place.
func (w *writer) role(produces bool, do func(*step)) {
	w.startRings(produces)
	next, end := w.NewLabel(), w.NewLabel()
	w.eachTurn(func(block [3]string) {
		labels := w.newLabels()
		scalars := strings.NewReplacer("$L", labels, "%ctaid.x", block[0], "%ctaid.y", block[1], "%ctaid.z", block[2],
			"%tid.x", "0", "%tid.y", "0", "%tid.z", "0", "\texit;", "\tbra "+end+";")
		w.Text("\t{\n")
		for _, s := range w.steps {
			switch {
			case s.Op == tilecode.Return:
				w.Text(strings.Replace(s.Text, "ret;", "bra "+next+";", 1))
			case s.Op < tilecode.Move:
				if strings.Contains(s.Text, "ld.global") {
					w.awaitAhead()
				}
				w.Text(w.afterMaps(scalars.Replace(s.Text)))
			default:
				do(s)
			}
		}
		if choice, report, faults := strings.Cut(w.afterMaps(scalars.Replace(w.Reports)), "\tatom."); faults {
			w.Text(choice)
			w.awaitAhead()
			w.Text("\tatom." + report)
		}
		w.Text("\t}\n")
		w.Label(next)
	})
	w.Label(end)
}

// newLabels returns what replaces the start of each label in a copy of scalar code.
func (w *writer) newLabels() string {
	w.copies++
	return "$Lcopy" + number(w.copies) + "_"
}

// The scalar code reads its parameter at constant offsets, and takes its address to index an array there.
var (
	parameterUse     = regexp.MustCompile(`\[` + ptx.Parameter + `\+\d+\]`)
	parameterAddress = regexp.MustCompile(`mov\.u64 (%\w+), ` + ptx.Parameter + `;`)
)

// afterMaps moves the scalar code's parameter behind the tensor maps.
func (w *writer) afterMaps(code string) string {
	if !strings.Contains(code, ptx.Parameter) {
		return code
	}
	code = parameterAddress.ReplaceAllString(code, "$0\n\tadd.s64 $1, $1, "+number(w.offsets.scalars)+";")
	return parameterUse.ReplaceAllStringFunc(code, func(use string) string {
		offset, _ := strconv.Atoi(use[len(ptx.Parameter)+2 : len(use)-1]) // they are digits
		return parameterAt(w.offsets.scalars + offset)
	})
}
