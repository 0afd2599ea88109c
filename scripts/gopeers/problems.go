package main

import (
	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

type array = *tensor.Tensor[float64]

// A problem is the shapes of a case's inputs, and what its result must be.
type problem struct {
	shapes    [][]int
	reference func(in []array) array
	// whole inputs suit a uint8.
	whole bool
}

func (p problem) inputs(scale float64) (in []array) {
	for seed, shape := range p.shapes {
		unit := ops.Lazy(tensor.Rand[float64](device.CPU(), uint64(seed), shape...))
		if p.whole {
			in = append(in, ops.Eval(ops.Floor(ops.MulScalar(unit, 100))))
		} else {
			in = append(in, ops.Eval(ops.MulScalar(unit, scale)))
		}
	}
	return in
}

func problems(n int) map[string]problem {
	square, flat, tall := []int{n, n}, []int{n * n}, []int{n * n / 4, 4}
	unary := func(shape []int, f func(a array) array) problem {
		return problem{shapes: [][]int{shape}, reference: func(in []array) array { return f(in[0]) }}
	}
	binary := func(left, right []int, f func(a, b array) array) problem {
		return problem{shapes: [][]int{left, right}, reference: func(in []array) array { return f(in[0], in[1]) }}
	}
	mean := func(shape []int, axes ...int) problem {
		return unary(shape, func(a array) array { return ops.Mean(a, axes...) })
	}
	bytes := func(p problem) problem { p.whole = true; return p }
	window := func(a array) array { return a.Slice(tensor.All(), tensor.Span(1, -1)) }
	return map[string]problem{
		"map":             unary(square, func(a array) array { return ops.AddScalar(a, 10) }),
		"add":             binary(square, square, ops.Add),
		"add_u8":          bytes(binary(square, square, ops.Add)),
		"add_shifted":     binary(flat, flat, func(a, b array) array { return ops.Add(a.Slice(tensor.From(1)), b.Slice(tensor.Until(-1))) }),
		"add_window":      binary(square, square, func(a, b array) array { return ops.Add(window(a), window(b)) }),
		"add_row":         binary(square, []int{n}, ops.Add),
		"add_transposed":  binary(square, square, func(a, b array) array { return ops.Add(a, b.T()) }),
		"transpose":       unary(square, array.T),
		"transpose_u8":    bytes(unary(square, array.T)),
		"hwc_chw_u8":      bytes(unary([]int{max(n*n>>22, 1), 1080, 1920, 3}, func(a array) array { return a.Permute(0, 3, 1, 2) })),
		"tril":            unary(square, func(a array) array { return ops.Tril(a, 0) }),
		"tril_transposed": unary(square, func(a array) array { return ops.Tril(a.T(), 0) }),
		"mean":            mean(square),
		"mean_axis0":      mean(square, 0),
		"mean_axis1":      mean(square, 1),
		"mean_tall0":      mean(tall, 0),
		"mean_tall1":      mean(tall, 1),
		"mean_middle":     mean([]int{n * n / 65536, 256, 256}, 1),
		"mean_window":     unary(square, func(a array) array { return ops.Mean(window(a)) }),
		"max_u8":          bytes(unary(square, func(a array) array { return ops.Max(a) })),
		"argmax_axis1":    unary(square, func(a array) array { return ops.Cast[float64](ops.ArgMax(a, 1)) }),
		"cumsum":          unary(flat, func(a array) array { return ops.CumSum(a, 0) }),
		"cumsum_axis1":    unary(square, func(a array) array { return ops.CumSum(a, 1) }),
		"softmax":         unary(square, func(a array) array { return ops.Softmax(a, 1) }),
		"fused_tanh": {shapes: [][]int{square, square, square}, reference: func(in []array) array {
			return ops.MulScalar(ops.Tanh(ops.Add(ops.Mul(in[0], in[1]), in[2])), 0.5)
		}},
		"fused_mse":      binary(square, square, func(a, b array) array { return ops.Mean(ops.Mul(ops.Sub(a, b), ops.Sub(a, b))) }),
		"matmul_float32": binary(square, square, ops.MatMul),
		"matmul_float64": binary(square, square, ops.MatMul),
	}
}

// elements returns a row-major copy of an array in another type.
func elements[T tensor.Number](a array) []T { return must(ops.Cast[T](a).ToSlice()) }

func widened[T tensor.Number](data []T) []float64 {
	return must(ops.Cast[float64](tensor.FromSlice(device.CPU(), data)).ToSlice())
}
