package tensorio

import (
	"fmt"
	"math"

	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/layout"
	"github.com/layouttensor/layouttensor/tensor"
)

// Info describes a stored array.
type Info struct {
	// Type is the element type as NumPy names it: "bool", "int8" to "int64",
	// "uint8" to "uint64", or "float16" to "float64".
	Type string
	// Shape is the size of each axis. It is empty for a 0-d array.
	Shape []int
	// ColMajor says that the first coordinate varies fastest: Fortran order.
	ColMajor bool
}

// An array is what a header says of the elements after it, in any format.
type array struct {
	kind     dtype.Kind
	shape    []int
	colMajor bool
	// swapped says that the byte order is not this machine's.
	swapped bool
}

// checkShape must pass before layout or bytes is called on an array from a file.
func (a array) checkShape() error {
	if len(a.shape) > layout.MaxLeaves {
		return badShape("%d axes, and the limit is %d", len(a.shape), layout.MaxLeaves)
	}
	l, err := core.RowMajor(a.shape)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrFormat, err)
	}
	if l.Size() > math.MaxInt/a.kind.Size() {
		return badShape("%v overflows the address space", a)
	}
	return nil
}

func badShape(format string, args ...any) error {
	return fmt.Errorf("%w: %w: %s", ErrFormat, tensor.ErrShape, fmt.Sprintf(format, args...))
}

func (a array) checkKind(want dtype.Kind) error {
	if a.kind == want {
		return nil
	}
	return fmt.Errorf("%w: the array holds %v, not %v: load it as %s, then convert with ops.Cast[%s]",
		ErrType, a.kind, want, goType(a.kind), goType(want))
}

// goType returns what a user writes between the brackets for a kind.
func goType(kind dtype.Kind) string {
	if kind == dtype.Float16 || kind == dtype.BFloat16 {
		return "tensor." + kind.Ident()
	}
	return kind.String()
}

func (a array) layout() layout.Layout {
	if a.colMajor {
		return layout.ColMajor(a.shape...)
	}
	return layout.RowMajor(a.shape...)
}

func (a array) bytes() int { return a.layout().Size() * a.kind.Size() }

func (a array) info() Info { return Info{Type: a.kind.String(), Shape: a.shape, ColMajor: a.colMajor} }

func (a array) String() string { return core.FormatShape(a.shape) + " of " + a.kind.String() }

func (a array) truncated(have int64) error {
	return fmt.Errorf("%w: the header claims %v, which takes %d bytes, and only %d follow", ErrTruncated, a, a.bytes(), have)
}
