// Package kernels holds the CUDA kernels: their C++ sources, their compiled
// images, and the descriptors that a launch passes to them.
//
// A kernel is a traversal, which moves bits between memory and registers, around a
// body, which gives them meaning. The body switches on the op and the element kind,
// the same way in every thread, so there is one kernel for each element size
// instead of one for each op and type.
package kernels

//go:generate go run ../cmd/kernelgen

import (
	"embed"
	"fmt"

	"github.com/layouttensor/layouttensor/internal/dtype"
)

//go:embed images
var images embed.FS

// Family is a source file, compiled to an image that is loaded on first use.
type Family uint8

// The families.
const (
	Copy Family = iota
	Cast
	Unary
	Binary
	Sum
	Generate
	FamilyCount
)

func (f Family) String() string {
	return [FamilyCount]string{"copy", "cast", "unary", "binary", "sum", "generate"}[f]
}

// Image returns the family's fatbin.
func (f Family) Image() ([]byte, error) { return images.ReadFile("images/" + f.String() + ".fatbin") }

// Traversal is how a kernel's threads map to memory.
type Traversal uint8

// The traversals.
const (
	// Rows gives each thread vectors along the result's fastest axis.
	Rows Traversal = iota
	// Short runs vectors across the ends of rows that are too short to fill them.
	Short
	// Tiles turns inputs that run along another axis in shared memory.
	Tiles
	// Along reduces the input's fastest axis, with a group of threads for each result.
	Along
	// Small is Along for an axis so short that each thread takes several results.
	Small
	// Across keeps the input's fastest axis, with a vector of results for each thread.
	Across
	// Flat strides a grid over one array.
	Flat
	TraversalCount
)

func (t Traversal) String() string {
	return [TraversalCount]string{"rows", "short", "tiles", "along", "small", "across", "flat"}[t]
}

// Kernel identifies an entry point.
type Kernel struct {
	Family    Family
	Traversal Traversal
	// In and Out are the element kinds. Most kernels serve all kinds of one size.
	In, Out dtype.Kind
}

// String returns the entry point's symbol.
func (k Kernel) String() string {
	name := k.Family.String() + "_" + k.Traversal.String()
	switch {
	case k.Family == Generate:
		return name
	case k.Family == Cast:
		return fmt.Sprintf("%s_%d_%d", name, k.In.Size(), k.Out.Size())
	case k.Family == Sum && k.In.IsFloat():
		return name + "_" + k.In.String()
	}
	return fmt.Sprintf("%s_%d", name, k.In.Size())
}
