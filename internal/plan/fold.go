package plan

import "slices"

// Fold is the loops of a reduction, in two groups: each step of Kept is one
// element of the result, and Reduced is the steps that combine into it.
type Fold struct {
	Kept, Reduced Nest
	// Along reports that the input's memory runs along a reduced axis.
	Along bool
}

// Fold groups a nest that is led by its input. The result has a stride of 0 on
// the reduced axes.
func (n Nest) Fold() Fold {
	f := Fold{Kept: Nest{Origins: n.Origins}, Along: n.Axes[0].Strides[Out] == 0}
	for _, axis := range n.Axes {
		group := &f.Kept
		if axis.Strides[Out] == 0 {
			group = &f.Reduced
		}
		group.Axes = append(group.Axes, axis)
	}
	f.Kept.merge()
	f.Reduced.merge()
	return f
}

// InParts divides a fold in two. The first reduces each of parts ranges of
// Reduced to a dense array of Kept.Size() × parts partial results, with part p at
// p × partStride; the second combines those.
func (f Fold) InParts(parts int) (first Fold, partStride int, second Fold) {
	// Neighbouring workers should write neighbouring partial results.
	stride, partStride := 1, f.Kept.Size()
	if f.Along {
		stride, partStride = parts, 1
	}
	first, second = f, f
	first.Kept.Axes, second.Kept.Axes = slices.Clone(f.Kept.Axes), slices.Clone(f.Kept.Axes)
	first.Kept.Origins[Out], second.Kept.Origins[In] = 0, 0
	for i, axis := range f.Kept.Axes {
		first.Kept.Axes[i].Strides[Out], second.Kept.Axes[i].Strides[In] = stride, stride
		stride *= axis.Size
	}
	second.Kept.merge()
	second.Reduced = Nest{Axes: []Axis{{Size: parts, Strides: [MaxOperands]int{In: partStride}}}}
	return first, partStride, second
}
