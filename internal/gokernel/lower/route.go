package lower

import (
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/gokernel/tilecode"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// A route is how a tile moves between its tensor and the block.
type route uint8

const (
	// direct is to or from the consumers' registers. All others are through shared memory.
	direct route = iota
	byEngine
	byAsyncCopy
	// These two pass through the registers of whoever fills the stage, or empties the outlet.
	byVectors
	byElements
)

// An access has the choices for a load or a store.
type access struct {
	form
	route route
	// ordered says that the block may touch the same elements in another access.
	ordered bool
	// turned says that the staged tile's lines are its columns.
	turned bool
	// multicast says that each block of a pair loads half of the tile for both.
	multicast bool
	// tensorMapAt is the place of the map in the parameter.
	tensorMapAt int
	ring
}

// maxMaps keeps the parameter within the size that every card takes.
const maxMaps = 12

func (p *plan) chooseRoute(s *step, once bool) {
	others := p.stepsWhere(func(o *step) bool { return o != s && o.Place.At != nil && o.Place.Tensor == s.Place.Tensor })
	s.ordered = !once && p.writes(s.Place.Tensor) && (s.InLoop || len(others) > 0)
	if s.ordered || s.ofEpilogue || min(s.Type.Rows, s.Type.Columns) == 1 {
		return
	}
	engine := p.gpu.Capability == launch.Hopper && s.boxed && len(p.stepsWhere(func(o *step) bool { return o.route == byEngine })) < maxMaps
	if s.Op == tilecode.Store {
		// The engine writes whole chunks, also past the end of a row.
		if engine && s.whole && !s.transposed {
			s.route = byEngine
		} else if s.Place.Pixels != nil && !s.transposed {
			s.route = byVectors
		}
		return
	}
	if !s.isFactor() && (!s.InLoop || p.gpu.Capability < launch.Ampere) {
		return
	}
	s.turned = s.transposed
	// Tensor cores read bytes only along the terms. A tile that is needed both ways goes through registers.
	if left, right := s.sides(); s.Type.Kind == dtype.Int8 && p.gpu.Capability >= launch.Ampere && (left || right) {
		if s.turned = right; left && right {
			return
		}
	}
	switch straight := s.turned == s.transposed; {
	case straight && engine:
		s.route = byEngine
	case straight && s.aligned && p.gpu.Capability >= launch.Ampere && p.gpu.Capability != launch.Hopper:
		s.route = byAsyncCopy
	case straight && s.whole:
		s.route = byVectors
	default:
		s.route = byElements
	}
}

// sides reports whether the result is a left factor, and whether it is a right one.
func (s *step) sides() (left, right bool) {
	for _, u := range s.users {
		if u.Op == tilecode.Dot {
			left, right = left || u.Args[0] == s.Result, right || u.Args[1] == s.Result
		}
	}
	return left, right
}

// forgetUnused lets more launches share a module.
func (a *access) forgetUnused() {
	a.aligned, a.boxed, a.whole = false, false, a.whole && a.route == byAsyncCopy
	a.paired = a.paired && a.route == direct && !a.transposed
	if a.route != byVectors {
		a.pixelRun = 0
	}
	if a.route != byEngine {
		a.dropped = 0
	}
}
