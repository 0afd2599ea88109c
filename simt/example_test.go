package simt_test

//go:generate go run github.com/layouttensor/layouttensor/cmd/ltgen

import (
	"errors"
	"fmt"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/simt"
	"github.com/layouttensor/layouttensor/tensor"
)

//layouttensor:kernel
func add10(t *simt.Thread, out, a simt.Tensor2[float32]) {
	row, col := t.Global().Y, t.Global().X
	if row < a.Dim(0) && col < a.Dim(1) {
		out.Set(row, col, a.At(row, col)+10)
	}
}

// go generate writes launchAdd10, which runs add10 on the device of its tensors.
func Example() {
	dev := device.Default()
	a, out := tensor.Arange[float32](dev, 6).Reshape(2, 3), tensor.Zeros[float32](dev, 3, 2)
	fmt.Println(launchAdd10(simt.Cover(out), out, a.T()))
	fmt.Println(out.ToSlice())

	tooSmall := tensor.Zeros[float32](dev, 1, 1)
	fmt.Println(errors.Is(launchAdd10(simt.Cover(a).Wait(), tooSmall, a), tensor.ErrIndex))
	// Output:
	// <nil>
	// [10 13 11 14 12 15] <nil>
	// true
}
