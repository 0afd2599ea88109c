package tensormat_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/interop/tensormat"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// A product on the GPU, if there is one, and its determinant from gonum.
func Example() {
	x := tensormat.FromMatrix(device.Default(), mat.NewDense(3, 2, []float64{1, 2, 3, 4, 5, 6}))
	gram, err := tensormat.Matrix(ops.MatMul(x.T(), x))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.0f\n", mat.Det(gram))
	// Output: 24
}

func ExampleWrapMatrix() {
	m := mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, 6})
	block := tensormat.WrapMatrix(m.Slice(0, 2, 1, 3))
	if err := ops.Assign(block, ops.Neg(block)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(block.Layout(), m.RawMatrix().Data)
	// Output: (2,2):(3,1) [1 -2 -3 4 -5 -6]
}

func ExampleAsDense() {
	a := tensor.Zeros[float64](device.CPU(), 2, 4)
	right, err := tensormat.AsDense(a.Slice(tensor.All(), tensor.From(2)))
	if err != nil {
		log.Fatal(err)
	}
	right.Pow(mat.NewDense(2, 2, []float64{1, 1, 1, 0}), 5)
	fmt.Println(a)
	// Output:
	// [[0. 0. 8. 5.]
	//  [0. 0. 5. 3.]]
}

func ExampleAsGeneral() {
	a := tensor.Arange[float32](device.Default(), 6).Reshape(2, 3)
	g, err := tensormat.AsGeneral(a.T().To(device.CPU()).Contiguous())
	if err != nil {
		log.Fatal(err)
	}
	blas32.Scal(10, blas32.Vector{N: g.Rows, Inc: g.Stride, Data: g.Data})
	fmt.Println(tensormat.WrapGeneral(g).Select(1, 0))
	// Output: [ 0. 10. 20.]
}
