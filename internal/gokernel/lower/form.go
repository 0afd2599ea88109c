package lower

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/gokernel/fragment"
	"github.com/layouttensor/layouttensor/internal/gokernel/tilecode"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

// A form is all that code depends on of how a tensor lies under its tiles. Sizes and strides stay in
// the parameter, so that a new shape seldom compiles anything.
type form struct {
	// Memory runs along a tile's rows, unless it is transposed. unit says that its elements are adjacent there.
	transposed, unit bool
	// Such runs start at a multiple of two elements and are whole pairs; start at a multiple of 16 bytes; and end at one too.
	paired, aligned, whole bool
	// boxed says that a tensor map can describe the tensor, less the dropped axes, which do not move the address.
	boxed   bool
	dropped uint8
	// pixelRun is how many pixels at a time are adjacent and aligned, where the columns are those of images.
	pixelRun uint8
}

// The copy engine takes strides under maxBoxedStride. maxBoxedSize leaves room for a tile past the edge in its coordinates.
const maxBoxedSize, maxBoxedStride = 1 << 30, 1 << 40

// formAt returns the form of a launch's tensor under a place.
func (k *kernel) formAt(l *Launch, place *tilecode.Place) form {
	if place.Pixels != nil {
		return k.formOfPixels(l, l.tensor(place.Tensor), place)
	}
	return formOf(l.tensor(place.Tensor), place.Axes)
}

func formOf(t *Tensor, axes [2]int) (f form) {
	f.transposed = t.distance(axes[0]) < t.distance(axes[1])
	run := axes[1-ints.OneIf(f.transposed)]
	if f.unit = run != tilecode.NoAxis && (t.Strides[run] == 1 || t.Sizes[run] == 1); !f.unit {
		return f
	}
	size, starts, fits := t.Kind.Size(), int(t.Address), true
	for axis := range t.Rank {
		stride := t.Strides[axis] * size
		switch {
		case axis != axes[0] && axis != axes[1] && (stride == 0 || t.Sizes[axis] == 1):
			f.dropped |= 1 << axis
			continue
		case axis != run && t.Sizes[axis] > 1:
			starts, fits = starts|stride, fits && 0 < stride && stride < maxBoxedStride
		}
		fits = fits && 0 < t.Sizes[axis] && t.Sizes[axis] <= maxBoxedSize
	}
	f.paired, f.aligned = (starts|t.Sizes[run]*size)%(2*size) == 0, starts%fragment.ChunkBytes == 0
	f.whole, f.boxed = f.aligned && t.Sizes[run]*size%fragment.ChunkBytes == 0, f.aligned && fits
	return f
}

// distance ranks the axes by how well memory runs along them. One of size 1 comes just after a unit stride.
func (t *Tensor) distance(axis int) int {
	switch {
	case axis == tilecode.NoAxis:
		return math.MaxInt
	case t.Sizes[axis] == 1:
		return 3
	case t.Strides[axis] == 0:
		return math.MaxInt - 1
	}
	return 2 * ints.Abs(t.Strides[axis])
}

// inPlace reports whether an input of the launch's epilogue is the first tensor itself.
func (l *Launch) inPlace() bool {
	return slices.ContainsFunc(l.Epilogue.Inputs, func(t Tensor) bool { return t.Address == l.Tensors[0].Address })
}

// inputPlace returns where an epilogue reads an input for a store. It leaves out the axes along which that repeats.
func (l *Launch) inputPlace(input int, store tilecode.Place) tilecode.Place {
	t, place := &l.Epilogue.Inputs[input], store
	place.Tensor = len(l.Tensors) + input
	if t.Address == l.Tensors[0].Address {
		return place // or all warps would read a lone row while one of them writes it
	}
	for i, axis := range place.Axes {
		if axis == tilecode.NoAxis || t.Strides[axis] != 0 {
			continue
		}
		if i == 1 && place.Pixels != nil {
			if t.Strides[tilecode.Images] != 0 || t.Strides[tilecode.Height] != 0 {
				continue
			}
			place.Pixels = nil
		}
		place.Axes[i] = tilecode.NoAxis
	}
	return place
}

func (f form) append(key []byte) []byte {
	var bits byte
	for _, set := range [...]bool{f.transposed, f.unit, f.paired, f.aligned, f.whole, f.boxed} {
		bits = bits<<1 | byte(ints.OneIf(set))
	}
	return append(key, bits, f.dropped, f.pixelRun)
}

// A crowding is what a plan depends on of the grid.
type crowding struct {
	// waves is the blocks for each multiprocessor, up to maxResident.
	waves int
	even  [2]bool
}

func crowdingOf(grid [3]int, gpu launch.GPU) crowding {
	return crowding{min(ints.CeilDiv(grid[0]*grid[1]*grid[2], gpu.Multiprocessors), maxResident), [2]bool{grid[0]%2 == 0, grid[1]%2 == 0}}
}

// appendForm appends all that a plan depends on.
func (l *Launch) appendForm(key []byte, k *kernel, gpu launch.GPU) []byte {
	c := crowdingOf(l.Grid, gpu)
	for _, n := range [...]int{
		int(l.Code.Number()), gpu.Capability, gpu.SharedBytes, c.waves, ints.OneIf(c.even[0]), ints.OneIf(c.even[1]),
		l.Tuning.Stages, l.Tuning.Resident, l.Tuning.Cluster, ints.OneIf(l.Tuning.Once),
	} {
		key = binary.AppendUvarint(key, uint64(n))
	}
	for _, v := range k.views {
		key = k.formAt(l, v).append(append(key, byte(l.Tensors[v.Tensor].Kind)))
	}
	e := l.Epilogue
	if e == nil {
		return key
	}
	key = append(key, byte(len(e.Inputs)), byte(len(e.Words)), byte(ints.OneIf(l.inPlace())))
	for _, v := range k.views {
		for i := 0; i < len(e.Inputs) && v.Tensor == 0; i++ {
			place := l.inputPlace(i, *v)
			key = k.formAt(l, &place).append(append(key, byte(e.Inputs[i].Kind), byte(place.Axes[0]), byte(place.Axes[1])))
		}
	}
	return append(key, e.Key...)
}
