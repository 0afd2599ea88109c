package tensorimage_test

import (
	"fmt"
	"image"
	"log"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/interop/tensorimage"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// An image goes to the GPU, if there is one, and comes back mirrored and inverted.
func Example() {
	img := &image.Gray{Pix: []uint8{0, 100, 200}, Stride: 3, Rect: image.Rect(0, 0, 3, 1)}
	pixels := tensorimage.FromImage[uint8](device.Default(), img, tensorimage.RGB)
	negative, err := tensorimage.ToImage(ops.Sub(tensor.Scalar[uint8](255), pixels.Flip(1)), tensorimage.RGB)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(pixels.Shape(), negative.At(0, 0))
	// Output: [1 3 3] {55 55 55 255}
}

func ExampleWrapImage() {
	img := image.NewRGBA(image.Rect(0, 0, 4, 4))
	corner := tensorimage.WrapImage(img.SubImage(image.Rect(2, 2, 4, 4)), tensorimage.RGBA)
	if err := ops.Assign(corner, tensor.FromSlice(device.CPU(), []uint8{255, 128, 0, 255})); err != nil {
		log.Fatal(err)
	}
	fmt.Println(corner.Layout(), img.At(1, 1), img.At(2, 2))
	// Output: (2,2,4):(16,4,1) {0 0 0 0} {255 128 0 255}
}

func ExampleAsImage() {
	a := tensor.Zeros[uint8](device.CPU(), 2, 3)
	img, err := tensorimage.AsImage(a, tensorimage.Gray)
	if err != nil {
		log.Fatal(err)
	}
	a.Set(99, 1, 2)
	fmt.Println(img.Bounds(), img.At(2, 1))
	// Output: (0,0)-(3,2) {99}
}
