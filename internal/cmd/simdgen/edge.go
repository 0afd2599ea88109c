package main

import "github.com/layouttensor/layouttensor/internal/ir/dtype"

// An edge moves only the first lanes of vectors, and touches no memory past them. A nil one moves all.
type edge struct {
	*stepper
	// count is from 1 to all of the lanes.
	count word
	// mask is the machine's, once it is needed.
	mask location
}

// A maskUnit has loads or stores under a mask. Without them, an edge moves its lanes in pieces.
type maskUnit interface {
	masksLoads(kind dtype.Kind) bool
	masksStores() bool
	// leadingMask chooses so many lanes of the step's widest kind.
	leadingMask(s *stepper, count word) location
	// loadMasked gives zeros in the other lanes.
	loadMasked(from vector, mask location) vector
	storeMasked(to place, from vector, mask location)
}

// A lowPartUnit can name the first lanes of a register as a vector of a narrower step.
type lowPartUnit interface {
	lowPart(v vector, s *stepper) vector
}

func (v vector) leading(s *stepper) vector { return v.step.machine.(lowPartUnit).lowPart(v, s) }

// edgeOf takes as many lanes as remain, which are at least one.
func (s *stepper) edgeOf(remaining word) *edge {
	e := &edge{stepper: s, count: s.copyWord(s.lanes)}
	s.copyIf(remaining, ifLess, e.count, e.count, remaining)
	if unit, ok := s.machine.(maskUnit); ok {
		e.mask = unit.leadingMask(s, e.count)
	}
	return e
}

// elements gives zeros past the edge.
func (e *edge) elements(s *stepper, kind dtype.Kind, first place) vector {
	if e == nil {
		return s.elements(kind, first)
	}
	if unit, ok := s.machine.(maskUnit); ok && unit.masksLoads(kind) {
		return unit.loadMasked(s.elements(kind, first), e.mask)
	}
	size := kind.Size()
	v, whole, done := s.zero(kind), s.newLabel("whole"), s.newLabel("loaded")
	s.jumpIf(e.count, ifEqual, s.lanes, whole)
	// Each block gets the pieces from the last to the first, and then the first block may be a whole one.
	blocks := func(kind dtype.Kind) *stepper {
		return &stepper{writer: s.writer, lanes: max(v.bytes(), blockBytes) / kind.Size(), ways: 1}
	}
	bytes := vector{blocks(dtype.Int8), dtype.Int8, v.locations}
	for piece := size; piece < min(v.bytes(), blockBytes); piece *= 2 {
		e.ifPiece(piece/size, func() {
			before := s.combined(opAnd, e.count, -2*piece/size)
			s.setAddress(before, indexed(s.address(first), before, size))
			fill := blocks(signedKinds[piece]).broadcast(signedKinds[piece], at(before))
			bytes.set(s.slide(bytes, vector{bytes.step, dtype.Int8, fill.locations}, piece))
		})
	}
	if v.bytes() > blockBytes {
		low, skip := s.table(kind, 1<<64-1, 1<<64-1, 0, 0), s.newLabel("loaded")
		e.ifPiece(blockBytes/size, func() {
			v.set(v.unless(low).or(s.loadBlocks(s, first, first).as(kind).and(low)))
			s.jump(skip)
		})
		v.set(v.and(low))
		s.label(skip)
	}
	s.jump(done)
	s.label(whole)
	v.set(s.elements(kind, first))
	s.label(done)
	return v
}

// ifPiece skips body unless the count has a bit.
func (e *edge) ifPiece(lanes int, body func()) {
	skip := e.newLabel("piece")
	e.jumpIf(e.combined(opAnd, e.count, lanes), ifEqual, 0, skip)
	body()
	e.label(skip)
}

// storeAll may overwrite the vectors, and the cursors that their places use.
func (e *edge) storeAll(vectors []vector, places []place, cursors []word) {
	if e == nil {
		for i, v := range vectors {
			v.storeAt(places[i])
		}
		return
	}
	if unit, ok := e.machine.(maskUnit); ok && unit.masksStores() {
		for i, v := range vectors {
			unit.storeMasked(places[i], v, e.mask)
		}
		return
	}
	for lanes := e.lanes; lanes > 0; lanes /= 2 {
		piece := &stepper{writer: e.writer, lanes: lanes, ways: 1}
		bytes := lanes * vectors[0].kind.Size()
		e.ifPiece(lanes, func() {
			for i, v := range vectors {
				if v.leading(piece).storeAt(places[i]); lanes > 1 && lanes < e.lanes {
					v.set(e.swap(v, bytes))
				}
			}
			e.advanceAll(cursors, bytes)
		})
	}
}
