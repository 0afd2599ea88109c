package backend

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/internal/ir/scalar"
)

// Operand is the memory of a task's input or result.
type Operand struct {
	Kind   dtype.Kind
	Buffer *Buffer
}

// Loop computes n adjacent results from n adjacent elements of each input.
type Loop func(out, x, y unsafe.Pointer, n int)

// MapLoop is a Loop with up to three inputs.
type MapLoop func(out, x, y, z unsafe.Pointer, n int)

// Function is the user's function in a map or an op.Combine.
type Function struct {
	// Loop serves the CPU. A GPU finds its code by Address, which is that of the Go function.
	Loop    MapLoop
	Address uintptr
	// Safe says that the device's code for it cannot fail.
	Safe bool
}

// MayPanic reports whether running the function can fail.
func (f *Function) MayPanic() bool { return !f.Safe }

// Expression gives a value at each step of a nest. Input i is the nest's operand loop.In+i, and
// mask i its operand loop.Mask+i.
type Expression struct {
	Program scalar.Program
	// The program reads the first of these, with no gaps.
	In        [loop.MaxInputs]Operand
	Constants []dtype.Value
	Maps      []*Function
}

// Elementwise writes the values of an expression. An input may be the result itself,
// element for element, and overlaps it in no other way.
type Elementwise struct {
	// Name is what a trace calls the task.
	Name string
	Nest loop.Nest
	Expression
	Out Operand
}

// Filling returns the task that writes a value to the first elements of a buffer.
func Filling(name string, out Operand, elements int, value dtype.Value) *Elementwise {
	return &Elementwise{
		Name:       name,
		Nest:       loop.Nest{Axes: []loop.Axis{{Size: elements, Strides: [loop.MaxOperands]int{loop.Out: 1}}}},
		Expression: Expression{Program: scalar.Program{{Op: op.Constant, Kind: out.Kind}}, Constants: []dtype.Value{value}},
		Out:        out,
	}
}

// Reduction combines the values of an expression over the reduced axes of a fold.
type Reduction struct {
	Name string
	Op   op.Reduction
	Fold loop.Fold
	Expression
	Out Operand
	// Combine is the function of op.Combine, which follows the order of the reduced loops. Initial, if
	// it is set, comes before the first step.
	Combine *Function
	Initial *dtype.Value
}

// Loan is a tensor's memory, lent to a kernel that the library did not write. An empty
// tensor has no buffer.
type Loan struct {
	Operand
	View loop.View
	// Temporary marks the value of a lazy tensor, or a copy on another device.
	Temporary bool
}
