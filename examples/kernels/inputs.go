package main

import (
	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/tensor"
)

// inputs makes the tensors for one check. Outputs are random too, so that an element
// which a kernel misses stands out.
type inputs struct {
	dev        *device.Device
	rows, cols int
	// arrange, if set, returns the same values in another layout.
	arrange func(floats) floats
	seed    uint64
}

func (in *inputs) random(shape ...int) floats {
	in.seed++
	a := tensor.Rand[float32](in.dev, in.seed, shape...)
	if in.arrange != nil {
		return in.arrange(a)
	}
	return a
}

func (in *inputs) matrix() floats { return in.random(in.rows, in.cols) }
func (in *inputs) vector() floats { return in.random(in.rows * in.cols) }
