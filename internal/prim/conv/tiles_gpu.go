package conv

import (
	"errors"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/gokernel/lower"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/internal/ir/scalar"
	"github.com/layouttensor/layouttensor/internal/prim"
	"github.com/layouttensor/layouttensor/kernels"
)

// A tiledTask queues a task by a tiling.
type tiledTask struct {
	*task
	tiling
	queue   prim.TileQueue
	address func(*backend.Buffer) uint64
	// scratch has the copies of operands.
	scratch []*backend.Buffer
}

// A grouped operand has the sizes of one group, and the step to the next.
type grouped struct {
	operand
	// axis is the one that is split.
	axis, step int
}

func (t *task) split(o operand, axis int) grouped {
	o.sizes[axis] /= t.Groups
	return grouped{o, axis, o.sizes[axis] * o.strides[axis] * ints.OneIf(t.Groups > 1)}
}

func (t *tiledTask) run() error {
	defer func() {
		for _, buffer := range t.scratch {
			t.queue.FreeScratch(buffer)
		}
	}()
	out, x, weight := t.split(t.out, channels), t.split(t.x, channels), t.split(t.weight, batch)
	window := t.windowOn(&x.operand)
	for _, o := range [...]*grouped{&weight, &x} {
		if err := t.pack(o); err != nil {
			return err
		}
	}
	for image := 0; image < x.sizes[batch]; image += t.images {
		images := min(t.images, x.sizes[batch]-image)
		for group := 0; group < t.Groups; group += t.groups {
			part := func(o grouped) lower.Tensor {
				o.origin, o.sizes[batch] = o.origin+image*o.strides[batch], images
				return t.tensor(o, group)
			}
			w := t.tensor(weight, group)
			for _, axes := range [...]*[4]int{&w.Sizes, &w.Strides} {
				*axes = [4]int{axes[height], axes[width], axes[batch], axes[channels]}
			}
			// The kernel does not read its fixed parameter, which comes last.
			l := &lower.Launch{Code: t.code, Grid: t.gridOf(t.tiling, images), Tensors: []lower.Tensor{part(out), part(x), w}, Values: [][]byte{window}}
			if t.epilogue != nil {
				l.Epilogue = new(*t.epilogue)
				for _, input := range t.epilogueInputs {
					l.Epilogue.Inputs = append(l.Epilogue.Inputs, part(t.split(input, channels)))
				}
			}
			if err := t.queue.RunTiles(t.name, l, nil, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// windowOn returns a tile.Window with a place for each result. Where it can, it narrows x to the pixels that are read.
func (t *task) windowOn(x *operand) []byte {
	taps, stride := t.weight.sizes[height:], t.Stride
	for i := range 2 {
		switch axis := height + i; {
		case taps[i] == 1 && t.Padding[i] == 0:
			x.sizes[axis], x.strides[axis], stride[i] = t.out.sizes[axis], x.strides[axis]*stride[i], 1
		case t.out.sizes[axis] == 1:
			stride[i] = x.sizes[axis] + 2*t.Padding[i] - (taps[i]-1)*t.Dilation[i]
		}
	}
	return prim.Words(taps[0], taps[1], stride[0], stride[1], t.Padding[0], t.Padding[1], t.Dilation[0], t.Dilation[1])
}

// tensor returns the groups of one launch.
func (t *tiledTask) tensor(o grouped, first int) lower.Tensor {
	o.sizes[o.axis] *= t.groups
	address := launch.Array{Kind: o.kind, Address: t.address(o.buffer)}.At(o.origin + first*o.step)
	return lower.Tensor{Kind: o.kind, Address: address, Rank: len(o.sizes), Sizes: o.sizes, Strides: o.strides}
}

// isPacked reports whether an operand's channels are adjacent, and start a vector at each pixel. Otherwise the kernel would
// load it element by element, which is many times slower.
func (t *tiledTask) isPacked(o *grouped) bool {
	steps := o.strides[batch] | o.strides[height] | o.strides[width] | o.step
	return (o.sizes[channels] == 1 || o.strides[channels] == 1) && (t.tensor(*o, 0).Address|uint64(steps*t.kind.Size()))%kernels.VectorBytes == 0
}

// pack copies an operand with its channels last, unless it is so. Nothing reads the gaps after those.
func (t *tiledTask) pack(o *grouped) error {
	if t.isPacked(o) {
		return nil
	}
	copying := &backend.Elementwise{Name: t.name, Expression: backend.Expression{Program: scalar.Program{{Op: op.Input, Kind: t.kind}}}}
	copying.In[0], copying.Nest.Origins[loop.In] = backend.Operand{Kind: t.kind, Buffer: o.buffer}, o.origin
	packed, elements := *o, 1
	add := func(size int, stride *int) {
		copying.Nest.Axes = append(copying.Nest.Axes, loop.Axis{Size: size, Strides: [loop.MaxOperands]int{loop.Out: elements, loop.In: *stride}})
		*stride, elements = elements, ints.RoundUp(elements*size, kernels.VectorBytes/t.kind.Size())
	}
	for _, axis := range [...]int{channels, width, height, batch} {
		if axis == channels || o.strides[axis] != 0 { // what repeats is copied once
			add(o.sizes[axis], &packed.strides[axis])
		}
		if axis == o.axis && (o.step != 0 || axis == channels) {
			add(t.Groups, &packed.step)
		}
	}
	buffer, err := t.queue.Scratch(t.kind, elements)
	if errors.Is(err, fault.ErrOutOfMemory) {
		return nil // the slow loads give the same bits
	} else if err != nil {
		return err
	}
	packed.buffer, packed.origin = buffer, 0
	*o, t.scratch, copying.Out = packed, append(t.scratch, buffer), backend.Operand{Kind: t.kind, Buffer: buffer}
	copying.Nest.Merge()
	return t.queue.Elementwise(copying)
}
