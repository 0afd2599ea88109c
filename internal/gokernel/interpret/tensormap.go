package interpret

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/layouttensor/layouttensor/internal/cuda/launch"
)

// A tensorMap is the interpreter's encoding of a launch.TensorMap. The driver's is secret.
type tensorMap struct {
	Magic, Address                   uint64
	Sizes, Strides                   [launch.MaxMapRank]int64
	Box                              [launch.MaxMapRank]int16
	ElementBytes, Rank, SwizzleBytes int16
	Slides                           [2]struct{ Lower, Upper, Step int16 }
}

const mapMagic = 0x70616d726f736e74

// EncodeMap stands in for cuTensorMapEncodeTiled and cuTensorMapEncodeIm2col, and demands what they do.
func EncodeMap(to []byte, m launch.TensorMap) error {
	if problem := mapProblem(m); problem != "" {
		return fmt.Errorf("in the tensor map %+v, %s", m, problem)
	}
	encoded := tensorMap{Magic: mapMagic, Address: m.Address, ElementBytes: int16(m.ElementBytes), Rank: int16(m.Rank), SwizzleBytes: int16(m.SwizzleBytes)}
	for axis := range m.Rank {
		encoded.Sizes[axis], encoded.Strides[axis], encoded.Box[axis] = int64(m.Sizes[axis]), int64(m.Strides[axis]), int16(m.Box[axis])
	}
	for i, s := range m.Slides {
		to := &encoded.Slides[i]
		to.Lower, to.Upper, to.Step = int16(s.Lower), int16(s.Upper), int16(s.Step)
	}
	_, err := binary.Encode(to[:launch.TensorMapBytes], order, &encoded)
	return err
}

func mapProblem(m launch.TensorMap) string {
	switch line := m.Box[0] * m.ElementBytes; {
	case m.Rank < 1 || m.Rank > launch.MaxMapRank:
		return "the rank must be from 1 to 5"
	case !slices.Contains([]int{1, 2, 4, 8}, m.ElementBytes) || !slices.Contains([]int{0, 32, 64, 128}, m.SwizzleBytes):
		return "the element or the swizzle has no such size"
	case m.Address == 0 || m.Address%16 != 0 || line%16 != 0:
		return "the address and a line of the box must be multiples of 16 bytes"
	case m.SwizzleBytes != 0 && line != m.SwizzleBytes:
		// The driver allows a shorter line, but nothing says where it goes.
		return "a line of the box must be as long as the swizzle"
	case m.IsIm2col() && (m.Rank != 4 || !m.Slides[0].Fits(m.Sizes[1]) || !m.Slides[1].Fits(m.Sizes[2])):
		return "windows need four axes, corners of 8 bits with room between them, and steps from 1 to 8"
	}
	for axis := range m.Rank {
		switch stride := m.Strides[axis]; {
		case m.Sizes[axis] < 1 || m.Sizes[axis] > 1<<32:
			return "a size must be from 1 to 2^32"
		case m.Box[axis] < 1 || m.Box[axis] > 256:
			return "a side of the box must be from 1 to 256"
		case axis > 0 && (stride < 0 || stride >= 1<<40 || stride%16 != 0):
			return "a stride must be a multiple of 16 from 0 to under 2^40"
		}
	}
	return ""
}

// A box is a tensor map at some coordinates.
type box struct {
	tensorMap
	corner [launch.MaxMapRank]int64
	// taps has the distance from the corner of each window to its pixel.
	taps [2]int64
}

// boxAt reads an operand such as [map, {x, y}]. taps is nil except in the im2col mode.
func (t *thread) boxAt(slots, taps []int) (b box) {
	address := t.r[slots[0]]
	if address%launch.TensorMapAlign != 0 {
		fail("the tensor map at %#x is not aligned", address)
	}
	if _, err := binary.Decode(t.window(address, launch.TensorMapBytes, false), order, &b.tensorMap); err != nil || b.Magic != mapMagic {
		fail("there is no tensor map at %#x", address)
	}
	if int(b.Rank) != len(slots)-1 {
		fail("the tensor map has %d axes", b.Rank)
	}
	for axis, slot := range slots[1:] {
		b.corner[axis] = int64(int32(t.r[slot]))
	}
	if len(taps) != pick(b.isIm2col(), 2, 0) {
		fail("the tensor map is for another mode")
	}
	for i, slot := range taps {
		s, corner := b.Slides[i], b.corner[1+i]
		if b.taps[i] = int64(uint16(t.r[slot])); b.taps[i] > 255 || corner < int64(s.Lower) || corner >= b.Sizes[1+i]+int64(s.Upper) {
			fail("the window at %v is outside the bounding box, or its offset %d has over 8 bits", b.corner[:b.Rank], b.taps[i])
		}
	}
	if b.corner[0]*int64(b.ElementBytes)%16 != 0 {
		fail("the box starts at %v, which is no multiple of 16 bytes", b.corner[:b.Rank])
	}
	return b
}

func (b *box) isIm2col() bool { return b.Slides[0].Step != 0 }

// starts yields the coordinates of each line.
func (b *box) starts(yield func(line int, at [launch.MaxMapRank]int64) bool) {
	next := b.corner
	for line := range b.bytes() / int(b.Box[0]) / int(b.ElementBytes) {
		at := next
		at[1], at[2] = at[1]+b.taps[0], at[2]+b.taps[1]
		if !yield(line, at) {
			return
		}
		for axis := 1; axis < int(b.Rank); axis++ {
			first, end, step := b.corner[axis], b.corner[axis]+int64(b.Box[axis]), int64(1)
			if b.isIm2col() && axis == 3 {
				end = math.MaxInt64
			} else if b.isIm2col() {
				s := b.Slides[axis-1]
				first, end, step = int64(s.Lower), b.Sizes[axis]+int64(s.Upper), int64(s.Step)
			}
			if next[axis] += step; next[axis] < end {
				break
			}
			next[axis] = first
		}
	}
}

func (b *box) bytes() int {
	n := int(b.ElementBytes)
	for _, side := range b.Box[:b.Rank] {
		n *= int(side)
	}
	return n
}

// lines visits the part of each line that is inside the tensor, with its place in the packed box.
// It notes the use, unless that has no time.
func (b *box) lines(t *thread, u use, visit func(at int, global []byte)) {
	size := int64(b.ElementBytes)
	first, end := max(b.corner[0], 0), min(b.corner[0]+int64(b.Box[0]), b.Sizes[0])
	lineBytes := int(b.Box[0]) * int(size)
	for line, at := range b.starts {
		offset, inside := first*size, first < end
		for axis := 1; axis < int(b.Rank); axis++ {
			offset, inside = offset+at[axis]*b.Strides[axis], inside && at[axis] >= 0 && at[axis] < b.Sizes[axis]
		}
		if inside {
			global, contested := t.locate(b.Address+uint64(offset), int((end-first)*size), u.writes)
			if contested && u.time > 0 {
				t.touch(b.Address+uint64(offset), len(global), u)
			}
			visit(line*lineBytes+int((first-b.corner[0])*size), global)
		}
	}
}
