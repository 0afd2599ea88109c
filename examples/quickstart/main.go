// Quickstart takes the mean of the lower triangle of (a + 10) + aᵀ, on the GPU if
// there is one, and shows the layouts and the kernels that it took.
//
//	go run ./examples/quickstart [matrix.npy]
package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/tensorio"
)

// report runs the computation. The last line that it prints is the mean.
func report[T float32 | float64](out io.Writer, a *tensor.Tensor[T]) error {
	if err := a.Err(); err != nil {
		return err
	}
	dev := a.Device()
	fmt.Fprintf(out, "device: %v (%s)\n", dev, dev.Properties().Model)
	fmt.Fprintln(out, "layout of a:    ", a.Layout())
	fmt.Fprintln(out, "layout of a.T():", a.T().Layout()) // a view: nothing is copied

	stop := dev.Trace(func(launch device.Launch) { fmt.Fprintln(out, "launch", launch) })
	defer stop()

	lower := ops.Tril(ops.Add(ops.AddScalar(a, 10), a.T()), 0)
	mean, err := ops.Mean(lower).Item() // one error check for the whole chain
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "layout of the triangle:", lower.Layout())
	fmt.Fprintln(out, "mean:", mean)
	return nil
}

// reportFile picks the Go type for the file's elements.
func reportFile(out io.Writer, dev *device.Device, path string) error {
	info, err := tensorio.StatNPY(path)
	if err != nil {
		return err
	}
	if len(info.Shape) != 2 || info.Shape[0] != info.Shape[1] {
		return fmt.Errorf("%s has the shape %v, and a + aᵀ needs a square 2-D matrix", path, info.Shape)
	}
	switch info.Type {
	case "float32":
		return report(out, load[float32](dev, path))
	case "float64":
		return report(out, load[float64](dev, path))
	}
	loadWide, isNumber := wideLoaders[info.Type]
	if !isNumber {
		return fmt.Errorf("%s holds %s, and the mean needs integers or floats", path, info.Type)
	}
	fmt.Fprintf(out, "casting %s to float64, so that nothing overflows\n", info.Type)
	return report(out, loadWide(dev, path))
}

func load[T tensor.Number](dev *device.Device, path string) *tensor.Tensor[T] {
	a, _ := tensorio.LoadNPY[T](dev, path) // a carries the error too
	return a
}

func loadAsFloat64[T tensor.Number](dev *device.Device, path string) *tensor.Tensor[float64] {
	return ops.Cast[float64](load[T](dev, path))
}

var wideLoaders = map[string]func(*device.Device, string) *tensor.Tensor[float64]{
	"int8": loadAsFloat64[int8], "uint8": loadAsFloat64[uint8],
	"int16": loadAsFloat64[int16], "uint16": loadAsFloat64[uint16],
	"int32": loadAsFloat64[int32], "uint32": loadAsFloat64[uint32],
	"int64": loadAsFloat64[int64], "uint64": loadAsFloat64[uint64],
	"float16": loadAsFloat64[tensor.Float16],
}

const usage = `usage: quickstart [matrix.npy]

Prints the mean of the lower triangle of (a + 10) + aᵀ, zeros above it included.
a is the square matrix of integers or floats in the file, or else 0..15 as 4×4.
LAYOUTTENSOR_DEVICE=cpu, cuda or cuda:N chooses the device.
`

// run returns the exit code.
func run(args []string, stdout, stderr io.Writer) int {
	var err error
	switch {
	case len(args) == 0:
		err = report(stdout, tensor.Arange[float32](device.Default(), 16).Reshape(4, 4))
	case slices.Contains([]string{"-h", "-help", "--help"}, args[0]):
		fmt.Fprint(stdout, usage)
	case len(args) > 1 || strings.HasPrefix(args[0], "-"):
		fmt.Fprintf(stderr, "quickstart: expected one file at most, and got %q\n%s", args, usage)
		return 2
	default:
		err = reportFile(stdout, device.Default(), args[0])
	}
	if err != nil {
		fmt.Fprintln(stderr, "quickstart:", err)
		return 1
	}
	return 0
}

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }
