package explain_test

import (
	"fmt"

	"github.com/layouttensor/layouttensor/explain"
	"github.com/layouttensor/layouttensor/layout"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

func ExampleLaunches() {
	gpu := explain.GPU()
	a := tensor.Zeros[float32](gpu, 16384, 16384) // takes no memory
	launches, err := explain.Launches(gpu, func() error { return ops.Add(a, a.T()).Err() })
	fmt.Println(launches[0])
	fmt.Println(len(launches), err)
	// Output:
	// Add: kernel binary_tiles_4, grid (65536,1,1), block (256,1,1)
	//   tiles traversal of axes (16384,16384), moving 3221225472 bytes
	//   operand  strides    bytes       vector  sectors per request
	//   input 1  (1,16384)  1073741824  16      16.00 (fewest 16.00)
	//   input 2  (16384,1)  1073741824  16      16.00 (fewest 16.00)
	//   result   (1,16384)  1073741824  16      16.00 (fewest 16.00)
	// 1 <nil>
}

func ExampleThreads() {
	tile := layout.RowMajor(32, 32)
	row, column := layout.RowMajor(1, 32), layout.RowMajor(32, 1)
	swizzle, _ := layout.NewSwizzle(5, 0, 5)
	fmt.Println(explain.Threads[float32](tile, row))
	fmt.Println(explain.Threads[float32](tile, column))
	fmt.Println(explain.Threads[float32](swizzle.After(tile), column))
	fmt.Println(explain.Threads[float32](tile, layout.RowMajor(4, 8), 1, 4))
	// Output:
	// 4 bytes a thread; sectors per request 4.00 (fewest 4.00); passes over the banks 1.00 (fewest 1.00) <nil>
	// 4 bytes a thread; sectors per request 32.00 (fewest 4.00); passes over the banks 32.00 (fewest 1.00) <nil>
	// 4 bytes a thread; sectors per request 32.00 (fewest 4.00); passes over the banks 1.00 (fewest 1.00) <nil>
	// 16 bytes a thread; sectors per request 16.00 (fewest 16.00); passes over the banks 4.00 (fewest 4.00) <nil>
}
