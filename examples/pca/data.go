package main

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/tensorio"
)

// maxVariables keeps the decomposition, which is cubic in them, to about a minute.
const maxVariables = 2048

// samples returns the user's table, or an invented one.
func samples(dev *device.Device, paths []string) (matrix, error) {
	switch len(paths) {
	case 0:
		x := invent(dev, 200_000, 16)
		return x, x.Err()
	case 1:
		return load(dev, paths[0])
	}
	return nil, errors.New("expected one .npy file at most, after the flags")
}

// invent draws samples around three centres, with variables in very different units.
func invent(dev *device.Device, n, variables int) matrix {
	centres := ops.MulScalar(tensor.Randn[float64](dev, 1, 3, variables), 2)
	groups := ops.Rem(tensor.Arange[int64](dev, n), tensor.Scalar[int64](3))
	units := ops.Exp(tensor.Linspace[float64](dev, -5, 5, variables))
	return ops.Mul(ops.Add(ops.Take(centres, groups, 0), tensor.Randn[float64](dev, 2, n, variables)), units)
}

func load(dev *device.Device, path string) (matrix, error) {
	info, err := tensorio.StatNPY(path)
	if err != nil {
		return nil, err
	}
	if s := info.Shape; len(s) != 2 || s[0] < 2 || s[1] < 2 || s[1] > maxVariables {
		return nil, fmt.Errorf("%s has the shape %v, and this example needs 2 or more rows of 2 to %d variables", path, s, maxVariables)
	}
	x, _ := tensorio.LoadNPYAs[float64](dev, path) // x carries the error too
	finite, err := ops.All(ops.Less(ops.Abs(ops.Lazy(x)), tensor.Scalar(math.Inf(1))), 0).ToSlice()
	if column := slices.Index(finite, false); column >= 0 {
		return nil, fmt.Errorf("%s has a NaN or an infinity in column %d, counting from 0", path, column)
	}
	return x, err
}
