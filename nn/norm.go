package nn

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// LayerNorm returns (x - mean) / sqrt(variance + eps) * weight + bias, with the mean and the variance of
// each line along the last axis. The variance divides by n, and stays accurate where the mean is far
// larger than the spread.
//
// weight and bias have one axis, as long as the last of x. Either may be nil, for none. eps, which
// is commonly 1e-5, must not be negative.
func LayerNorm[T tensor.Float](x, weight, bias *tensor.Tensor[T], eps float64) *tensor.Tensor[T] {
	if err := checkNorm("LayerNorm", x, weight, bias, eps); err != nil {
		return failed[T](err)
	}
	return fusedNorm(x, weight, bias, eps, true)
}

// RMSNorm returns x / sqrt(mean(x²) + eps) * weight, with the mean of each line along the last
// axis. weight and eps are as in [LayerNorm].
func RMSNorm[T tensor.Float](x, weight *tensor.Tensor[T], eps float64) *tensor.Tensor[T] {
	if err := checkNorm("RMSNorm", x, weight, nil, eps); err != nil {
		return failed[T](err)
	}
	return fusedNorm(x, weight, nil, eps, false)
}

func fusedNorm[T tensor.Float](x, weight, bias *tensor.Tensor[T], eps float64, centre bool) *tensor.Tensor[T] {
	return restored[T](core.CallFused(func() *core.Handle {
		if dtype.Of[T]() == dtype.Float64 {
			return erased(norm[float64](x, weight, bias, eps, centre))
		}
		return erased(norm[float32](x, weight, bias, eps, centre))
	}, erased(x), erased(weight), erased(bias)))
}

// norm computes in the type W.
func norm[W, T tensor.Float](x, weight, bias *tensor.Tensor[T], eps float64, centre bool) *tensor.Tensor[T] {
	// Eval keeps a lazy operand from making the result lazy.
	widen := func(t *tensor.Tensor[T]) *tensor.Tensor[W] { return ops.Cast[W](ops.Eval(t)) }
	y := widen(x)
	if centre {
		y = ops.Sub(y, ops.Mean(y, -1).Unsqueeze(-1))
	}
	meanSquare := ops.Mean(ops.Mul(y, y), -1).Unsqueeze(-1)
	y = ops.Div(y, ops.Sqrt(ops.AddScalar(meanSquare, tensor.Const[W](eps))))
	if weight != nil {
		y = ops.Mul(y, widen(weight))
	}
	if bias != nil {
		y = ops.Add(y, widen(bias))
	}
	return ops.Cast[T](y)
}

func checkNorm[T tensor.Float](name string, x, weight, bias *tensor.Tensor[T], eps float64) error {
	operands := []*core.Tensor{untyped(x)}
	for _, given := range []*tensor.Tensor[T]{weight, bias} {
		if given != nil {
			operands = append(operands, untyped(given))
		}
	}
	if err := core.Check(name, operands...); err != nil {
		return err
	}
	fits := func(t *tensor.Tensor[T]) bool { return t == nil || t.Layout().Rank() == 1 && t.Dim(0) == x.Dim(-1) }
	var cause error
	switch {
	case x.Layout().Rank() == 0:
		cause = fmt.Errorf("%w: x needs an axis to normalise", tensor.ErrShape)
	case !fits(weight):
		cause = fmt.Errorf("%w: the weight needs the shape (%d), for the last axis of x", tensor.ErrShape, x.Dim(-1))
	case !fits(bias):
		cause = fmt.Errorf("%w: the bias needs the shape (%d), for the last axis of x", tensor.ErrShape, x.Dim(-1))
	case !(eps >= 0):
		cause = fmt.Errorf("eps is %v, and must be 0 or more", eps)
	default:
		return nil
	}
	return core.Explain(name, cause, operands...)
}
