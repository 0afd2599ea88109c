package fuse

import (
	"cmp"
	"slices"

	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

// maxStale is the most views in which a twin may lag.
const maxStale = 8

// A twin is second memory for a value that a loop overwrites from itself. Each such Assign reads one
// of the two and writes the other, which is double buffering.
type twin struct {
	// current is the value or its twin, whichever has all the elements. The other lags in stale.
	current, other int
	stale          []View
}

// An ordering turns work into items, none of which overwrites what it has still to read.
type ordering struct {
	*planner
	items []*item
	twins map[int]*twin
	// ahead counts the elements that the remaining Assigns write to each value from itself.
	ahead map[int]float64
}

func (p *planner) order(all []work) []*item {
	o := ordering{planner: p, twins: map[int]*twin{}, ahead: map[int]float64{}}
	overlaps := make([]bool, len(all))
	for i, w := range all {
		if overlaps[i] = p.readsWhatItWrites(w); overlaps[i] {
			dst := p.steps[w.step].Operands[0]
			o.ahead[dst.Value] += float64(dst.size())
		}
	}
	for i, w := range all {
		switch s := &p.steps[w.step]; {
		case w.pieces == nil:
			o.call(w)
		case overlaps[i]:
			o.overwrite(s.Operands[0], w.pieces)
		default:
			for _, piece := range w.pieces {
				o.add(piece.group, func(a *array) { a.value = o.current(a.value) })
			}
			if s.Role == Assign {
				o.lag(s.Operands[0])
			}
		}
	}
	for value := range p.values {
		if p.values[value].needed {
			o.restore(value)
		}
	}
	return o.items
}

// readsWhatItWrites reports whether an Assign reads its destination other than element for element.
func (p *planner) readsWhatItWrites(w work) bool {
	s := &p.steps[w.step]
	if s.Role != Assign {
		return false
	}
	for _, piece := range w.pieces {
		for a := range piece.loads {
			if *a != piece.arrays[piece.stores[0].Array] && piece.view(a).overlaps(s.Operands[0]) {
				return true
			}
		}
	}
	return false
}

// current returns the value whose memory has a value's elements now.
func (o *ordering) current(value int) int {
	if t := o.twins[value]; t != nil {
		return t.current
	}
	return value
}

// add appends a piece, after redirect has changed the array that it stores to.
func (o *ordering) add(g *group, redirect func(*array)) {
	out := emptyOver(g.nest, len(g.arrays)+1, len(g.nodes))
	places := out.include(g, g.stores, func(a array) int {
		a.value = o.current(a.value)
		return out.load(a)
	})
	for i := range out.arrays {
		if a := &out.arrays[i]; a.size > 0 {
			a.value = o.current(a.value)
		}
	}
	to := g.arrays[g.stores[0].Array]
	redirect(&to)
	out.store(places[g.stores[0].Node], to)
	out.coalesce()
	o.items = append(o.items, itemOf(out))
}

func (o *ordering) copy(to, from View) {
	n := newNest(to.Axes, 0, to, from)
	g := emptyOver(n, 2, 1)
	g.store(g.load(n.arrays[1]), n.arrays[0])
	o.items = append(o.items, itemOf(g))
}

func (o *ordering) call(w work) {
	s := &o.steps[w.step]
	it := &item{step: w.step, onlyChecks: w.onlyChecks}
	for _, view := range s.Operands {
		if view.Use == Writes {
			o.restore(view.Value)
		}
	}
	for _, view := range s.Operands {
		view.Value = o.current(view.Value)
		it.touches = append(it.touches, view)
	}
	for _, view := range s.Results {
		if view.Use = Writes; !w.onlyChecks {
			it.touches = append(it.touches, view)
		}
	}
	o.items = append(o.items, it)
}

// overwrite writes to the twin if that pays, and else to spare memory that it then copies.
func (o *ordering) overwrite(dst View, pieces []piece) {
	t := o.twins[dst.Value]
	if t == nil {
		t = o.newTwin(dst)
	}
	o.ahead[dst.Value] -= float64(dst.size())
	if t == nil {
		spare := spareFor(dst)
		spare.Value = o.newValue(dst.Kind, dst.size())
		for _, piece := range pieces {
			piece.spare.value = spare.Value
			o.add(piece.group, func(a *array) { *a = piece.spare })
		}
		o.copy(dst, spare)
		return
	}
	t.stale = slices.DeleteFunc(t.stale, dst.same)
	o.catchUp(t)
	for _, piece := range pieces {
		o.add(piece.group, func(a *array) { a.value = t.other })
	}
	t.current, t.other, t.stale = t.other, t.current, append(t.stale, dst)
}

// newTwin returns nil unless the copies that a twin spares are more than those to fill and to end it.
func (o *ordering) newTwin(dst View) *twin {
	if o.ahead[dst.Value] <= 3*float64(dst.size()) {
		return nil
	}
	v := &o.values[dst.Value]
	first, last := dst.reach(0)
	cover := func(view View) {
		low, high := view.reach(0)
		first, last = min(first, low), max(last, high)
	}
	for _, u := range v.uses {
		cover(u.view)
	}
	for _, w := range v.writes {
		cover(w.view)
	}
	if o.ahead[dst.Value] <= float64(last)+2*float64(dst.size()) {
		return nil
	}
	all := View{Value: dst.Value, Kind: dst.Kind, Origin: first, Axes: []Axis{{last + 1 - first, 1}}}
	o.twins[dst.Value] = &twin{current: dst.Value, other: o.newValue(dst.Kind, last+1), stale: []View{all}}
	return o.twins[dst.Value]
}

// lag notes a write in place.
func (o *ordering) lag(dst View) {
	t := o.twins[dst.Value]
	if t == nil || slices.ContainsFunc(t.stale, dst.same) {
		return
	}
	t.stale = append(t.stale, dst)
	if len(t.stale) > maxStale {
		o.catchUp(t)
	}
}

func (o *ordering) catchUp(t *twin) {
	for _, view := range t.stale {
		to, from := view, view
		to.Value, from.Value = t.other, t.current
		o.copy(to, from)
	}
	t.stale = nil
}

// restore puts a value's elements in its own memory, and drops its twin.
func (o *ordering) restore(value int) {
	if t := o.twins[value]; t != nil && t.current != value {
		o.catchUp(t)
	}
	delete(o.twins, value)
}

// spareFor returns a view without gaps, with the shape of dst and the order of its memory.
func spareFor(dst View) View {
	spare := View{Value: Mask, Kind: dst.Kind, Axes: slices.Clone(dst.Axes)}
	order := make([]int, len(dst.Axes))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(ints.Abs(dst.Axes[a].Stride), ints.Abs(dst.Axes[b].Stride)) })
	stride := 1
	for _, axis := range order {
		spare.Axes[axis].Stride = stride
		stride *= dst.Axes[axis].Size
	}
	return spare
}
