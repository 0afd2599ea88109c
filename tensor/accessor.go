package tensor

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/core"
)

// The compiler keeps a struct in registers only up to four fields and four words. In
// memory, an accessor would be loaded again after each write, at three times the cost.
// The methods must also inline, so each spells out its check and builds no message.

// Accessor1 reads and writes a CPU tensor with one axis. See [Tensor.Access2].
type Accessor1[T Element] struct {
	origin       *T
	size, stride int
}

// Accessor2 reads and writes a CPU tensor with two axes. See [Tensor.Access2].
type Accessor2[T Element] struct {
	origin        *T
	rows, columns int
	stride        struct{ i, j int32 }
}

// Accessor3 reads and writes a CPU tensor with three axes. See [Tensor.Access2].
type Accessor3[T Element] struct {
	origin *T
	size   struct{ i, j, k uint32 }
	stride struct{ i, j, k int32 }
}

// Access1 is [Tensor.Access2] for a tensor with one axis, of any size and stride.
func (t *Tensor[T]) Access1() (Accessor1[T], error) {
	origin, size, stride, err := t.untyped().Access("Access1", 1)
	return Accessor1[T]{(*T)(origin), size[0], stride[0]}, err
}

// Access2 returns an accessor for a CPU tensor with two axes, which in a loop is about as
// quick as indexing a slice. Pass it by value. It shares the tensor's memory and, like the
// slice from [Tensor.Data], stays valid after a Release.
//
// A tensor on a GPU, a lazy one, one of another rank and one whose modes nest are errors.
// So is an axis whose size or stride does not fit an int32.
func (t *Tensor[T]) Access2() (Accessor2[T], error) {
	origin, size, stride, err := t.untyped().Access("Access2", 2)
	a := Accessor2[T]{origin: (*T)(origin), rows: size[0], columns: size[1]}
	a.stride.i, a.stride.j = int32(stride[0]), int32(stride[1])
	return a, err
}

// Access3 is [Tensor.Access2] for a tensor with three axes.
func (t *Tensor[T]) Access3() (Accessor3[T], error) {
	origin, size, stride, err := t.untyped().Access("Access3", 3)
	a := Accessor3[T]{origin: (*T)(origin)}
	a.size.i, a.size.j, a.size.k = uint32(size[0]), uint32(size[1]), uint32(size[2])
	a.stride.i, a.stride.j, a.stride.k = int32(stride[0]), int32(stride[1]), int32(stride[2])
	return a, err
}

// Len returns the size of the axis. A loop up to it needs no checks.
func (a Accessor1[T]) Len() int { return a.size }

// At returns an element. It panics with [ErrIndex] outside the shape.
func (a Accessor1[T]) At(i int) (v T) {
	if uint(i) >= uint(a.size) {
		panic(core.OutsideError{Rank: 1, I: i})
	}
	return *(*T)(unsafe.Add(unsafe.Pointer(a.origin), i*a.stride*int(unsafe.Sizeof(v))))
}

// Set writes an element. It panics with [ErrIndex] outside the shape.
func (a Accessor1[T]) Set(v T, i int) {
	if uint(i) >= uint(a.size) {
		panic(core.OutsideError{Rank: 1, I: i})
	}
	*(*T)(unsafe.Add(unsafe.Pointer(a.origin), i*a.stride*int(unsafe.Sizeof(v)))) = v
}

// Dims returns the sizes of the axes. Loops up to them need no checks.
func (a Accessor2[T]) Dims() (rows, columns int) { return a.rows, a.columns }

// At returns an element. It panics with [ErrIndex] outside the shape.
func (a Accessor2[T]) At(i, j int) (v T) {
	if uint(i) >= uint(a.rows) || uint(j) >= uint(a.columns) {
		panic(core.OutsideError{Rank: 2, I: i, J: j})
	}
	return *(*T)(unsafe.Add(unsafe.Pointer(a.origin), (i*int(a.stride.i)+j*int(a.stride.j))*int(unsafe.Sizeof(v))))
}

// Set writes an element. It panics with [ErrIndex] outside the shape.
func (a Accessor2[T]) Set(v T, i, j int) {
	if uint(i) >= uint(a.rows) || uint(j) >= uint(a.columns) {
		panic(core.OutsideError{Rank: 2, I: i, J: j})
	}
	*(*T)(unsafe.Add(unsafe.Pointer(a.origin), (i*int(a.stride.i)+j*int(a.stride.j))*int(unsafe.Sizeof(v)))) = v
}

// Dims returns the sizes of the axes. Loops up to them need no checks.
func (a Accessor3[T]) Dims() (planes, rows, columns int) {
	return int(a.size.i), int(a.size.j), int(a.size.k)
}

// At returns an element. It panics with [ErrIndex] outside the shape.
func (a Accessor3[T]) At(i, j, k int) (v T) {
	if uint(i) >= uint(a.size.i) || uint(j) >= uint(a.size.j) || uint(k) >= uint(a.size.k) {
		panic(core.OutsideError{Rank: 3, I: i, J: j, K: k})
	}
	return *(*T)(unsafe.Add(unsafe.Pointer(a.origin), (i*int(a.stride.i)+j*int(a.stride.j)+k*int(a.stride.k))*int(unsafe.Sizeof(v))))
}

// Set writes an element. It panics with [ErrIndex] outside the shape.
func (a Accessor3[T]) Set(v T, i, j, k int) {
	if uint(i) >= uint(a.size.i) || uint(j) >= uint(a.size.j) || uint(k) >= uint(a.size.k) {
		panic(core.OutsideError{Rank: 3, I: i, J: j, K: k})
	}
	*(*T)(unsafe.Add(unsafe.Pointer(a.origin), (i*int(a.stride.i)+j*int(a.stride.j)+k*int(a.stride.k))*int(unsafe.Sizeof(v)))) = v
}
