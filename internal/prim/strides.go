package prim

import "github.com/layouttensor/layouttensor/layout"

// LeafOf returns an axis's size, and its stride if it has only one.
func LeafOf(l layout.Layout, axis int) (size, stride int, ok bool) {
	if l.NumLeaves() > l.Rank() {
		if l, axis = layout.Coalesce(l.Mode(axis)), 0; l.NumLeaves() != 1 {
			return l.Size(), 0, l.NumLeaves() == 0
		}
	}
	size, stride = l.Leaf(axis)
	return size, stride, true
}

// HasStrides reports whether each axis has one stride.
func HasStrides(l layout.Layout) bool {
	for axis := range l.Rank() {
		if _, _, ok := LeafOf(l, axis); !ok {
			return false
		}
	}
	return true
}
