package main

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

func (c *x86) cast(v vector, to dtype.Kind) vector {
	switch {
	case v.kind == dtype.Float16:
		return c.into(to, "VCVTPH2PS", v)
	case to == dtype.Float16:
		return c.into(to, "VCVTPS2PH", v, v.immediate(0))
	case v.kind.IsFloat() && to.IsFloat():
		return c.converted(v, to)
	case v.kind.IsFloat():
		return c.saturated(v, to)
	case to.IsFloat():
		return c.toFloat(v, to)
	}
	return c.resized(v, to)
}

var conversionNames = map[dtype.Kind]string{
	dtype.Float32: "PS", dtype.Float64: "PD", dtype.Int32: "DQ", dtype.Uint32: "UDQ", dtype.Int64: "QQ", dtype.Uint64: "UQQ",
}

// converted is one instruction, between kinds of 4 or 8 bytes. A float that fits no integer gives the lowest
// of a signed kind, and the highest of an unsigned one.
func (c *x86) converted(v vector, to dtype.Kind) vector {
	mnemonic := "VCVT"
	if to.IsInteger() {
		mnemonic += "T"
	}
	mnemonic += conversionNames[v.kind] + "2" + conversionNames[to]
	if to.Size() < v.kind.Size() {
		mnemonic += map[int]string{16: "X", 32: "Y"}[v.bytes()]
	}
	return c.into(to, mnemonic, v)
}

// resized extends or wraps integers.
func (c *x86) resized(v vector, to dtype.Kind) vector {
	switch {
	case v.kind.Size() == to.Size():
		return v.as(to)
	case v.kind.Size() > to.Size():
		return c.packed(v, to, 0)
	case v.kind.IsSigned():
		return c.into(to, "VPMOVSX"+laneSuffix[v.kind.Size()]+"?", v)
	}
	return c.into(to, "VPMOVZX"+laneSuffix[v.kind.Size()]+"?", v)
}

// packed gathers the part of each lane that starts at the given byte.
func (c *x86) packed(v vector, to dtype.Kind, start int) vector {
	switch {
	case isOpmask(v):
		return v.as(to)
	case c.wide && start > 0:
		return c.packed(v.shiftRight(8*start), to, 0)
	case c.wide:
		return c.into(to, "VPMOV"+laneSuffix[v.kind.Size()]+"?", v.loaded())
	}
	// VPSHUFB stays within blocks. Each puts its parts where they belong in the result, and zeros elsewhere.
	const zero = 0x80
	sources := bytes.Repeat([]byte{zero}, 2*blockBytes)
	for i := range min(v.step.lanes*to.Size(), blockBytes) {
		source := i/to.Size()*v.kind.Size() + start + i%to.Size()
		sources[source/blockBytes%2*blockBytes+i] = byte(source % blockBytes)
	}
	words := make([]uint64, len(sources)/8)
	for i := range words {
		words[i] = binary.LittleEndian.Uint64(sources[8*i:])
	}
	parts := c.op("VPSHUFB", v, v.step.table(v.kind, words...))
	if v.bytes() <= blockBytes || v.step.refused {
		return parts.as(to)
	}
	low := v.step.each(to, func(way int) location { return narrowed(parts.locations[way], blockBytes) })
	return c.into(to, "VEXTRACTI128", parts, v.immediate(1)).or(low)
}

func (c *x86) toFloat(v vector, to dtype.Kind) vector {
	switch {
	case v.kind.Size() < 4:
		return c.converted(c.resized(v, dtype.Int32), to)
	case v.kind == dtype.Int32 || c.wide:
		return c.converted(v, to)
	// AVX2 has no instruction for the rest. Under the exponent of 2^52 or 2^84, each half of an integer is an exact float64.
	case v.kind == dtype.Uint32:
		x := c.resized(v, dtype.Uint64).as(dtype.Float64)
		return x.or(x.number(0x1p52)).sub(x.number(0x1p52)).convert(to)
	case to == dtype.Float32:
		return v.forNarrowing().convert(to)
	}
	x, offset := v.loaded().as(dtype.Float64), 0.0
	if v.kind.IsSigned() {
		offset = 0x1p63
	}
	high := x.shiftRight(32).xor(x.number(0x1p84 + offset)).sub(x.number(0x1p84 + offset + 0x1p52))
	return high.add(c.op("VPBLENDD", x, x.number(0x1p52), x.immediate(0b10101010)))
}

// saturated truncates floats to integers. NaN gives 0.
func (c *x86) saturated(v vector, to dtype.Kind) vector {
	switch {
	case to.Size() < 4 || to == dtype.Int32:
	case !c.wide:
		return v.refuse()
	case !to.IsSigned():
		return c.converted(v.apply(opGreaterNumber, v.number(0)), to)
	}
	v = v.loaded()
	v = v.and(v.equal(v))
	lowest, count := 0.0, math.Ldexp(1, 8*to.Size())
	if to.IsSigned() {
		lowest = -count / 2
	}
	if to.Size() >= v.kind.Size() {
		// The highest integer is no float, but it is the complement of what overflow gives.
		return c.converted(v, to).xor(v.number(-lowest).lessEqual(v).as(to))
	}
	return c.resized(c.converted(v.atLeast(lowest).atMost(lowest+count-1), dtype.Int32), to)
}
