// Package conv is the family of convolutions. No side of it copies the windows out of the image.
package conv

import (
	"fmt"
	"math"

	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/prim"
	"github.com/layouttensor/layouttensor/layout"
)

// Options are nn.ConvOptions.
type Options struct {
	Stride, Padding, Dilation [2]int
	Groups                    int
}

const name = "Conv2D"

// Conv2D is nn.Conv2D.
func Conv2D(x, weight *core.Tensor, o Options) *core.Tensor {
	if suitsProduct(x, weight, o) {
		return core.Compose(name, asProduct, x, weight)
	}
	build := func(j *core.Job) error { return convolve(j, o) }
	return core.Record(core.Call{Name: name, Results: 1, Unique: true, Absorbs: true, Build: build}, x, weight)[0]
}

func convolve(j *core.Job, o Options) error {
	o, err := o.filled()
	if err != nil {
		return err
	}
	result, err := resultLayout(j.Operands[0].View().Layout.Shape(), j.Operands[1].View().Layout.Shape(), o)
	if err != nil {
		return err
	}
	kind := j.Operands[0].Kind()
	if err := j.Announce(kind, result); err != nil {
		return err
	}
	inputs, err := j.Ready()
	if err != nil {
		return err
	}
	if result.Size() == 0 || inputs[0].View().Layout.Size() == 0 {
		out, err := j.NewResult(kind, result)
		if err != nil || result.Size() == 0 {
			return err
		}
		return out.Fill(j.Name, dtype.Value{})
	}
	for i, t := range inputs {
		if !prim.HasStrides(t.View().Layout) {
			if inputs[i], err = j.Temporary(j.Clone(t)); err != nil {
				return err
			}
		}
	}
	t := newTask(j.Name, result, inputs[0], inputs[1], o)
	if err := t.takeEpilogue(j); err != nil {
		return err
	}
	if t.epilogue == nil {
		out, err := j.NewResult(kind, result)
		if err != nil {
			return err
		}
		t.out.buffer = out.Buffer()
	}
	return prim.Run(j.Device, t)
}

// filled checks the options, and puts ones for the zeros that mean them.
func (o Options) filled() (Options, error) {
	for i, n := range [...]int{o.Stride[0], o.Stride[1], o.Padding[0], o.Padding[1], o.Dilation[0], o.Dilation[1], o.Groups} {
		if n < 0 || n > math.MaxInt32 {
			option := [...]string{"Stride", "Padding", "Dilation", "Groups"}[i/2]
			return o, fmt.Errorf("%w: %s has %d, and must be from 0 to 2^31-1", fault.ErrValue, option, n)
		}
	}
	for i := range 2 {
		o.Stride[i], o.Dilation[i] = max(o.Stride[i], 1), max(o.Dilation[i], 1)
	}
	o.Groups = max(o.Groups, 1)
	return o, nil
}

// resultLayout checks the shapes.
func resultLayout(x, weight []int, o Options) (layout.Layout, error) {
	bad := func(format string, args ...any) (layout.Layout, error) {
		return layout.Layout{}, fmt.Errorf("%w: "+format, append([]any{fault.ErrShape}, args...)...)
	}
	switch {
	case len(x) != 4:
		return bad("x needs the axes (N, C, H, W): Unsqueeze(0) makes a batch of one image")
	case len(weight) != 4:
		return bad("weight needs the axes (out, C/groups, kH, kW)")
	case x[channels]%o.Groups != 0:
		return bad("%d groups do not divide the %d channels of x", o.Groups, x[channels])
	case weight[0]%o.Groups != 0:
		return bad("%d groups do not divide the %d filters", o.Groups, weight[0])
	case weight[channels] != x[channels]/o.Groups:
		return bad("the filters have %d channels, and x has %d for each of %d groups", weight[channels], x[channels]/o.Groups, o.Groups)
	}
	shape := []int{x[0], weight[0], 0, 0}
	for i, side := range [...]string{"height", "width"} {
		taps, padded := weight[height+i], x[height+i]+2*o.Padding[i]
		switch {
		case taps == 0:
			return bad("the filters have no %s", side)
		case padded < 0:
			return bad("the padded %s overflows", side)
		case padded == 0 || taps-1 > (padded-1)/o.Dilation[i]:
			return bad("a filter's %s of %d, with a dilation of %d, does not fit the padded image's of %d", side, taps, o.Dilation[i], padded)
		}
		shape[height+i] = (padded-1-(taps-1)*o.Dilation[i])/o.Stride[i] + 1
	}
	return core.RowMajor(shape)
}
