// Package samples has functions whose PTX the tests look into.
package samples

import (
	"math"

	"github.com/layouttensor/layouttensor/simt"
	"github.com/layouttensor/layouttensor/tensor"
)

type (
	vector = simt.Tensor1[float32]
	matrix = simt.Tensor2[float32]
)

func horner(x float32) (y float32) {
	for _, c := range [...]float32{1, 2, 3, 4} {
		y = y*x + c
	}
	return y
}

func longLoop(x uint32) uint32 {
	for i := range uint32(1000) {
		for range 1000 {
			for range 1000 {
				x = x*x + i
			}
		}
	}
	return x
}

func lookup(x uint8) int16 {
	table := [4]int16{3, 1, 4, 1}
	return table[x&3] + table[x%4] + table[x>>6]<<(x/32)
}

func risky(x int) int {
	table := [4]int{3, 1, 4, 1}
	return table[x] / x << x
}

func root(x float32) float32 { return float32(math.Sqrt(math.Abs(float64(x)))) }

func halves(x tensor.BFloat16) tensor.Float16 {
	return tensor.Const[tensor.Float16](math.Sin(tensor.ToFloat64(x)))
}

func guarded(t *simt.Thread, out, a matrix) {
	if row, col := t.Global().Y, t.Global().X; row < out.Dim(0) && col < out.Dim(1) {
		out.Set(row, col, out.At(row, col)+a.At(row, col))
	}
}

func pingPong(t *simt.Thread, unread, a, b, read vector, steps int) {
	for i := range steps {
		if read.At(i) > 0 && unread.Dim(0) > 0 {
			a, b = b, a
		}
	}
	a.Set(0, read.At(0))
}

func sharedRow(t *simt.Thread, out vector) {
	tile := simt.SharedPadded[float32](t, 32, 32, 1)
	tile.Set(t.Warp(), t.Lane(), 1)
	t.Barrier()
	var sum float32
	for k := range tile.Dim(1) {
		sum += tile.At(t.Lane(), k)
	}
	out.Atomic(0).Max(sum)
}

func sharedInLoop(t *simt.Thread, out vector) {
	for range 2 {
		simt.Shared1[float32](t, 4).Set(0, 1) // refused: made in a loop
	}
}

func sharedOfAnySize(t *simt.Thread, out vector) {
	simt.Shared1[float32](t, out.Dim(0)).Set(0, 1) // refused: must be a constant
}

func tooMuchShared(t *simt.Thread, out vector) {
	simt.Shared2[float64](t, 64, 96).Set(0, 0, 1)
	simt.Shared3[bool](t, 1<<40, 1<<40, 1<<40).Set(0, 0, 0, true) // refused: more than the 49152 bytes
}

func oddSwizzle(t *simt.Thread, out vector) {
	simt.SharedSwizzled[float32](t, 8, 24).Set(0, 0, 1) // refused: power of two
}

func eitherSpace(t *simt.Thread, out vector) {
	if tile := simt.Shared1[float32](t, 4); t.Lane() == 0 {
		out = tile
	}
	out.Set(0, 1) // refused: a parameter or shared
}

func noSuchAxis(t *simt.Thread, out vector) {
	out.Set(out.Dim(1), 1) // refused: has no axis 1
}

func smallAtomic(t *simt.Thread, out simt.Tensor1[uint8]) {
	out.Atomic(0).Add(1) // refused: four or eight bytes
}

func eitherVariable(x int) int {
	a, b := 1, 2
	p := &a
	if x > 0 {
		p = &b
	}
	return *p // refused: one of several variables
}

func hugeArray(x int) int {
	var a [1 << 30]int // refused: more than 256 scalars
	return a[x]
}
