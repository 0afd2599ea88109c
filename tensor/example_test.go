package tensor_test

import (
	"errors"
	"fmt"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/tensor"
)

func Example() {
	a := tensor.Arange[float32](device.Default(), 12).Reshape(3, 4)
	view := a.T().Slice(tensor.From(1).Step(2)) // nothing is copied
	view.Set(0.5, 0, 2)
	fmt.Println(view.Layout())
	fmt.Println(a)
	// Output:
	// (2,3):(2,4)
	// [[ 0.   1.   2.   3. ]
	//  [ 4.   5.   6.   7. ]
	//  [ 8.   0.5 10.  11. ]]
}

func ExampleTensor_Err() {
	// The failure of Reshape flows through the calls that follow it.
	a := tensor.Ones[int](device.Default(), 6).Reshape(4, -1).T().Clone()
	fmt.Println(errors.Is(a.Err(), tensor.ErrShape))
	// Output: true
}

func ExampleTensor_Format() {
	a := tensor.FromSlice(device.Default(), []float64{1.0 / 3, -20, 0.5, 4}, 2, 2)
	fmt.Printf("%v\n%.2f\n", a, a)
	// Output:
	// [[  0.33333333 -20.        ]
	//  [  0.5          4.        ]]
	// [[  0.33 -20.00]
	//  [  0.50   4.00]]
}
