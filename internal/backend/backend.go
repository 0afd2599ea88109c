// Package backend is what the CPU and CUDA back ends have in common: the
// interface, the tasks that cross it, and the accounting of memory. Nothing here
// is generic: a back end sees buffers, element kinds and loop nests.
package backend

import (
	"fmt"
	"math"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/gocode"
	"github.com/layouttensor/layouttensor/internal/op"
	"github.com/layouttensor/layouttensor/internal/plan"
	"github.com/layouttensor/layouttensor/internal/scalar"
)

// Backend runs tasks on one device, in the order of the calls, from any
// goroutine. A buffer may be freed as soon as the call that used it returns.
// Tasks are never empty.
type Backend interface {
	// Alloc returns at least one byte of memory, with undefined contents.
	Alloc(bytes int) (*Buffer, error)
	Free(*Buffer)
	// Write and Read copy between host memory and a buffer, from a byte offset.
	// They are done with the host memory when they return.
	Write(dst *Buffer, offset int, src []byte) error
	Read(dst []byte, src *Buffer, offset int) error

	Elementwise(*Elementwise) error
	Reduce(*Reduction) error
	Generate(*Generation) error

	MatMul(*MatMul) error

	// Take and SortIndices wait, and return the row-major place of the first index
	// that is outside its axis, or NoBadIndex.
	Take(*Lookup) (bad int, err error)
	SortIndices(*Sorting) (bad int, err error)
	AddSorted(*Scattering) error

	CumSum(*Linewise) error
	Softmax(*Linewise) error

	// Sync waits for every task so far, and reports any that failed.
	Sync() error

	Memory() MemoryStats
	// SetMemoryLimit bounds the bytes in use and cached. It takes no more than the device has.
	SetMemoryLimit(bytes int) error
	// FreeUnused gives back the memory of the cache and of dropped buffers.
	FreeUnused() error
}

// Buffer is one allocation.
type Buffer struct {
	// Host is the memory of a CPU buffer.
	Host unsafe.Pointer
	Block
	claim   *claim
	exposed atomic.Bool
}

// Block is a range of a device's addresses.
type Block struct {
	Address uint64
	Bytes   int
}

// AllocArray allocates at least one element.
func AllocArray(b Backend, kind dtype.Kind, elements int) (*Buffer, error) {
	carry, bytes := bits.Mul(uint(elements), uint(kind.Size()))
	if carry != 0 || bytes > math.MaxInt {
		return nil, fmt.Errorf("%w: %d elements of %v overflow the address space", fault.ErrOutOfMemory, elements, kind)
	}
	return b.Alloc(int(bytes))
}

// HostBuffer returns a CPU buffer over memory that no back end accounts for.
func HostBuffer(memory []byte) *Buffer {
	b := &Buffer{Block: Block{Bytes: len(memory)}}
	b.SetHost(unsafe.Pointer(unsafe.SliceData(memory)))
	return b
}

// SetHost gives a CPU buffer its memory.
func (b *Buffer) SetHost(memory unsafe.Pointer) { b.Host, b.Address = memory, uint64(uintptr(memory)) }

// HostBytes returns the memory of a CPU buffer.
func (b *Buffer) HostBytes() []byte { return unsafe.Slice((*byte)(b.Host), b.Bytes) }

// Expose is HostBytes for a slice that may outlive the buffer, which is then never reused.
func (b *Buffer) Expose() []byte {
	b.exposed.Store(true)
	return b.HostBytes()
}

// Exposed reports whether Expose was called.
func (b *Buffer) Exposed() bool { return b.exposed.Load() }

// Operand is the memory of a task's input or result.
type Operand struct {
	Kind   dtype.Kind
	Buffer *Buffer
}

// Loop computes n adjacent results from n adjacent elements of each input.
type Loop func(out, x, y unsafe.Pointer, n int)

// Function is that of an op.Map.
type Function struct {
	// Loop serves the CPU, and Code a GPU.
	Loop Loop
	Code *gocode.Function
	// Address is that of the Go function's own code.
	Address uintptr
}

// MayPanic reports whether running the function can fail.
func (f *Function) MayPanic() bool { return f.Code == nil || f.Code.Checks() }

// Expression gives a value at each step of a nest. Input i is the nest's operand
// plan.In+i, and mask i its operand plan.Mask+i.
type Expression struct {
	Program   scalar.Program
	In        [plan.MaxInputs]Operand
	Constants []dtype.Value
	Maps      []*Function
}

// Elementwise writes the values of an expression. An input may be the result itself,
// element for element, and overlaps it in no other way.
type Elementwise struct {
	// Name is what a trace calls the task.
	Name string
	Nest plan.Nest
	Expression
	Out Operand
}

// Filling returns the task that writes a value to the first elements of a buffer.
func Filling(name string, out Operand, elements int, value dtype.Value) *Elementwise {
	return &Elementwise{
		Name:       name,
		Nest:       plan.Nest{Axes: []plan.Axis{{Size: elements, Strides: [plan.MaxOperands]int{plan.Out: 1}}}},
		Expression: Expression{Program: scalar.Program{{Op: op.Constant, Kind: out.Kind}}, Constants: []dtype.Value{value}},
		Out:        out,
	}
}

// Reduction combines the values of an expression over the reduced axes of a fold.
type Reduction struct {
	Name string
	Op   op.Reduction
	Fold plan.Fold
	Expression
	Out Operand
}

// Generation fills a buffer with the first Size elements of a sequence.
type Generation struct {
	Name     string
	Sequence op.Sequence
	Kind     dtype.Kind
	Out      *Buffer
	Size     int
	Seed     uint64
}

// MemoryStats counts a device's bytes.
type MemoryStats struct{ InUse, Cached, Peak, Limit int }

// OutOfMemory returns the error for a request, which with its rounding would have taken size bytes.
func OutOfMemory(device string, bytes, size int, stats MemoryStats) error {
	rounding := ""
	if size > bytes {
		rounding = fmt.Sprintf(" (%d when rounded up)", size)
	}
	return fmt.Errorf("%w: %s cannot allocate %d bytes%s with %d in use and a limit of %d",
		fault.ErrOutOfMemory, device, bytes, rounding, stats.InUse, stats.Limit)
}
