package bench

import (
	_ "embed"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// These list the cases of BenchmarkProducts. scripts/products.py and cpu_products.py read them too.
var (
	//go:embed testdata/products.json
	productsJSON []byte
	//go:embed testdata/cpu_products.json
	cpuProductsJSON []byte
)

// A productCase is a batch of products of an M×K matrix a and a K×N matrix b.
type productCase struct {
	Name, Type     string
	Batch, M, K, N int
	// Transposed names the factors that are column-major.
	Transposed string
}

// factorOf draws evenly from a range around zero.
func factorOf[T tensor.Number](in *inputs, c productCase, name string, rows, columns int) *tensor.Tensor[T] {
	radius := 1.0
	if dtype.Of[T]() == dtype.Int8 {
		radius = 128
	}
	t := temporary(&in.made, ops.Cast[T](uniform[float64](in, 0, radius, c.Batch*rows*columns)))
	if strings.Contains(c.Transposed, name) {
		return t.Reshape(c.Batch, columns, rows).MoveAxis(1, 2)
	}
	return t.Reshape(c.Batch, rows, columns)
}

func productOf[U, T tensor.Number](in *inputs, c productCase) (call func() Result, bytes int) {
	a, b := factorOf[T](in, c, "a", c.M, c.K), factorOf[T](in, c, "b", c.K, c.N)
	return func() Result { return ops.MatMulAs[U](a, b) }, BytesOf(a) + BytesOf(b) + BytesOf(temporary(&in.made, ops.MatMulAs[U](a, b)))
}

// productByBytes casts b from int8, under Fuse.
func productByBytes(in *inputs, c productCase) (call func() Result, bytes int) {
	a, b := factorOf[bf16](in, c, "a", c.M, c.K), factorOf[int8](in, c, "b", c.K, c.N)
	f := ops.Fuse(func(a halves, b *tensor.Tensor[int8]) halves { return ops.MatMul(a, ops.Cast[bf16](b)) })
	return func() Result { return f(a, b) }, BytesOf(a) + BytesOf(b) + BytesOf(temporary(&in.made, f(a, b)))
}

// BenchmarkProducts times MatMul. On a GPU, set LAYOUTTENSOR_CUBLAS=off for the library's own kernels.
func BenchmarkProducts(b *testing.B) {
	dev, list := device.Default(), productsJSON
	if OnCPU() {
		list = cpuProductsJSON
	}
	var cases []productCase
	require.NoError(b, json.Unmarshal(list, &cases))
	rate := CopyRate(b)
	for _, c := range cases {
		b.Run(c.Name, func(b *testing.B) {
			in := &inputs{dev: dev}
			defer in.made.release()
			setUp := map[string]func(*inputs, productCase) (func() Result, int){
				"bfloat16": productOf[bf16, bf16], "float16": productOf[tensor.Float16, tensor.Float16],
				"float32": productOf[f32, f32], "float64": productOf[float64, float64], "int8": productOf[int32, int8],
				"int8 as bfloat16": productByBytes,
			}[c.Type]
			call, bytes := setUp(in, c)
			seconds := timeSteps(b, b.Loop, func() error {
				out := call()
				defer out.Release()
				return out.Err()
			})
			b.ReportMetric(2*float64(c.Batch*c.M*c.K*c.N)/seconds/1e12, "TFLOP/s")
			b.ReportMetric(seconds*rate/float64(bytes), "time/floor")
		})
	}
}
