package display

import (
	"errors"
	"slices"

	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/layout"
)

const (
	opName = "Print"
	// NumPy's defaults: past threshold elements, it shows edgeItems at each end of an axis.
	threshold = 1000
	edgeItems = 3
	// maxShown bounds what NumPy lets grow as 6^rank. Up to rank 5 it changes nothing.
	maxShown = 10_000
)

// edges are the positions that are shown of an axis: the first head and the last tail.
type edges struct{ size, head, tail int }

func (e edges) count() int { return e.head + e.tail }

func (e edges) abridged() bool { return e.count() < e.size }

// An excerpt is the part of a tensor that is shown, axis by axis.
type excerpt []edges

// excerptOf serves the inner axes first, so that it is the outer ones that
// shrink to keep within maxShown.
func excerptOf(l layout.Layout) excerpt {
	shown := make(excerpt, l.Rank())
	room := maxShown
	for axis, size := range slices.Backward(l.Shape()) {
		e := edges{size: size, head: size}
		if l.Size() > threshold && size > 2*edgeItems {
			e.head, e.tail = edgeItems, edgeItems
		}
		if e.count() > room {
			e.head, e.tail = 1, min(room-1, 1)
		}
		shown[axis] = e
		room /= e.count()
	}
	return shown
}

// fetch returns the shown elements in row-major order. It gathers them on the
// tensor's device, so that one transfer brings them all.
func (x excerpt) fetch(t *core.Tensor, kind dtype.Kind) ([]dtype.Value, error) {
	if !slices.ContainsFunc(x, edges.abridged) {
		return download(t, kind)
	}
	shape := make([]int, len(x))
	for axis, e := range x {
		shape[axis] = e.count()
	}
	gathered := core.Full(opName, t.Device(), kind, layout.RowMajor(shape...), dtype.Value{})
	defer gathered.Release()
	if err := x.gather(gathered, t, 0); err != nil {
		return nil, err
	}
	return download(gathered, kind)
}

// gather copies the shown elements of src to dst. The two already agree on the
// axes before axis.
func (x excerpt) gather(dst, src *core.Tensor, axis int) error {
	if axis == len(x) {
		return core.Assign(dst, src)
	}
	e := x[axis]
	if err := x.gatherRun(dst, src, axis, 0, 0, e.head); err != nil || e.tail == 0 {
		return err
	}
	return x.gatherRun(dst, src, axis, e.head, e.size-e.tail, e.tail)
}

func (x excerpt) gatherRun(dst, src *core.Tensor, axis, to, from, count int) error {
	run := narrow(src, axis, from, count)
	if count == 1 || !errors.Is(run.Err(), fault.ErrLayout) {
		return x.gather(narrow(dst, axis, to, count), run, axis+1)
	}
	// The run crosses the parts of a nested mode, and single positions never do.
	for i := range count {
		if err := x.gatherRun(dst, src, axis, to+i, from+i, 1); err != nil {
			return err
		}
	}
	return nil
}

func narrow(t *core.Tensor, axis, start, count int) *core.Tensor {
	return t.Slice(append(make([]core.Range, axis), core.Range{Start: start, Stop: start + count, HasStop: true}))
}

func download(t *core.Tensor, kind dtype.Kind) ([]dtype.Value, error) {
	bytes, err := t.ToHost(opName)
	if err != nil {
		return nil, err
	}
	size := kind.Size()
	values := make([]dtype.Value, len(bytes)/size)
	for i := range values {
		copy(values[i][:size], bytes[i*size:])
	}
	return values, nil
}
