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
	// A tensor that fails to load carries the error too.
	switch info.Type {
	case "bool":
		return fmt.Errorf("%s holds bool, and the mean needs integers or floats", path)
	case "float32":
		a, _ := tensorio.LoadNPY[float32](dev, path)
		return report(out, a)
	case "float64":
	default:
		fmt.Fprintf(out, "casting %s to float64, so that nothing overflows\n", info.Type)
	}
	a, _ := tensorio.LoadNPYAs[float64](dev, path)
	return report(out, a)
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
