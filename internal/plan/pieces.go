package plan

import (
	"math/bits"
	"slices"

	"github.com/layouttensor/layouttensor/kernels"
)

// Pieces cuts a nest into parts that a kernel's 32-bit indices and fixed number of
// axes can describe.
func (n *Nest) Pieces() []Nest { return n.appendPieces(make([]Nest, 0, 1), kernels.MaxAxes) }

func (n *Nest) appendPieces(pieces []Nest, maxAxes int) []Nest {
	axis, needed := n.axisToCut(maxAxes)
	if !needed {
		return append(pieces, *n)
	}
	first, second := n.halves(axis)
	return second.appendPieces(first.appendPieces(pieces, maxAxes), maxAxes)
}

func (n *Nest) halves(axis int) (first, second Nest) {
	size := n.Axes[axis].Size
	half := size / 2
	if half > GPULineBytes {
		half -= half % GPULineBytes // so that the second piece is aligned like the first
	}
	return n.narrowed(axis, 0, half), n.narrowed(axis, half, size-half)
}

func (n *Nest) axisToCut(maxAxes int) (axis int, needed bool) {
	axis, needed = len(n.Axes)-1, n.Size() > kernels.MaxReach || len(n.Axes) > maxAxes
	if n.surelyInReach() {
		return axis, needed
	}
	var reaches [MaxOperands]int
	longest, longestAxis := 0, 0
	for i := range n.Axes {
		a := &n.Axes[i]
		for operand := range a.Strides {
			reach := (a.Size - 1) * abs(a.Strides[operand])
			if reaches[operand] += reach; reach > longest {
				longestAxis, longest = i, reach
			}
		}
	}
	if slices.Max(reaches[:]) >= kernels.MaxReach {
		return longestAxis, true
	}
	return axis, needed
}

// surelyInReach is a quick test that nearly every small nest passes.
func (n *Nest) surelyInReach() bool {
	sizes, strides := 0, 0
	for i := range n.Axes {
		sizes += n.Axes[i].Size
		for _, stride := range &n.Axes[i].Strides {
			strides |= stride
		}
	}
	return strides >= 0 && bits.Len(uint(sizes))+bits.Len(uint(strides)) < bits.Len(kernels.MaxReach)
}

func (n Nest) narrowed(axis, start, size int) Nest {
	n.Axes = slices.Clone(n.Axes)
	n.Axes[axis].Size = size
	for operand, stride := range n.Axes[axis].Strides {
		n.Origins[operand] += start * stride
	}
	n.merge()
	return n
}
