package lower

import (
	"slices"
	"strings"

	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/cuda/ptx"
	"github.com/layouttensor/layouttensor/internal/gokernel/fragment"
	"github.com/layouttensor/layouttensor/internal/gokernel/tilecode"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

// mapAxes returns the tensor's axes in the order of its map.
func (s *step) mapAxes(axes []int) []int {
	along := 1 - ints.OneIf(s.turned)
	axes = append(axes, s.Place.Axes[along], s.Place.Axes[1-along])
	for axis := len(s.Place.At) - 1; axis >= 0; axis-- {
		if axis != axes[0] && axis != axes[1] && s.dropped>>axis&1 == 0 {
			axes = append(axes, axis)
		}
	}
	return axes
}

// boxLines returns how many lines of a panel one copy moves.
func (s *step) boxLines() int {
	if s.Op == tilecode.Store {
		return fragment.SlabRows
	}
	return s.staged().Lines >> ints.OneIf(s.multicast)
}

// emptyMap returns a map that still lacks its sizes and strides.
func (s *step) emptyMap(t *Tensor, rank int) launch.TensorMap {
	staged := s.staged()
	m := launch.TensorMap{Address: t.Address, ElementBytes: t.Kind.Size(), Rank: rank, Box: [...]int{staged.Span(), s.boxLines(), 1, 1, 1}}
	if staged.SpanBytes() > fragment.ChunkBytes {
		m.SwizzleBytes = staged.SpanBytes()
	}
	return m
}

func (s *step) tensorMap(t *Tensor) launch.TensorMap {
	axes := s.mapAxes(make([]int, 0, tilecode.MaxRank))
	m := s.emptyMap(t, len(axes))
	for i, axis := range axes {
		m.Sizes[i], m.Strides[i] = t.Sizes[axis], t.Strides[axis]*m.ElementBytes
	}
	if m.Sizes[1] == 1 {
		m.Strides[1] = ints.RoundUp(m.Sizes[0]*m.ElementBytes, fragment.ChunkBytes)
	}
	return m
}

func (w *writer) tensorMapOf(s *step) string {
	return w.Long("add.s64", w.Long("cvta.param.u64", w.Long("mov.b64", ptx.Parameter)), number(s.tensorMapAt))
}

// corner returns the coordinates of a tile in its map.
func (w *writer) corner(s *step) (coordinates []string) {
	w.awaitAhead()
	staged := s.staged()
	for i, axis := range s.mapAxes(nil) {
		coordinates = append(coordinates, w.boxStart(s, axis, [...]int{staged.Length, staged.Lines, 1, 1}[i]))
	}
	return coordinates
}

// boxStart returns one of those. A tile that is far outside the tensor comes nearer.
func (w *writer) boxStart(s *step, axis, side int) string {
	index := w.Compute("cvt.u32.u64", w.Long("min.u64", s.Place.At[axis], number(maxBoxedSize/side+1)))
	return w.Compute("mul.lo.u32", index, number(side))
}

// box returns the operand that names the box so many positions and lines after a corner.
func (w *writer) box(s *step, corner []string, positions, lines string) string {
	moved := append([]string{w.Compute("add.u32", corner[0], positions), w.Compute("add.u32", corner[1], lines)}, corner[2:]...)
	return "[" + w.tensorMapOf(s) + ", {" + strings.Join(moved, ", ") + "}]"
}

// elected returns a predicate that holds in one lane, the same each time.
func (w *writer) elected() string {
	flag := w.NewFlag()
	w.Line("elect.sync _|%s, -1", flag)
	return flag
}

func (w *writer) loadByEngine(s *step, c *ringCursor) {
	staged, stage, lines, modifier, last := s.staged(), c.stage, "0", "", ""
	if s.multicast {
		lines, modifier, last = w.Compute("mul.lo.u32", w.rank, number(s.boxLines())), ".multicast::cluster", ", 3"
		stage = w.Compute("mad.lo.u32", lines, number(staged.SpanBytes()), stage)
	}
	var corner []string
	mode := ""
	if s.Place.Pixels == nil {
		corner = w.corner(s)
	} else {
		corner = w.windowCorner(s, lines)
		lines, mode, last = "0", ".im2col", ", {%across, %down}"+last
	}
	w.When(w.elected(), func() {
		if s.inRegisters() || slices.ContainsFunc(s.users, func(u *step) bool { return !w.takesWarpgroups(u) }) {
			w.publish() // or the copy could overtake the threads' reads of the stage
		}
		w.Line("mbarrier.arrive.expect_tx.shared.b64 _, [%s], %d", c.barrier, staged.Bytes())
		if mode != "" {
			// Given the halves of one word, some assemblers, such as CUDA 12.2's, take the lower for both.
			w.Text("\t{\n\t.reg .b16 %across, %down;\n")
			w.Line("cvt.u16.u32 %%across, %s", w.tap(s, 1))
			w.Line("cvt.u16.u32 %%down, %s", w.tap(s, 0))
			defer w.Text("\t}\n")
		}
		for position := 0; position < staged.Length; position += staged.Span() {
			w.Line("cp.async.bulk.tensor.%dd.shared::cluster.global%s.mbarrier::complete_tx::bytes%s %s, %s, [%s]%s", len(corner), mode, modifier,
				at(stage, position*staged.Lines*staged.ElementBytes), w.box(s, corner, number(position), lines), c.barrier, last)
		}
	})
}

func (w *writer) storeByEngine(s *step) {
	corner, fence := w.corner(s), w.publish
	if w.inPlace {
		fence = func() { w.Line("fence.proxy.async") } // for the epilogue's loads too
	}
	w.throughOutlets(s, fence, func(outlet *stagedTile, panel point) {
		lines := w.Compute("mad.lo.u32", w.warp, number(fragment.SlabRows), number(panel.row))
		w.When(w.elected(), func() {
			w.Line("cp.async.bulk.tensor.%dd.global.shared::cta.bulk_group %s, [%s]", len(corner), w.box(s, corner, number(panel.column), lines), outlet.address)
			w.Line("cp.async.bulk.commit_group")
		})
	})
}
