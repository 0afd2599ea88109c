package nn_test

import (
	"fmt"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/nn"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// Inside a fused function, the layers join the ops around them.
func Example() {
	type floats = *tensor.Tensor[float32]
	dev := device.Default()
	up, down := tensor.Full[float32](dev, 0.5, 2, 8), tensor.Full[float32](dev, 0.125, 8, 2)
	block := ops.Fuse(func(x floats) floats {
		hidden := nn.GELU(ops.MatMul(nn.RMSNorm(x, nil, 1e-5), up))
		return ops.Add(x, ops.MatMul(hidden, down))
	})
	fmt.Printf("%.3f\n", block(tensor.FromSlice(dev, []float32{3, 3}, 1, 2)))
	// Output: [[3.841 3.841]]
}

func ExampleLayerNorm() {
	x := tensor.FromSlice(device.Default(), []float32{30000, 30002, 30004, 30006})
	fmt.Printf("%.4f\n", nn.LayerNorm(x, nil, nil, 1e-5))
	// Output: [-1.3416 -0.4472  0.4472  1.3416]
}

func ExampleSiLU() {
	fmt.Printf("%.4f\n", nn.SiLU(tensor.FromSlice(device.Default(), []float64{-1, 0, 1})))
	// Output: [-0.2689  0.0000  0.7311]
}

// One filter finds the steps from left to right, and the other those from top to bottom.
func ExampleConv2D() {
	dev := device.Default()
	image := tensor.FromSlice(dev, []float32{0, 0, 5, 0, 0, 5, 1, 1, 6}, 1, 1, 3, 3)
	filters := tensor.FromSlice(dev, []float32{-1, 1, 0, 0, -1, 0, 1, 0}, 2, 1, 2, 2)
	edges := nn.Conv2D(image, filters, nn.ConvOptions{})
	fmt.Println(edges.Shape(), edges.Reshape(-1))
	// Output: [1 2 2 2] [0. 5. 0. 5. 0. 0. 1. 1.]
}

func ExampleMaxPool2D() {
	x := tensor.Arange[uint8](device.Default(), 16).Reshape(4, 4)
	fmt.Println(nn.MaxPool2D(x, nn.PoolOptions{Size: [2]int{2, 2}}).Reshape(-1))
	// Output: [ 5  7 13 15]
}

// A photo's bytes are (height, width, channels), and the result has its channels first.
func ExampleResize() {
	photo := tensor.FromSlice(device.Default(), []uint8{0, 0, 200, 100, 50, 0}, 1, 2, 3)
	fmt.Println(nn.Resize(photo.MoveAxis(-1, -3), nn.ResizeOptions{Size: [2]int{1, 4}}).Select(0, 0))
	// Output: [[  0  25  75 100]]
}
