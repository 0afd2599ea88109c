package main

import (
	"log"

	"gorgonia.org/tensor"
)

type (
	tensors = []*tensor.Dense
	option  = tensor.FuncOpt
)

var gorgoniaEntries = map[string]entry{
	"map":    reusing[float32](func(in tensors, out ...option) tensor.Tensor { return must(tensor.Add(in[0], float32(10), out...)) }),
	"add":    reusing[float32](add),
	"add_u8": reusing[uint8](add),
	"add_shifted": reusing[float32](func(in tensors, out ...option) tensor.Tensor {
		size := in[0].Size()
		return must(tensor.Add(must(in[0].Slice(tensor.S(1, size))), must(in[1].Slice(tensor.S(0, size-1))), out...))
	}),
	"add_window": allocating[float32](func(in tensors) tensor.Tensor {
		return must(tensor.Add(window(in[0]).Materialize(), window(in[1]), tensor.UseUnsafe()))
	}),
	"add_transposed": reusing[float32](func(in tensors, out ...option) tensor.Tensor {
		b := in[1].ShallowClone()
		if err := b.T(); err != nil {
			log.Fatal(err)
		}
		return must(tensor.Add(in[0], b, out...))
	}),
	"transpose":    allocating[float32](permute(1, 0)),
	"transpose_u8": allocating[uint8](permute(1, 0)),
	"hwc_chw_u8":   allocating[uint8](permute(0, 3, 1, 2)),
	"mean":         meanOver(),
	"mean_axis0":   meanOver(0),
	"mean_axis1":   meanOver(1),
	"mean_tall0":   meanOver(0),
	"mean_tall1":   meanOver(1),
	"mean_middle":  meanOver(1),
	"mean_window":  allocating[float32](func(in tensors) tensor.Tensor { return mean(window(in[0]).Materialize()) }),
	"max_u8":       allocating[uint8](func(in tensors) tensor.Tensor { return must(in[0].Max()) }),
	"argmax_axis1": allocating[float32](func(in tensors) tensor.Tensor { return must(tensor.Argmax(in[0], 1)) }),
	"softmax":      reusing[float32](func(in tensors, out ...option) tensor.Tensor { return must(tensor.SoftMax(in[0], 1, out...)) }),
	"fused_tanh": reusing[float32](func(in tensors, out ...option) tensor.Tensor {
		sum := must(tensor.Add(must(tensor.Mul(in[0], in[1], out...)), in[2], tensor.UseUnsafe()))
		return must(tensor.Mul(must(tensor.Tanh(sum, tensor.UseUnsafe())), float32(0.5), tensor.UseUnsafe()))
	}),
	"fused_mse": allocating[float32](func(in tensors) tensor.Tensor {
		return mean(must(tensor.Square(must(tensor.Sub(in[0], in[1])), tensor.UseUnsafe())))
	}),
}

func add(in tensors, out ...option) tensor.Tensor { return must(tensor.Add(in[0], in[1], out...)) }

func window(a *tensor.Dense) tensor.View { return must(a.Slice(nil, tensor.S(1, a.Shape()[1]-1))) }

func permute(axes ...int) func(tensors) tensor.Tensor {
	return func(in tensors) tensor.Tensor { return must(tensor.Transpose(in[0], axes...)) }
}

func meanOver(axes ...int) entry {
	return allocating[float32](func(in tensors) tensor.Tensor { return mean(in[0], axes...) })
}

func mean(a tensor.Tensor, axes ...int) tensor.Tensor {
	sums := must(tensor.Sum(a, axes...))
	return must(tensor.Div(sums, float32(a.Size()/sums.Size()), tensor.UseUnsafe()))
}

func allocating[T float32 | uint8](work func(in tensors) tensor.Tensor) entry {
	return func(in []array) contender {
		c := reusing[T](func(in tensors, _ ...option) tensor.Tensor { return work(in) })(in)
		c.allocates = true
		return c
	}
}

func reusing[T float32 | uint8](work func(in tensors, out ...option) tensor.Tensor) entry {
	return func(in []array) contender {
		var operands tensors
		for _, x := range in {
			operands = append(operands, tensor.New(tensor.WithShape(x.Shape()...), tensor.WithBacking(elements[T](x))))
		}
		var out tensor.Tensor
		return contender{result: func() []float64 { return contents[T](out) }, call: func(reuse bool) {
			if reuse {
				out = work(operands, tensor.WithReuse(out))
			} else {
				out = work(operands)
			}
		}}
	}
}

func contents[T float32 | uint8](t tensor.Tensor) []float64 {
	switch data := t.Data().(type) {
	case T:
		return []float64{float64(data)}
	case []int:
		return widened(data)
	default:
		return widened(data.([]T))
	}
}
