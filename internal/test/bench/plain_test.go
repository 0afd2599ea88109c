package bench

// The whole programs, in plain ops. scripts/torch_programs.py has the same for PyTorch.

import (
	"math"

	"github.com/layouttensor/layouttensor/nn"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

type (
	bf16   = tensor.BFloat16
	floats = *tensor.Tensor[f32]
	halves = *tensor.Tensor[bf16]
	bools  = *tensor.Tensor[bool]
)

const (
	epsilon                    = 1e-5
	beta1, beta2, learningRate = 0.9, 0.999, 1e-3
	interest, volatility       = 0.02, 0.3
	softening                  = 0.01
	heatSteps                  = 100
)

func layerNorm(x, weight, bias floats) floats {
	d := ops.Sub(x, ops.Mean(x, -1).Unsqueeze(-1))
	variance := ops.Mean(ops.Mul(d, d), -1).Unsqueeze(-1)
	return ops.Add(ops.Mul(ops.Div(d, ops.Sqrt(ops.AddScalar(variance, epsilon))), weight), bias)
}

func rmsNorm(x, weight halves) halves {
	wide := ops.Cast[f32](x)
	meanSquare := ops.Mean(ops.Mul(wide, wide), -1).Unsqueeze(-1)
	return ops.Cast[bf16](ops.Mul(ops.Div(wide, ops.Sqrt(ops.AddScalar(meanSquare, epsilon))), ops.Cast[f32](weight)))
}

func logSoftmax(x floats) floats {
	shifted := ops.Sub(x, ops.Max(x, -1).Unsqueeze(-1))
	return ops.Sub(shifted, ops.Log(ops.Sum(ops.Exp(shifted), -1)).Unsqueeze(-1))
}

func minusInf[T tensor.Float]() *tensor.Tensor[T] {
	return tensor.Scalar(tensor.Const[T](math.Inf(-1)))
}

func maskedSoftmax(x floats, mask bools) floats {
	return ops.Softmax(ops.Where(mask, ops.DivScalar(x, 8), minusInf[f32]()), -1)
}

func standardise(x floats) floats { return ops.Div(ops.Sub(x, ops.Mean(x, 0)), ops.Std(x, 0)) }

func adam(p, m, v, g floats) error {
	if err := ops.Assign(m, ops.Add(ops.MulScalar(m, beta1), ops.MulScalar(g, 1-beta1))); err != nil {
		return err
	}
	if err := ops.Assign(v, ops.Add(ops.MulScalar(v, beta2), ops.MulScalar(ops.Mul(g, g), 1-beta2))); err != nil {
		return err
	}
	return ops.Assign(p, ops.Sub(p, ops.MulScalar(ops.Div(m, ops.AddScalar(ops.Sqrt(v), epsilon)), learningRate)))
}

func normalCDF(x floats) floats {
	return ops.MulScalar(ops.AddScalar(ops.Erf(ops.MulScalar(x, 1/math.Sqrt2)), 1), 0.5)
}

func blackScholes(price, strike, years floats) (call, put floats) {
	spread := ops.MulScalar(ops.Sqrt(years), volatility)
	d1 := ops.Div(ops.Add(ops.Log(ops.Div(price, strike)), ops.MulScalar(years, interest+volatility*volatility/2)), spread)
	discounted := ops.Mul(strike, ops.Exp(ops.MulScalar(years, -interest)))
	call = ops.Sub(ops.Mul(price, normalCDF(d1)), ops.Mul(discounted, normalCDF(ops.Sub(d1, spread))))
	return call, ops.Add(ops.Sub(call, price), discounted)
}

// pairs returns the offset from each body to each other along one axis of space, and its weight.
func pairs(positions floats) (dx, dy, dz, weight floats) {
	offsets := func(axis int) floats {
		p := positions.Select(0, axis)
		return ops.Sub(p, p.Unsqueeze(1))
	}
	dx, dy, dz = offsets(0), offsets(1), offsets(2)
	squared := ops.AddScalar(ops.Add(ops.Add(ops.Mul(dx, dx), ops.Mul(dy, dy)), ops.Mul(dz, dz)), softening)
	return dx, dy, dz, ops.Div(tensor.Scalar[f32](1), ops.Mul(squared, ops.Sqrt(squared)))
}

func nBody(positions floats) floats {
	dx, dy, dz, weight := pairs(positions)
	return ops.Stack(0, ops.Sum(ops.Mul(dx, weight), 1), ops.Sum(ops.Mul(dy, weight), 1), ops.Sum(ops.Mul(dz, weight), 1))
}

func kMeansStep(points, centres floats) floats {
	distances := ops.Sub(ops.Sum(ops.Mul(centres, centres), 1), ops.MulScalar(ops.MatMul(points, centres.T()), 2))
	return ops.ScatterAdd(tensor.ZerosLike(centres), ops.ArgMin(distances, 1), points, 0)
}

var before, inside, after = tensor.Until(-2), tensor.Span(1, -1), tensor.From(2)

func neighbours(u floats) floats {
	vertical, horizontal := ops.Add(u.Slice(before, inside), u.Slice(after, inside)), ops.Add(u.Slice(inside, before), u.Slice(inside, after))
	return ops.MulScalar(ops.Add(vertical, horizontal), 0.25)
}

func heat(u floats) error {
	for range heatSteps {
		if err := ops.Assign(u.Slice(inside, inside), neighbours(u)); err != nil {
			return err
		}
	}
	return nil
}

func attention(q, k, v halves) halves {
	return nn.Attention(q, k, v, nn.AttentionOptions{Causal: true})
}

func mlp(x, gate, up, down halves) halves {
	g := ops.MatMul(x, gate)
	return ops.MatMul(ops.Mul(ops.Mul(g, ops.Sigmoid(g)), ops.MatMul(x, up)), down)
}

// A layer has the weights of a transformer's layer, and its cache of (heads, length, width/heads).
type layer struct{ norm1, query, keys, values, output, norm2, gate, up, down halves }

func decode(x halves, layers []layer) halves {
	for _, l := range layers {
		q := ops.MatMul(nn.RMSNorm(x, l.norm1, epsilon), l.query).Reshape(l.keys.Dim(0), 1, -1)
		x = ops.Add(x, ops.MatMul(attention(q, l.keys, l.values).Reshape(1, -1), l.output))
		x = ops.Add(x, mlp(nn.RMSNorm(x, l.norm2, epsilon), l.gate, l.up, l.down))
	}
	return x
}
