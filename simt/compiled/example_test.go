package compiled_test

import (
	"embed"
	"fmt"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/simt"
	"github.com/layouttensor/layouttensor/simt/compiled"
	"github.com/layouttensor/layouttensor/tensor"
)

func scale(t *simt.Thread, a simt.Tensor1[float32], factor float32) {
	if i := t.Global().X; i < a.Dim(0) {
		a.Set(i, a.At(i)*factor)
	}
}

// This is the launcher that ltgen would write for scale, without the source and the PTX
// that a GPU needs.
func Example() {
	code := compiled.New(1, "scale", embed.FS{}, "", "", "")
	launchScale := func(launch simt.Launch, a *tensor.Tensor[float32], factor float32) error {
		return compiled.Run(code, launch, func(t *simt.Thread) {
			scale(t, compiled.Tensor1[float32](t, 0), factor)
		}, compiled.Tensor(a, 1), compiled.Value(factor))
	}

	a := tensor.Arange[float32](device.CPU(), 4)
	fmt.Println(launchScale(simt.Cover(a), a, 10))
	fmt.Println(a.ToSlice())
	// Output:
	// <nil>
	// [0 10 20 30] <nil>
}
