package ops

import (
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/prim/matmul"
	"github.com/layouttensor/layouttensor/tensor"
)

// MatMul multiplies matrices as NumPy's matmul does. The last two axes of a and b
// are (M,K) and (K,N), and the axes before those broadcast. A 1-D a is a row and a
// 1-D b a column, and the result lacks that axis. A 0-d operand is an error.
//
// Transposes, sub-matrices and broadcast batches are read where they lie. Other views,
// such as flipped ones, are copied first, and so may be a factor for tensor cores
// whose lines do not start at multiples of 16 bytes. float32 is computed in full,
// without TF32, and the half types accumulate in float32. A NaN always reaches the
// result, and zero times Inf is NaN. The order of adding depends on the device and the
// layouts, and is the same from run to run.
//
// On the CPU it has its own loops, whose results do not depend on the number of cores.
// They read the half types and int8 as they lie, and so they do a [Cast] of int8 that is
// recorded or [Lazy]. If blas32.Use or blas64.Use has given gonum another BLAS than its
// own, it calls that instead, at times from several goroutines at once, and with float32
// copies of the half types. A panic there becomes the result's error.
//
// On a GPU its own kernels need only the driver, and from compute capability 8.0 use
// the tensor cores for every type but float32. If the system's loader finds cuBLAS 13,
// 12 or 11, it calls that instead, except for the half types on compute capability
// 9.0. The environment variable LAYOUTTENSOR_CUBLAS overrides that: "off" selects the
// kernels, and any other value is the path of the library, which then must load.
//
// A GPU may do the work around a product in its kernel. Under [Fuse] that is the elementwise
// ops on the result. It is also a [Cast] of int8 or float32 weights that is recorded or [Lazy],
// if the other factor has few rows: the weights then move as they are stored.
func MatMul[T tensor.Float](a, b *tensor.Tensor[T]) *tensor.Tensor[T] {
	return restored[T](matMul(erased(a), erased(b)))
}

// MatMulAs is [MatMul] with a result of the type that the products are added up in:
// int32 for int8, and float32 for the half types. Integer sums are exact, and wrap
// past int32 as NumPy's do. U may also be a float T itself. Any other pair of types
// gives [tensor.ErrValue].
func MatMulAs[U, T tensor.Number](a, b *tensor.Tensor[T]) *tensor.Tensor[U] {
	return restored[U](matMulAs(erased(a), erased(b), dtype.Of[U]()))
}

func matMul(a, b *core.Handle) *core.Handle {
	return core.Recall("MatMul", nil, func() *core.Tensor { return matmul.MatMul(a.Untyped(), b.Untyped()) }, a, b)
}

func matMulAs(a, b *core.Handle, kind dtype.Kind) *core.Handle {
	return core.Recall("MatMulAs", []int{int(kind)}, func() *core.Tensor { return matmul.As(a.Untyped(), b.Untyped(), kind) }, a, b)
}
