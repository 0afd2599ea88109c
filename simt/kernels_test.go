package simt_test

import (
	"github.com/layouttensor/layouttensor/simt"
	"github.com/layouttensor/layouttensor/tensor"
)

// identify writes what each thread knows of its place.
//
//layouttensor:kernel
func identify(t *simt.Thread, out simt.Tensor4[int]) {
	at := t.Global()
	row := out.Select(0, at.Z).Select(0, at.Y).Select(0, at.X)
	for i, d := range [...]simt.Dim3{t.Local(), t.Block(), t.BlockDim(), t.GridDim(), t.GlobalDim(), {X: t.Lane(), Y: t.Warp()}} {
		row.Set(3*i, d.X)
		row.Set(3*i+1, d.Y)
		row.Set(3*i+2, d.Z)
	}
}

// placeInGrid writes the block's position and the grid's shape, for blocks of one thread.
//
//layouttensor:kernel
func placeInGrid(t *simt.Thread, out simt.Tensor3[int]) {
	at, grid := t.Global(), t.GridDim()
	out.Set(at.Z, at.Y, at.X, (t.Block().Z*grid.Y+t.Block().Y)*grid.X+t.Block().X+grid.Z*t.GlobalDim().Y)
}

//layouttensor:kernel
func copy1(t *simt.Thread, out, a simt.Tensor1[int32]) {
	for i := t.Global().X; i < a.Dim(0); i += t.GlobalDim().X {
		out.Set(i, a.At(i))
	}
}

//layouttensor:kernel
func copy2(t *simt.Thread, out, a simt.Tensor2[int32]) {
	if at := t.Global(); at.Y < a.Dim(0) && at.X < a.Dim(-1) {
		out.Set(at.Y, at.X, a.At(at.Y, at.X))
	}
}

//layouttensor:kernel
func copy3(t *simt.Thread, out, a simt.Tensor3[int32]) {
	if at := t.Global(); at.Z < a.Dim(0) && at.Y < a.Dim(1) && at.X < a.Dim(2) {
		out.Set(at.Z, at.Y, at.X, a.At(at.Z, at.Y, at.X))
	}
}

//layouttensor:kernel
func copy4(t *simt.Thread, out, a simt.Tensor4[int32]) {
	at := t.Global()
	if i, j := at.Z/a.Dim(1), at.Z%a.Dim(1); i < a.Dim(-4) && at.Y < a.Dim(2) && at.X < a.Dim(3) {
		out.Set(i, j, at.Y, at.X, a.At(i, j, at.Y, at.X))
	}
}

// addByShares gives a block a tile, and a thread a share of it. It adds, so that an
// element that two threads get shows.
//
//layouttensor:kernel
func addByShares(t *simt.Thread, out, a simt.Tensor2[int32], shape [2]int) {
	block := [2]int{t.Block().Y, t.Block().X}
	threads, thread := [2]int{t.BlockDim().Y, t.BlockDim().X}, [2]int{t.Local().Y, t.Local().X}
	to := out.Tile(shape, block).Distribute(threads, thread)
	from := a.Tile(shape, block).Distribute(threads, thread).T()
	for i := range to.Dim(0) {
		for j := range from.Dim(0) {
			to.Atomic(i, j).Add(from.Select(1, i).At(j))
		}
	}
}

// pickLine copies a line of a through a view of each rank, and its length after it.
//
//layouttensor:kernel
func pickLine(_ *simt.Thread, out simt.Tensor1[int32], a simt.Tensor4[int32]) {
	cube := a.Tile([4]int{2, 9, 3, 99}, [4]int{1, 0, 1, 0}).Distribute([4]int{1, 2, 1, 2}, [4]int{0, 1, 0, 1}).Select(-3, 1)
	plane := cube.Distribute([3]int{2, 1, 1}, [3]int{1, 0, 0}).Tile([3]int{1, 1, 99}, [3]int{0, 1, 0}).Select(1, 0)
	line := plane.Select(0, 0).Tile(7, 1).Distribute(2, 1)
	for i := range line.Dim(0) {
		out.Set(i, line.At(i))
	}
	out.Set(line.Dim(0), int32(line.Dim(-1)))
}

// rotate gives each lane the element of the next, by way of shared memory and a shuffle.
func rotate[T tensor.Element](t *simt.Thread, a simt.Tensor1[T]) {
	staged, i := simt.Shared1[T](t, simt.WarpSize), t.Lane()
	staged.Set(simt.WarpSize-1-i, a.At(i))
	t.Barrier()
	a.Set(i, simt.Shuffle(t, staged.At(i), simt.WarpSize-2-i))
}

//layouttensor:kernel
func rotateEachSize(t *simt.Thread, a simt.Tensor1[bool], b simt.Tensor1[int8], c simt.Tensor1[tensor.Float16],
	d simt.Tensor1[uint16], e simt.Tensor1[float32], f simt.Tensor1[int64], g simt.Tensor1[float64],
) {
	rotate(t, a)
	rotate(t, b)
	rotate(t, c)
	rotate(t, d)
	rotate(t, e)
	rotate(t, f)
	rotate(t, g)
}

// shuffleEachWay offers each thread's number, in a block of any shape.
//
//layouttensor:kernel
func shuffleEachWay(t *simt.Thread, out simt.Tensor2[int], by int) {
	i := t.Warp()*simt.WarpSize + t.Lane()
	out.Set(i, 0, simt.Shuffle(t, i, by))
	out.Set(i, 1, simt.ShuffleUp(t, i, by))
	out.Set(i, 2, simt.ShuffleDown(t, i, by))
	out.Set(i, 3, simt.ShuffleXor(t, i, by))
}

// sumEights sums each eight elements in the lanes that have one. The others return.
//
//layouttensor:kernel
func sumEights(t *simt.Thread, a simt.Tensor1[int32]) {
	i := t.Global().X
	if i >= a.Dim(0) {
		return
	}
	sum := a.At(i)
	for mask := 4; mask > 0; mask /= 2 {
		sum += simt.ShuffleXor(t, sum, mask)
	}
	a.Set(i, sum)
}

// contend has every thread update row 0 of a with its v. Row 1 sums what they got back.
func contend[T int32 | uint32 | int64 | uint64 | float32 | float64](t *simt.Thread, a simt.Tensor2[T], v T) {
	a.Atomic(1, 0).Add(a.Atomic(0, 0).Add(1))
	a.Atomic(0, 1).Min(v)
	a.Atomic(0, 2).Max(v)
	a.Atomic(1, 3).Add(a.Atomic(0, 3).Swap(2))
	if a.Atomic(0, 4).CompareAndSwap(0, 7) {
		a.Atomic(1, 4).Add(1)
	}
	// The same in shared memory, with what is left summed over the blocks.
	s, i := simt.Shared1[T](t, 5), t.Local().X
	if i < s.Dim(0) {
		s.Set(i, 0)
	}
	t.Barrier()
	s.Atomic(0).Add(1)
	s.Atomic(1).Min(T(i) - 3)
	s.Atomic(2).Max(T(i))
	s.Atomic(3).Swap(2)
	s.Atomic(4).CompareAndSwap(0, 7)
	t.Barrier()
	if i < s.Dim(0) {
		a.Atomic(2, i).Add(s.At(i))
	}
}

//layouttensor:kernel
func contendEachType(t *simt.Thread, a simt.Tensor2[int32], b simt.Tensor2[uint32], c simt.Tensor2[int64],
	d simt.Tensor2[uint64], e simt.Tensor2[float32], f simt.Tensor2[float64],
) {
	v := t.Global().X - 100
	contend(t, a, int32(v))
	contend(t, b, uint32(v))
	contend(t, c, int64(v))
	contend(t, d, uint64(v))
	contend(t, e, float32(v))
	contend(t, f, float64(v))
}

// updatePair applies Min, Max and CompareAndSwap to copies of x with y, for a row (x, y, …).
func updatePair[T float32 | float64](row simt.Tensor1[T]) {
	x, y := row.At(0), row.At(1)
	for i := 2; i < 5; i++ {
		row.Set(i, x)
	}
	row.Set(0, row.Atomic(2).Min(y))
	row.Set(1, row.Atomic(3).Max(y))
	row.Atomic(4).CompareAndSwap(y, 5)
}

//layouttensor:kernel
func updatePairs(t *simt.Thread, a simt.Tensor2[float32], b simt.Tensor2[float64]) {
	updatePair(a.Select(0, t.Global().X))
	updatePair(b.Select(0, t.Global().X))
}

const side = 16

// transposeThrough moves a block's tile through a shared one.
func transposeThrough(t *simt.Thread, out, a, staged simt.Tensor2[int32]) {
	shape, y, x := [2]int{side, side}, t.Local().Y, t.Local().X
	from, to := a.Tile(shape, [2]int{t.Block().Y, t.Block().X}), out.Tile(shape, [2]int{t.Block().X, t.Block().Y})
	if y < from.Dim(0) && x < from.Dim(1) {
		staged.Set(y, x, from.At(y, x))
	}
	t.Barrier()
	if y < to.Dim(0) && x < to.Dim(1) {
		to.Set(y, x, staged.T().Select(0, y).At(x))
	}
}

//layouttensor:kernel
func transposeEachWay(t *simt.Thread, out simt.Tensor3[int32], a simt.Tensor2[int32]) {
	transposeThrough(t, out.Select(0, 0), a, simt.Shared2[int32](t, side, side))
	transposeThrough(t, out.Select(0, 1), a, simt.SharedPadded[int32](t, side, side, 1))
	transposeThrough(t, out.Select(0, 2), a, simt.SharedSwizzled[int32](t, side, side))
	transposeThrough(t, out.Select(0, 3), a, simt.SharedSwizzled[int32](t, 4*side, 2*side).Distribute([2]int{2, 1}, [2]int{1, 0}).Tile([2]int{side, side}, [2]int{1, 1}))
	transposeThrough(t, out.Select(0, 4), a, simt.Shared3[int32](t, side, 3, side).Select(1, 2))
}

type settings struct {
	on     bool
	scale  float64
	small  int8
	half   tensor.Float16
	shifts [3]int16
	corner simt.Dim3
}

//layouttensor:kernel
func unpack(_ *simt.Thread, first uint8, out simt.Tensor1[float64], s settings, in simt.Tensor1[float64], last float32) {
	if s.on {
		for i, v := range [...]float64{
			float64(first), s.scale, float64(s.small), float64(s.half.Float32()),
			float64(s.shifts[0]), float64(s.shifts[2]), float64(s.corner.Z), in.At(0), float64(last),
		} {
			out.Set(i, v)
		}
	}
}

// misbehave has one thread commit the fault that is chosen, if any.
//
//layouttensor:kernel
func misbehave(t *simt.Thread, a simt.Tensor2[int32], fault, zero int) {
	if t.Block() != (simt.Dim3{X: 2, Y: 1}) || t.Local() != (simt.Dim3{X: 3, Y: 2, Z: 1}) {
		return
	}
	switch fault {
	case 0:
		a.Set(0, 0, a.At(0, a.Dim(1))) // @at
	case 1:
		a.Set(zero-1, 0, 1) // @set
	case 2:
		a.Atomic(a.Dim(0), 0).Add(1) // @atomic
	case 3:
		a.Tile([2]int{2, 2}, [2]int{}).Set(0, 2+zero, 1) // @within
	case 4:
		a.Set(0, 0, int32(a.Tile([2]int{zero, 2}, [2]int{}).Dim(0))) // @tile
	case 5:
		a.Set(0, 0, int32(a.Distribute([2]int{2, 2}, [2]int{2 + zero, 0}).Dim(0))) // @distribute
	case 6:
		a.Set(0, 0, int32(a.Select(0, a.Dim(0)).Dim(0))) // @select
	case 7:
		simt.Shared1[int32](t, 4).Set(4+zero, 1) // @shared
	case 8:
		a.Set(0, 0, int32(fault/zero)) // @quotient
	default:
		a.Set(0, 0, 1)
	}
}
