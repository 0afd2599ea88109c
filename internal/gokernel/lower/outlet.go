package lower

import (
	"slices"

	"github.com/layouttensor/layouttensor/internal/gokernel/fragment"
	"github.com/layouttensor/layouttensor/internal/gokernel/tilecode"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

// storesBy reports whether a store takes a route.
func (p *plan) storesBy(r route) bool {
	return slices.ContainsFunc(p.steps, func(s *step) bool { return s.Op == tilecode.Store && s.route == r })
}

func (p *plan) hasOutlets() bool { return p.storesBy(byEngine) || p.storesBy(byVectors) }

// throughOutlets passes each warp's rows through its two outlets, a panel at a time. written follows a
// thread's writes to one, and send empties it. The panel starts so far from the warp's first row.
func (w *writer) throughOutlets(s *step, written func(), send func(outlet *stagedTile, corner point)) {
	t, held := w.tileOf(s.Args[0]), w.held(s.Type)
	panel := tilecode.Type{Kind: s.Type.Kind, Rows: fragment.SlabRows, Columns: s.staged().Span()}
	w.When(w.hasOwnRows(s.Type), func() {
		row, column := w.firstRow(panel), w.firstColumn(panel)
		for first := range t.strips(panel.Columns) {
			for slab := range held.Slabs() {
				top := slab * held.WarpsDown() * fragment.SlabRows
				var cells []value
				points := w.newTile(panel).points
				for _, p := range points {
					cells = append(cells, t.cellAt(point{top + p.row, first + p.column}))
				}
				if w.storesBy(byEngine) {
					// A panel that the threads send makes no group, so the engine may still have either outlet.
					w.Line("cp.async.bulk.wait_group.read %d", 1-ints.OneIf(w.storesBy(byVectors)))
				}
				w.Line("bar.warp.sync -1")
				outlet := newStagedTile(panel, false, w.Compute("add.u32", w.outlet, w.sharedAt(w.outletsAt)))
				place := w.placeIn(outlet, row, column)
				for i, p := range points {
					w.writeShared(place, p, 2, cells[i])
				}
				written()
				w.Line("bar.warp.sync -1")
				send(outlet, point{top, first})
				w.Line("xor.b32 %s, %[1]s, %d", w.outlet, outletBytes)
			}
		}
	})
}

// storeByVectors reads each panel back with the lanes along its rows. So a warp writes whole sectors, and
// a thread has few pixels to find.
func (w *writer) storeByVectors(s *step) {
	span, size := s.staged().Span(), s.Type.Kind.Size()
	run := min(int(s.pixelRun), span*fragment.SlabRows/warpThreads)
	across := min(span/run, warpThreads)
	row, position := w.divide(w.lane, number(across))
	column := w.Compute("mul.lo.u32", position, number(run))
	v := w.windowOn(s, w.Compute("mad.lo.u32", w.warp, number(fragment.SlabRows), row), column)
	w.throughOutlets(s, func() {}, func(outlet *stagedTile, corner point) {
		from := w.placeIn(outlet, row, column)
		for right := 0; right < span; right += across * run {
			var vectors []value
			for down := 0; down < fragment.SlabRows; down += warpThreads / across {
				vectors = append(vectors, w.read(w.addressIn(from, point{down, right}), run*size))
			}
			for i, vector := range vectors {
				w.storeAt(v, point{corner.row + i*warpThreads/across, corner.column + right}, vector, run*size)
			}
		}
	})
}
