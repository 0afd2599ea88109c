package inner

import (
	"math"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

func (t *Table) setScans() {
	// Signed and unsigned sums wrap to the same bits.
	bySize := [...]simd.ScanPair{1: scansOf[int8, int8](), 2: scansOf[int16, int16](), 4: scansOf[int32, int32](), 8: scansOf[int64, int64]()}
	for kind := range dtype.Count {
		if kind.IsInteger() {
			t.Scans[kind] = bySize[kind.Size()]
		}
	}
	t.Scans[dtype.Float32] = scansOf[float32, float64]()
	t.Scans[dtype.Float64] = simd.ScanPair{Along: compensatedAlong, Across: compensatedAcross}
}

// usePairedScan leaves several rows, and the end of one, to the loop that the table has.
func (t *Table) usePairedScan(s *simd.Set) {
	narrower := t.Scans[dtype.Float32].Along
	t.Scans[dtype.Float32].Along = func(out, in, carries unsafe.Pointer, length, rows, pitch int, upcoming uintptr) {
		paired := 0
		if rows == 1 {
			paired = length &^ 7
			s.PairedScan(out, in, carries, paired, upcoming)
		}
		if paired < length {
			narrower(unsafe.Add(out, 4*paired), unsafe.Add(in, 4*paired), carries, length-paired, rows, pitch, upcoming+uintptr(4*paired))
		}
	}
}

func scansOf[E, S dtype.Number]() simd.ScanPair {
	return simd.ScanPair{Along: scanAlong[E, S], Across: scanAcross[E, S]}
}

func scanAlong[E, S dtype.Number](out, in, carries unsafe.Pointer, length, rows, pitch int, _ uintptr) {
	start, packed := *(*S)(carries), length*int(unsafe.Sizeof(E(0)))
	for row := range rows {
		sum, results := start, RowAt[E](out, row, packed, length)
		for i, x := range RowAt[E](in, row, pitch, length) {
			sum += S(x)
			results[i] = E(sum)
		}
		*(*S)(carries) = sum
	}
}

func scanAcross[E, S dtype.Number](out, in, carries unsafe.Pointer, length, rows, pitch int, _ uintptr) {
	sums, packed := unsafe.Slice((*S)(carries), length), length*int(unsafe.Sizeof(E(0)))
	for row := range rows {
		results := RowAt[E](out, row, packed, length)
		for i, x := range RowAt[E](in, row, pitch, length) {
			sums[i] += S(x)
			results[i] = E(sums[i])
		}
	}
}

func compensatedAlong(out, in, carries unsafe.Pointer, length, rows, pitch int, _ uintptr) {
	rounded, excess := (*float64)(carries), (*float64)(unsafe.Add(carries, simd.FoldPlane))
	start := compensated{*rounded, *excess}
	for row := range rows {
		sum, results := start, RowAt[float64](out, row, 8*length, length)
		for i, x := range RowAt[float64](in, row, pitch, length) {
			sum = sum.plus(x)
			results[i] = sum.value()
		}
		*rounded, *excess = sum.rounded, sum.excess
		sum.watch(carries)
	}
}

func compensatedAcross(out, in, carries unsafe.Pointer, length, rows, pitch int, _ uintptr) {
	rounded, excess := RowAt[float64](carries, 0, 0, length), RowAt[float64](carries, 1, simd.FoldPlane, length)
	for row := range rows {
		results := RowAt[float64](out, row, 8*length, length)
		for i, x := range RowAt[float64](in, row, pitch, length) {
			sum := compensated{rounded[i], excess[i]}.plus(x)
			results[i], rounded[i], excess[i] = sum.value(), sum.rounded, sum.excess
		}
	}
	for i := range rounded {
		compensated{rounded[i], excess[i]}.watch(carries)
	}
}

// compensated is a sum that keeps track of what rounding has added to it.
type compensated struct{ rounded, excess float64 }

func (c compensated) plus(x float64) compensated {
	sum := c.rounded + x
	if sum-sum == 0 { // an infinite sum would lose NaN
		c.excess -= roundingError(c.rounded, x, sum)
	}
	return compensated{sum, c.excess}
}

func (c compensated) value() float64 { return c.rounded - c.excess }

// watch sets the carries' NonFinite if the sum is not finite. A running sum never becomes finite
// again, so it is enough to watch the last.
func (c compensated) watch(of unsafe.Pointer) {
	if !IsFinite(c.value()) {
		(*Carries)(of).NonFinite()[0] = math.NaN()
	}
}

// roundingError returns a + b - sum exactly, where sum is a + b as computed.
func roundingError(a, b, sum float64) float64 {
	fromB := sum - a
	return (a - (sum - fromB)) + (b - fromB)
}

// Carries has the sum so far of each column, of SumKind. For float64 the second plane has the
// excess that rounding has put into the first.
type Carries [2][simd.FoldPlane / 8]uint64

// NegativeZero is where a sum of floats starts. Starting from +0 would lose the sign of a sum of
// -0.
var NegativeZero = math.Copysign(0, -1)

// Reset empties the sums of the first columns.
func (c *Carries) Reset(kind dtype.Kind, columns int) {
	if kind.IsInteger() {
		clear(BytesAt(unsafe.Pointer(c), columns*kind.Size()))
		return
	}
	for i := range columns {
		c[0][i], c[1][i] = math.Float64bits(NegativeZero), 0
	}
}

// NonFinite returns a flag at the end of the second plane, which no column reaches. The float64
// loops put a NaN there once a result is not finite.
func (c *Carries) NonFinite() *[4]float64 { return (*[4]float64)(unsafe.Pointer(&c[1][len(c[1])-4])) }

// Overflowed reports whether that flag is set.
func (c *Carries) Overflowed() bool { return *c.NonFinite() != [4]float64{} }
