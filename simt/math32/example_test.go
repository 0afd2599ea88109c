package math32_test

import (
	"fmt"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/simt/math32"
	"github.com/layouttensor/layouttensor/tensor"
)

// For a GPU, softplus would be a top-level function that go generate has compiled.
func Example() {
	softplus := func(x float32) float32 { return math32.Log1p(math32.Exp(x)) }
	a := tensor.FromSlice(device.CPU(), []float32{-1, 0, 1})
	fmt.Printf("%.4f\n", ops.Map(a, softplus))
	// Output: [0.3133 0.6931 1.3133]
}
