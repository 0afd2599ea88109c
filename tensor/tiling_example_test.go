package tensor_test

import (
	"fmt"
	"log"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/layout"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

func ExampleNew_tiled() {
	l, err := layout.Tiled([]int{2, 4}, []int{2, 2})
	if err != nil {
		log.Fatal(err)
	}
	tiled := tensor.New[int](device.CPU(), l)
	if err := ops.Assign(tiled, tensor.Arange[int](device.CPU(), 8).Reshape(2, 4)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(tiled)
	memory, _, err := tiled.Data()
	fmt.Println(memory, err)
	// Output:
	// [[0 1 2 3]
	//  [4 5 6 7]]
	// [0 1 4 5 2 3 6 7] <nil>
}

func ExampleTensor_Tile() {
	a := tensor.Arange[int](device.Default(), 15).Reshape(3, 5)
	fmt.Println(a.Tile([]int{2, 2}, []int{0, 1}))
	fmt.Println(a.Tile([]int{2, 2}, []int{1, 1})) // clipped at the bottom edge
	// Output:
	// [[2 3]
	//  [7 8]]
	// [[12 13]]
}

func ExampleTensor_Distribute() {
	// Each of four threads writes its id to its own elements.
	a, threads := tensor.Zeros[int](device.Default(), 3, 5), layout.RowMajor(2, 2)
	for id := range threads.Size() {
		if err := ops.Assign(a.Distribute(threads, id), tensor.Scalar(id)); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(a)
	// Output:
	// [[0 1 0 1 0]
	//  [2 3 2 3 2]
	//  [0 1 0 1 0]]
}

func ExampleTensor_Vectorize() {
	blocks := tensor.Arange[int](device.Default(), 24).Reshape(4, 6).Vectorize(2, 2)
	fmt.Println(blocks.Shape())
	fmt.Println(ops.Max(blocks, 2, 3)) // max pooling
	// Output:
	// [2 3 2 2]
	// [[ 7  9 11]
	//  [19 21 23]]
}

func ExampleTensor_Tiles() {
	a := tensor.Ones[int](device.Default(), 3, 5)
	for coords, tile := range a.Tiles(2, 3) {
		fmt.Println(coords, tile.Shape(), ops.Sum(tile))
	}
	// Output:
	// [0 0] [2 3] 6
	// [0 1] [2 2] 4
	// [1 0] [1 3] 3
	// [1 1] [1 2] 2
}

func ExampleTensor_Elements() {
	a := tensor.FromSlice(device.Default(), []int{10, 20, 30, 40}, 2, 2)
	for coords, value := range a.T().Elements() {
		fmt.Println(coords, value)
	}
	// Output:
	// [0 0] 10
	// [0 1] 30
	// [1 0] 20
	// [1 1] 40
}
