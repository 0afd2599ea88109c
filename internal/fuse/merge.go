package fuse

import (
	"math/bits"
	"slices"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

// window is how many items a group looks back for one to merge with.
const window = 16

// An item is a group, or without one the call of a step.
type item struct {
	*group
	step       int
	onlyChecks bool
	// touches has what it reads and writes. A call has its operands, and then its results.
	touches []View
	// casts and waits are those of its Task. hasEpilogue marks a call that is offered the next item.
	casts              []Cast
	waits, hasEpilogue bool
}

func itemOf(g *group) *item {
	it := &item{group: g}
	for a := range g.loads {
		it.touches = append(it.touches, g.view(a))
	}
	for _, s := range g.stores {
		view := g.view(&g.arrays[s.Array])
		view.Use = Writes
		it.touches = append(it.touches, view)
	}
	return it
}

// conflicts reports whether two items must keep their order.
func (it *item) conflicts(other *item) bool {
	return it.anyPair(other, func(a, b *View) bool { return (a.Use == Writes || b.Use == Writes) && a.overlaps(*b) })
}

// anyPair tests the views that two items have of the same values.
func (it *item) anyPair(other *item, test func(a, b *View) bool) bool {
	for i := range it.touches {
		for j := range other.touches {
			if a, b := &it.touches[i], &other.touches[j]; a.Value == b.Value && test(a, b) {
				return true
			}
		}
	}
	return false
}

// countReads adds to the readers of what an item reads. A call may read what it writes.
func (p *planner) countReads(it *item, change int) {
	for _, view := range it.touches {
		if view.Value >= 0 && (view.Use == Reads || it.group == nil) {
			p.values[view.Value].readers += change
		}
	}
}

// merge joins groups that share a value, wherever one can move to the other.
func (p *planner) merge(items []*item) (merged []*item) {
	for _, it := range items {
		p.countReads(it, 1)
	}
	for _, it := range items {
		merged = append(merged, it)
		for at := len(merged) - 1; it.group != nil && at > 0; {
			merged, at = p.mergeBack(merged, at)
		}
	}
	return merged
}

// mergeBack merges a group with an earlier one, and returns the place of the result, or else 0.
func (p *planner) mergeBack(items []*item, at int) ([]*item, int) {
	later := items[at]
	for i := at - 1; i >= max(at-window, 0); i-- {
		earlier, between := items[i], items[i+1:at]
		if earlier.group == nil || !earlier.anyPair(later, func(_, _ *View) bool { return true }) {
			continue
		}
		if p.castsStored(earlier) && p.castsStored(later) {
			continue // a product may take either, as with the layers of one stack of weights
		}
		rises := !slices.ContainsFunc(between, later.conflicts)
		if !rises && slices.ContainsFunc(between, earlier.conflicts) {
			continue
		}
		switch both := p.merged(earlier, later); {
		case both == nil:
		case rises:
			items[i] = both
			return slices.Delete(items, at, at+1), i
		default:
			items[at] = both
			return slices.Delete(items, i, i+1), at - 1
		}
	}
	return items, 0
}

// merged returns one group that does the work of two, or nil.
func (p *planner) merged(earlier, later *item) *item {
	first, second, ok := align(earlier.group, later.group)
	if !ok {
		return nil
	}
	g := follow(first, second)
	if g == nil {
		return nil
	}
	p.countReads(earlier, -1)
	p.countReads(later, -1)
	g = p.withoutDeadStores(g)
	if g == nil || !g.isValid() {
		p.countReads(earlier, 1)
		p.countReads(later, 1)
		return nil
	}
	both := itemOf(g)
	p.countReads(both, 1)
	return both
}

// follow returns the group that runs second after first at each step of their loops. Where second
// loads what first stores, it takes the node instead. It returns nil if it would need another step's.
func follow(first, second *group) *group {
	g := emptyOver(first.nest, len(first.arrays)+len(second.arrays), len(first.nodes)+len(second.nodes))
	g.arrays, g.nodes, g.stores = append(g.arrays, first.arrays...), append(g.nodes, first.nodes...), slices.Clone(first.stores)
	clashes := false
	storeTo := func(a array) int {
		for i, s := range g.stores {
			stored := &g.arrays[s.Array]
			if *stored == a {
				return i
			}
			clashes = clashes || stored.value == a.value && g.view(stored).overlaps(g.view(&a))
		}
		return -1
	}
	// Indices must be in memory, so no node can stand for them.
	for _, a := range second.arrays {
		if a.size > 0 {
			storeTo(a)
		}
	}
	places := g.include(second, second.stores, func(a array) int {
		if i := storeTo(a); i >= 0 {
			return g.stores[i].Node
		}
		return g.load(a)
	})
	for _, s := range second.stores {
		if i := storeTo(second.arrays[s.Array]); i >= 0 {
			g.stores[i].Node = places[s.Node]
		} else {
			g.store(places[s.Node], second.arrays[s.Array])
		}
	}
	if clashes {
		return nil
	}
	return g
}

// withoutDeadStores keeps what other items read or the function needs. It returns nil if that is nothing.
func (p *planner) withoutDeadStores(g *group) *group {
	live := slices.DeleteFunc(g.stores, func(s backend.Store) bool {
		v := &p.values[g.arrays[s.Array].value]
		return !v.needed && v.readers == 0
	})
	if len(live) == 0 {
		return nil
	}
	out := emptyOver(g.nest, len(g.arrays), len(g.nodes))
	places := out.include(g, live, out.load)
	for _, s := range live {
		out.store(places[s.Node], g.arrays[s.Array])
	}
	out.coalesce()
	if out.folds() == 0 && out.reduced != 0 {
		return nil
	}
	return out
}

// staysOnChip reports whether it pays to give each line to one block of threads, or to one core.
func staysOnChip(line, lines int) bool {
	return line <= 1<<16 || lines >= 512 && line <= backend.MaxLine
}

// isValid reports whether a merged group keeps the rules of a backend.Group, and suits its kernels.
func (g *group) isValid() bool {
	// Under so many steps, the order of memory matters less than a launch.
	const minCrossing = 1 << 12
	line, lines := g.steps()
	if len(g.nodes) > backend.MaxGroupNodes || len(g.arrays) > backend.MaxGroupArrays || g.count(op.Constant) > backend.MaxGroupConstants ||
		g.folds() > backend.MaxGroupFolds || !g.hasOneLine() || !g.storesInPlace() {
		return false
	}
	if g.ordered() && slices.ContainsFunc(g.nodes, func(n backend.Node) bool { return n.Role == backend.CumSum }) {
		return false
	}
	finished, _, _ := g.finish()
	switch fastest := g.fastest(g.lead()); {
	case finished.Revisits():
		return g.runsAlong(bits.TrailingZeros32(g.reduced)) && staysOnChip(line, lines)
	case fastest < 0 || line*lines < minCrossing || g.runsAlong(fastest):
		return true
	}
	return finished.Simple() != nil
}

// storesInPlace reports whether each stored element is loaded by its own step alone.
func (g *group) storesInPlace() bool {
	for _, s := range g.stores {
		stored := &g.arrays[s.Array]
		uniform := g.reduced != 0 && stored.strides[bits.TrailingZeros32(g.reduced)] == 0
		for a := range g.loads {
			if a.value == stored.value && (a != stored || uniform) && g.view(a).overlaps(g.view(stored)) {
				return false
			}
		}
	}
	return true
}
