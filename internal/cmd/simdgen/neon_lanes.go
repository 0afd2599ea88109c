package main

import (
	"github.com/layouttensor/layouttensor/internal/cmd/simdgen/arm64"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// vectorOf returns a vector of one way with copies of the blocks, which cost nothing unless one side changes.
func (n *neon) vectorOf(s *stepper, kind dtype.Kind, blocks ...arm64.Register) vector {
	return n.eachWay(s, kind, func(int) (copies []arm64.Register) {
		for _, r := range blocks {
			copies = append(copies, n.f.Copied(r))
		}
		return copies
	})
}

func (n *neon) spread(s *stepper, kind dtype.Kind, from scalar) vector {
	var block arm64.Register
	if at, ok := from.(place); ok {
		block = n.f.Spread(kind.Size(), n.address(at))
	} else {
		block = n.f.SpreadWord(kind.Size(), n.word(from))
	}
	return n.vectorOf(s, kind, block, block)
}

func (n *neon) storeFirst(to place, from vector) {
	n.f.Store(from.kind.Size(), n.blocks(from, 0)[0], n.address(to))
}

func (n *neon) swap(v vector, bytes int) vector {
	if bytes == blockBytes {
		blocks := n.blocks(v, 0)
		return n.vectorOf(v.step, v.kind, blocks[1], blocks[0])
	}
	return n.eachBlock(func(in ...arm64.Register) arm64.Register {
		if bytes == 4 {
			return n.f.Do("rev64", 4, in[0])
		}
		return n.f.Extract(in[0], in[0], bytes)
	}, v)
}

func (n *neon) slide(v, fill vector, bytes int) vector {
	return n.eachBlock(func(in ...arm64.Register) arm64.Register { return n.f.Extract(in[1], in[0], blockBytes-bytes) }, v, fill)
}

func (n *neon) spreadLast(v vector) vector {
	size := v.kind.Size()
	return n.eachBlock(func(in ...arm64.Register) arm64.Register { return n.f.SpreadLane(size, in[0], blockBytes/size-1) }, v)
}

func (n *neon) zip(a, b vector, unit int) (low, high vector) {
	half := func(name string) vector {
		return n.eachBlock(func(in ...arm64.Register) arm64.Register { return n.f.Do(name, unit, in...) }, a, b)
	}
	return half("zip1"), half("zip2")
}

func (n *neon) loadBlocks(s *stepper, from ...place) vector {
	low := n.f.Load(blockBytes, n.address(from[0]))
	high := low
	if from[1] != from[0] {
		high = n.f.Load(blockBytes, n.address(from[1]))
	}
	return n.vectorOf(s, signedKinds[s.set.bytes/s.lanes], low, high)
}

func (n *neon) storeBlocks(v vector, to ...place) {
	for i, block := range n.blocks(v, 0) {
		n.f.Store(blockBytes, block, n.address(to[i]))
	}
}

func (n *neon) pick(v, indices vector) vector {
	return n.eachBlock(func(in ...arm64.Register) arm64.Register { return n.f.Lookup(in[0], in[1]) }, v, indices)
}

func (n *neon) spill(v vector) vector {
	slot := at(n.f.Local(v.bytes()))
	v.storeAt(slot)
	return v.step.elements(v.kind, slot)
}

func (n *neon) mulLowHalves(a, b vector) vector {
	a, b = n.resized(a, dtype.Uint32), n.resized(b, dtype.Uint32)
	return n.eachWay(a.step, dtype.Uint64, func(way int) []arm64.Register {
		x, y := n.blocks(a, way)[0], n.blocks(b, way)[0]
		return []arm64.Register{n.f.Widen("umull", 4, false, x, y), n.f.Widen("umull", 4, true, x, y)}
	})
}

func (*neon) lowPart(v vector, s *stepper) vector { return vector{s, v.kind, v.locations} }
