package driver

import (
	"math/bits"
	"sync"
	"unsafe"
)

// TensorMap has the arguments of cuTensorMapEncodeTiled, for elements that are only moved. Strides leaves out the first axis.
type TensorMap struct {
	Address                          uint64
	ElementBytes, Rank, SwizzleBytes int
	Sizes, Strides                   [5]uint64
	Box                              [5]uint32
	// Where Steps is not zero, these are for cuTensorMapEncodeIm2col, and Box has its channels and pixels.
	Lower, Upper [2]int32
	Steps        [2]uint32
}

// An encoding has what the call points to. The map is encoded at a multiple of 64 bytes in room.
type encoding struct {
	room [128 + 64]byte
	TensorMap
	steps [5]uint32
	args  [15]uintptr
}

var encodings = sync.Pool{New: func() any { return new(encoding) }}

// promoteWholeLines makes a miss in the L2 cache fetch 256 bytes.
const promoteWholeLines = 3

func (c *context) EncodeTensorMap(encoded []byte, m TensorMap) error {
	e := encodings.Get().(*encoding)
	defer encodings.Put(e)
	aligned := e.room[-uintptr(unsafe.Pointer(&e.room))%64:][:128]
	// The types of 1, 2, 4 and 8 bytes have the codes 0, 1, 2 and 4, and the swizzles of 32, 64 and 128 bytes 1, 2 and 3.
	e.TensorMap, e.steps = m, [...]uint32{1, max(m.Steps[0], 1), max(m.Steps[1], 1), 1, 1}
	function, args := cuTensorMapEncodeTiled, append(e.args[:0], uintptr(unsafe.Pointer(&aligned[0])), uintptr(m.ElementBytes/2), uintptr(m.Rank),
		uintptr(m.Address), uintptr(unsafe.Pointer(&e.Sizes)), uintptr(unsafe.Pointer(&e.Strides)))
	if m.Steps[0] == 0 {
		args = append(args, uintptr(unsafe.Pointer(&e.Box)))
	} else {
		function, args = cuTensorMapEncodeIm2col, append(args, uintptr(unsafe.Pointer(&e.Lower)), uintptr(unsafe.Pointer(&e.Upper)), uintptr(m.Box[0]), uintptr(m.Box[1]))
	}
	err := c.call(function, append(args, uintptr(unsafe.Pointer(&e.steps)), 0, uintptr(bits.Len(uint(m.SwizzleBytes/32))), promoteWholeLines, 0)...)
	copy(encoded, aligned)
	return err
}
