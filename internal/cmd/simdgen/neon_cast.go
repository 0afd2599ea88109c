package main

import (
	"github.com/layouttensor/layouttensor/internal/cmd/simdgen/arm64"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

func (n *neon) cast(v vector, to dtype.Kind) vector {
	switch from := v.kind; {
	case from.IsFloat() && to.IsFloat() && from.Size() < to.Size():
		return n.widened("fcvtl", v, to)
	case from.IsFloat() && to.IsFloat():
		return n.narrowed("fcvtn", v, to)
	case from.IsFloat():
		return n.saturated(v, to)
	case !to.IsFloat():
		return n.resized(v, to)
	case from.Size() > to.Size():
		return n.cast(v.forNarrowing(), to)
	case from.IsSigned():
		return n.do("scvtf", n.resized(v, to.Unsigned())).as(to)
	}
	return n.do("ucvtf", n.resized(v, to.Unsigned())).as(to)
}

// withSize returns the integers of a size that have a sign if kind has.
func withSize(kind dtype.Kind, size int) dtype.Kind {
	if kind.IsSigned() {
		return signedKinds[size]
	}
	return signedKinds[size].Unsigned()
}

// resized extends or wraps integers.
func (n *neon) resized(v vector, to dtype.Kind) vector {
	switch size := v.kind.Size(); {
	case v.step.refused:
		return v.as(to)
	case size == to.Size():
		return v.as(to)
	case size > to.Size():
		return n.resized(n.unzipped("uzp1", v, signedKinds[size/2]), to)
	case v.kind.IsSigned():
		return n.resized(n.widened("sxtl", v, signedKinds[2*size]), to)
	default:
		return n.resized(n.widened("uxtl", v, withSize(v.kind, 2*size)), to)
	}
}

// saturated truncates floats to integers. Each instruction saturates, and the first gives 0 for NaN.
func (n *neon) saturated(v vector, to dtype.Kind) vector {
	if v.kind.Size() < to.Size() {
		v = n.cast(v, dtype.Float64)
	}
	convert, narrow := "fcvtzu", "uqxtn"
	if to.IsSigned() {
		convert, narrow = "fcvtzs", "sqxtn"
	}
	v = n.do(convert, v).as(withSize(to, v.kind.Size()))
	for v.kind != to {
		v = n.narrowed(narrow, v, withSize(to, v.kind.Size()/2))
	}
	return v
}

// widened, narrowed and unzipped double or halve the size of the lanes.

func (n *neon) widened(name string, v vector, to dtype.Kind) vector {
	return n.eachWay(v.step, to, func(way int) (result []arm64.Register) {
		narrow := n.blocks(v, way)[0]
		for i := range v.as(to).blockCount() {
			result = append(result, n.f.Widen(name, v.kind.Size(), i == 1, narrow))
		}
		return result
	})
}

func (n *neon) narrowed(name string, v vector, to dtype.Kind) vector {
	return n.eachWay(v.step, to, func(way int) []arm64.Register {
		return []arm64.Register{n.f.Narrow(name, v.kind.Size(), n.blocks(v, way)...)}
	})
}

func (n *neon) unzipped(name string, v vector, to dtype.Kind) vector {
	return n.eachWay(v.step, to, func(way int) []arm64.Register {
		wide := n.blocks(v, way)
		return []arm64.Register{n.f.Do(name, to.Size(), wide[0], wide[len(wide)-1])}
	})
}
