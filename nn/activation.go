package nn

import (
	"math"

	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// GELU returns x * (1 + erf(x/√2)) / 2 for each element, and not the approximation by tanh. For a
// negative x the error is a few ulp of x, so the tiny values of the far tail become 0, as -Inf does.
// Like an elementwise op, it gives a lazy result for a lazy x.
func GELU[T tensor.Float](x *tensor.Tensor[T]) *tensor.Tensor[T] {
	return fuseFor("GELU", gelu[float32, T], gelu[float64, T], x)
}

// SiLU returns x * sigmoid(x) for each element, and 0 for -Inf. Like an elementwise op, it gives a
// lazy result for a lazy x.
func SiLU[T tensor.Float](x *tensor.Tensor[T]) *tensor.Tensor[T] {
	return fuseFor("SiLU", silu[float32, T], silu[float64, T], x)
}

func gelu[W, T tensor.Float](x *tensor.Tensor[T]) *tensor.Tensor[T] {
	wide := ops.Cast[W](x)
	erf := ops.Erf(ops.MulScalar(wide, tensor.Const[W](1/math.Sqrt2)))
	return gated[T](wide, ops.MulScalar(ops.AddScalar(erf, tensor.Const[W](1)), tensor.Const[W](0.5)))
}

func silu[W, T tensor.Float](x *tensor.Tensor[T]) *tensor.Tensor[T] {
	wide := ops.Cast[W](x)
	return gated[T](wide, ops.Sigmoid(wide))
}

// gated multiplies x by a gate that is 0 far below zero. The bound keeps that from making NaN of -Inf.
func gated[T, W tensor.Float](x, gate *tensor.Tensor[W]) *tensor.Tensor[T] {
	return ops.Cast[T](ops.Mul(ops.Maximum(x, tensor.Scalar(tensor.Const[W](-math.MaxFloat32))), gate))
}
