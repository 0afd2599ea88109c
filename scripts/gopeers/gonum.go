package main

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// gonumEntries has the cases that gonum does in a call or two, or in one for each row.
// Except for a product, they are all in float64.
var gonumEntries = map[string]entry{
	"map": onMatrices(func(out, a, _ *mat.Dense) {
		sized(out, a).Copy(a)
		floats.AddConst(10, data(out))
	}),
	"add": onMatrices(func(out, a, b *mat.Dense) { out.Add(a, b) }),
	"add_shifted": onMatrices(func(out, a, b *mat.Dense) {
		count := len(data(a)) - 1
		floats.AddTo(vector(out, count), data(a)[1:], data(b)[:count])
	}),
	"add_window":      onMatrices(func(out, a, b *mat.Dense) { out.Add(inner(a), inner(b)) }),
	"add_row":         onRows(func(out, row, b []float64) { floats.AddTo(out, row, b) }),
	"add_transposed":  onMatrices(func(out, a, b *mat.Dense) { out.Add(a, b.T()) }),
	"transpose":       onMatrices(func(out, a, _ *mat.Dense) { sized(out, a).Copy(a.T()) }),
	"tril":            onMatrices(func(out, a, _ *mat.Dense) { lower(sized(out, a)).Copy(a) }),
	"tril_transposed": onMatrices(func(out, a, _ *mat.Dense) { lower(sized(out, a)).Copy(a.T()) }),
	"mean":            toScalar(func(a, _ *mat.Dense) float64 { return stat.Mean(data(a), nil) }),
	"mean_axis1":      reduceRows(func(row []float64) float64 { return stat.Mean(row, nil) }),
	"mean_tall1":      reduceRows(func(row []float64) float64 { return stat.Mean(row, nil) }),
	"mean_window": toScalar(func(a, _ *mat.Dense) float64 {
		rows, columns := inner(a).Dims()
		return mat.Sum(inner(a)) / float64(rows*columns)
	}),
	"argmax_axis1": reduceRows(func(row []float64) float64 { return float64(floats.MaxIdx(row)) }),
	"cumsum":       onRows(func(out, row, _ []float64) { floats.CumSum(out, row) }),
	"cumsum_axis1": onRows(func(out, row, _ []float64) { floats.CumSum(out, row) }),
	"fused_mse": toScalar(func(a, b *mat.Dense) float64 {
		distance := floats.Distance(data(a), data(b), 2)
		return distance * distance / float64(len(data(a)))
	}),
	"matmul_float64": onMatrices(func(out, a, b *mat.Dense) { out.Mul(a, b) }),
	"matmul_float32": func(in []array) contender {
		n := in[0].Dim(0)
		square := func(data []float32) blas32.General { return blas32.General{Rows: n, Cols: n, Stride: n, Data: data} }
		a, b := square(elements[float32](in[0])), square(elements[float32](in[1]))
		var out blas32.General
		return contender{allocates: true, result: func() []float64 { return widened(out.Data) }, call: func(bool) {
			out = square(make([]float32, n*n))
			blas32.Gemm(blas.NoTrans, blas.NoTrans, 1, a, b, 0, out)
		}}
	},
}

// onMatrices gives work an empty result or its last one. With one input, b is a.
func onMatrices(work func(out, a, b *mat.Dense)) entry {
	return func(in []array) contender {
		var matrices []*mat.Dense
		for _, x := range in {
			matrices = append(matrices, mat.NewDense(x.Layout().Size()/x.Dim(-1), x.Dim(-1), elements[float64](x)))
		}
		var out *mat.Dense
		return contender{result: func() []float64 { return data(out) }, call: func(reuse bool) {
			if !reuse {
				out = new(mat.Dense)
			}
			work(out, matrices[0], matrices[len(in)-1])
		}}
	}
}

func onRows(work func(out, row, b []float64)) entry {
	return onMatrices(func(out, a, b *mat.Dense) {
		for i := range sized(out, a).RawMatrix().Rows {
			work(out.RawRowView(i), a.RawRowView(i), data(b))
		}
	})
}

func reduceRows(reduce func(row []float64) float64) entry {
	return onMatrices(func(out, a, _ *mat.Dense) {
		results := vector(out, a.RawMatrix().Rows)
		for i := range results {
			results[i] = reduce(a.RawRowView(i))
		}
	})
}

func toScalar(reduce func(a, b *mat.Dense) float64) entry {
	return onMatrices(func(out, a, b *mat.Dense) { vector(out, 1)[0] = reduce(a, b) })
}

func data(m *mat.Dense) []float64 { return m.RawMatrix().Data }

func sized(out, like *mat.Dense) *mat.Dense {
	if out.IsEmpty() {
		*out = *mat.NewDense(like.RawMatrix().Rows, like.RawMatrix().Cols, nil)
	}
	return out
}

func vector(out *mat.Dense, size int) []float64 {
	if out.IsEmpty() {
		*out = *mat.NewDense(1, size, nil)
	}
	return data(out)
}

func inner(m *mat.Dense) mat.Matrix {
	rows, columns := m.Dims()
	return m.Slice(0, rows, 1, columns-1)
}

// lower is a view that leaves the upper half alone, so a reused result saves writing its zeros.
func lower(m *mat.Dense) *mat.TriDense {
	return mat.NewTriDense(m.RawMatrix().Rows, mat.Lower, data(m))
}
