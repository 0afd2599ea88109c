package main

import (
	"math"
	"math/bits"
	"slices"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// numberKinds returns the kinds that a vector can compute with. Any other keeps its Go loops.
func numberKinds() (kinds []dtype.Kind) {
	for kind := range dtype.Count {
		if kind.IsInteger() || kind.IsFloat() && kind.Size() >= 2 {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// A stepper writes one step of a loop. It writes each instruction once for each of its ways,
// so that the processor always has independent work at hand.
type stepper struct {
	*writer
	lanes, ways int
}

// whole returns a stepper of one way, in which a kind fills a register.
func (w *writer) whole(kind dtype.Kind) *stepper {
	return &stepper{writer: w, lanes: w.set.bytes / kind.Size(), ways: 1}
}

// A vector has a location for each way. A kind narrower than the step's widest fills only the low part of a register.
type vector struct {
	step      *stepper
	kind      dtype.Kind
	locations []location
}

func (s *stepper) each(kind dtype.Kind, way func(int) location) vector {
	v := vector{s, kind, make([]location, s.ways)}
	for i := range v.locations {
		v.locations[i] = way(i)
	}
	return v
}

// elements returns those that lie from a place on, way after way. They are read anew at each use.
func (s *stepper) elements(kind dtype.Kind, first place) vector {
	return s.each(kind, func(way int) location { return first.plus(way * s.lanes * kind.Size()) })
}

func (s *stepper) load(kind dtype.Kind, first place) vector { return s.elements(kind, first).copy() }

// broadcast fills each lane from a word, or from one element at a place.
func (s *stepper) broadcast(kind dtype.Kind, from scalar) vector {
	one := s.spread(&stepper{writer: s.writer, lanes: s.lanes, ways: 1}, kind, from)
	return s.each(kind, func(int) location { return one.locations[0] })
}

// table returns a constant of the words, repeated as needed.
func (s *stepper) table(kind dtype.Kind, words ...uint64) vector {
	c := &constant{words}
	return s.each(kind, func(int) location { return c })
}

// zero returns registers of zeros.
func (s *stepper) zero(kind dtype.Kind) vector { return s.table(kind, 0).copy() }

// counting returns a constant that has each lane's number.
func (s *stepper) counting(kind dtype.Kind) vector {
	size, words := kind.Size(), make([]uint64, s.set.bytes/8)
	for i := range s.set.bytes / size {
		words[i*size/8] |= uint64(i) << (i * size % 8 * 8)
	}
	return s.table(kind, words...)
}

func (v vector) apply(o operation, others ...vector) vector {
	if v.step.refused {
		return v
	}
	if v.kind.IsFloat() && slices.Contains([]operation{opAdd, opSub, opMul, opPlusTimes, opTimesPlus}, o) {
		v.step.arithmetic += v.step.ways
	}
	return v.step.compute(o, append([]vector{v}, others...)...)
}

func (v vector) copy() vector { return v.apply(opCopy) }

// set overwrites v's registers, for a value that lasts through a loop or past a branch.
func (v vector) set(from vector) { v.step.assign(v, from) }

func (v vector) storeAt(first place) { v.step.store(v.step.elements(v.kind, first), v) }

func (v vector) inMemory() bool {
	switch v.locations[0].(type) {
	case place, *constant:
		return true
	}
	return false
}

// loaded returns v in registers. The ways of a constant share one.
func (v vector) loaded() vector {
	switch s := v.step; {
	case !v.inMemory() || s.refused:
		return v
	case v.locations[0] == v.locations[s.ways-1]:
		one := vector{&stepper{writer: s.writer, lanes: s.lanes, ways: 1}, v.kind, v.locations[:1]}.copy()
		return s.each(v.kind, func(int) location { return one.locations[0] })
	}
	return v.copy()
}

// owned returns v in registers that an instruction may overwrite.
func (v vector) owned() vector {
	if v.inMemory() {
		return v.copy()
	}
	return v
}

func (v vector) sizeLog() int { return bits.TrailingZeros(uint(v.kind.Size())) }
func (v vector) bytes() int   { return v.step.lanes * v.kind.Size() }

// as returns the same bits as another kind.
func (v vector) as(kind dtype.Kind) vector { return vector{v.step, kind, v.locations} }

// filling returns the bits of a whole register as a kind of another size.
func (v vector) filling(kind dtype.Kind) vector { return vector{v.step.whole(kind), kind, v.locations} }

func (v vector) unsigned() vector { return v.as(v.kind.Unsigned()) }
func (v vector) signed() vector   { return v.as(signedKinds[v.kind.Size()]) }

var signedKinds = map[int]dtype.Kind{1: dtype.Int8, 2: dtype.Int16, 4: dtype.Int32, 8: dtype.Int64}

func (v vector) refuse() vector {
	v.step.refused = true
	return v
}

// pattern returns a constant of v's kind with the given bits in each lane.
func (v vector) pattern(lane uint64) vector {
	ones := uint64(math.MaxUint64) >> (64 - 8*v.kind.Size())
	return v.step.table(v.kind, lane&ones*(math.MaxUint64/ones))
}

// number returns a constant of v's kind.
func (v vector) number(value float64) vector { return v.pattern(v.bitsOf(value)) }

func (v vector) bitsOf(value float64) uint64 {
	switch v.kind {
	case dtype.Float32:
		return uint64(math.Float32bits(float32(value)))
	case dtype.Float64:
		return math.Float64bits(value)
	}
	return uint64(int64(value))
}

func (v vector) topBit() uint64 { return 1 << (8*v.kind.Size() - 1) }
