package cpu

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cpu/blocking"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/cpu/parallel"
	"github.com/layouttensor/layouttensor/internal/cpu/reducer"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

// A reduction is a task with its schedule. An item of its work is one part of the reduced steps,
// for a block of results.
type reduction struct {
	*backend.Reduction
	blocking.Schedule
	*reducer.Reducer
	table *inner.Table
	// partials has the states of every item, if there are several parts.
	partials *backend.Buffer
	group    parallel.Group
	// inPieces marks a sum of several ops that reads at least twice the bytes of its values, and so waits for memory.
	inPieces bool
}

// Reduce runs the task. Of a large expression it first computes the values that repeat.
func (q *Queue) Reduce(task *backend.Reduction) error {
	if task.Op == op.Combine {
		return q.combine(task)
	}
	kept, reduced := &task.Fold.Kept, &task.Fold.Reduced
	if len(task.Program) == 1 || kept.Size()*reduced.Size() <= blocking.MaxElements {
		return q.reduce(task)
	}
	whole := (&blocking.Schedule{Along: task.Fold.Along}).Join(kept, reduced, nil)
	return q.hoist(task.Expression, whole, func(e backend.Expression, nest loop.Nest) error {
		rest := *task
		rest.Expression, rest.Fold = e, nest.Fold(nil)
		return q.reduce(&rest)
	})
}

// reduce reduces each part on its own, and then merges the parts in a tree.
func (q *Queue) reduce(task *backend.Reduction) error {
	node := task.Program.Result()
	r := &reduction{Reduction: task, table: q.Table, Reducer: &reducer.ByKind[node.Kind][task.Op]}
	r.Schedule = blocking.CutFold(task.Fold, blocking.Values{
		Size: r.Size, Vector: r.LoopsIn(r.table).Vector, Depth: r.Depth, Stored: node.Op == op.Input && node.Index == 0,
		Inputs: task.Program.Count(op.Input), Widest: task.Program.Widest(),
	})
	read := 0
	for _, in := range task.In[:task.Program.Count(op.Input)] {
		read += in.Kind.Size()
	}
	r.inPieces = r.Along && r.Crossing == 0 && r.Reducer.Fold == inner.FoldSum && !task.Program.Single() && read >= 2*task.Program.Widest()
	items := r.Kept.Count * r.Parts
	if r.Parts > 1 {
		var err error
		r.partials, err = q.Scratch(dtype.Uint8, items*r.partBytes())
		if err != nil {
			return err
		}
		defer q.FreeScratch(r.partials)
	}
	steps := min(r.PartBlocks, r.Reduced.Count) * r.Reduced.Elements
	q.Tracer.Emit(func() backend.Trace {
		kernel := "across"
		if r.Along {
			kernel = "along"
		}
		return backend.Trace{Op: task.Name, Kernel: kernel, Grid: [3]int{items, 1, 1}, Block: [3]int{steps, r.Kept.Elements, 1}}
	})
	r.each(items, steps, r.reducePart)
	if r.Parts > 1 && r.group.Err() == nil {
		r.each(r.Kept.Count, r.Parts, r.mergeParts)
	}
	return r.group.Err()
}

func (r *reduction) each(items, steps int, do func(w *worker, item int)) {
	parallel.For(items, steps*r.Kept.Elements, func(first, end int) {
		if r.streams() {
			defer r.table.Fence()
		}
		eachItem(&r.group, r.table, &r.Expression, first, end, do)
	})
}

func (r *reduction) streams() bool { return inner.WorthStreaming(r.Out.Buffer.Bytes) }

func (r *reduction) partBytes() int { return r.Kept.Elements * r.StateSize * r.StatesEach() }

func (r *reduction) partial(item int) unsafe.Pointer {
	return unsafe.Add(r.partials.Host, item*r.partBytes())
}

func (r *reduction) reducePart(w *worker, item int) {
	acc, part := w.accumulator(), item%r.Parts
	kept := r.Kept.Block(item/r.Parts, w.keptAxes[:])
	states, results := r.foldPart(w, r.Reducer, &kept, part), kept.Size()
	bytes := results * r.StateSize
	overflowed := r.Scaled != nil && !acc.SurelyFinite(states, results, r.Kind)
	if r.Parts == 1 && !overflowed {
		r.store(w, &kept, states, 1)
		return
	}
	saved := unsafe.Pointer(&acc.Tallies)
	if r.Parts > 1 {
		saved = r.partial(item)
	}
	inner.CopyBytes(saved, states, bytes)
	if overflowed {
		inner.CopyBytes(unsafe.Add(saved, bytes), r.foldPart(w, r.Scaled, &kept, part), bytes)
	} else if r.Scaled != nil {
		acc.Scale(unsafe.Add(saved, bytes), states, results, r.Kind, reducer.SumScale)
	}
	if r.Parts == 1 {
		r.store(w, &kept, saved, r.StatesEach())
	}
}

// foldPart returns a state for each result of a block, over one part of the reduced steps.
func (r *reduction) foldPart(w *worker, how *reducer.Reducer, kept *loop.Nest, part int) unsafe.Pointer {
	acc, first := w.accumulator(), part*r.PartBlocks
	acc.Begin(r.table, how, r.Along, kept.Size(), r.Lanes)
	for i := first; i < min(first+r.PartBlocks, r.Reduced.Count); i++ {
		if reduced := r.Reduced.Block(i, w.reducedAxes[:]); r.InPlace {
			r.takeStored(acc, kept, &reduced)
		} else {
			r.takeComputed(w, kept, &reduced)
		}
	}
	return acc.End()
}

// takeStored takes a block from the input's memory, a plane of two axes at a time.
func (r *reduction) takeStored(acc *reducer.Accumulator, kept, reduced *loop.Nest) {
	row, rows, steps := &kept.Axes[0], &reduced.Axes[0], reduced.Axes[0].Size
	if r.Along {
		row, rows = rows, row
		if len(reduced.Axes) > 1 {
			rows = &reduced.Axes[1]
			steps *= rows.Size
		}
	}
	position := kept.Origins[loop.Position] + reduced.Origins[loop.Position]
	for result := 0; result < acc.Results; result += kept.Axes[0].Size {
		for step, end := 0, reduced.Size(); step < end; step += steps {
			first := unsafe.Add(r.In[0].Buffer.Host, (kept.Offset(loop.In, result)+reduced.Offset(loop.In, step))*r.Size)
			acc.Take(result, inner.Plane{First: first, Length: row.Size, Rows: rows.Size, Pitch: rows.Strides[loop.In] * r.Size}, position+step)
		}
	}
}

// takeComputed evaluates a block, or a tile block by block. Those have whole rows, unless
// there is only one result.
func (r *reduction) takeComputed(w *worker, kept, reduced *loop.Nest) {
	acc, result := w.running, 0
	w.tile = r.Join(kept, reduced, w.tileAxes[:])
	w.eachBlock(&w.tile, r.Crossing, min(prefetchedBlockBytes/r.Program.Widest(), blocking.MaxElements), func(block *loop.Nest) {
		size, length := block.Size(), acc.Results
		if r.Along {
			length = min(reduced.Size(), size)
		}
		switch {
		case r.addsNothing(w, block):
		case r.inPieces && acc.Results == 1:
			r.addInPieces(w, block)
		default:
			acc.Take(result, inner.Plane{First: r.valuesOf(w, block), Length: length, Rows: size / length, Pitch: length * r.Size}, block.Origins[loop.Position])
		}
		if r.Along {
			result += size / length
		}
	})
}

// valuesOf computes those of a block.
func (r *reduction) valuesOf(w *worker, block *loop.Nest) unsafe.Pointer {
	values := unsafe.Pointer(&w.values)
	if suitsStrips(&r.Expression, block) {
		w.planStrips(block, values)
		w.strips.run(0, block.Size())
		return values
	}
	if r.Crossing != 0 {
		w.planRowsAhead(block)
	}
	values = w.evaluate(block, values)
	w.ahead.ask(w.table, w.ahead.left)
	return values
}

// addInPieces adds a block to a single sum, a few strips at a time, since memory is idle while it adds. Without
// strips it takes the same pieces, or the order of the terms would depend on the size of a buffer.
func (r *reduction) addInPieces(w *worker, block *loop.Nest) {
	size, piece, room := block.Size(), fusedBlockBytes/r.Program.Widest(), unsafe.Pointer(&w.values)
	add := func(values unsafe.Pointer, n int) {
		w.running.Take(0, inner.Plane{First: values, Length: n, Rows: 1, Pitch: n * r.Size}, 0)
	}
	if !suitsStrips(&r.Expression, block) {
		values := w.evaluate(block, room)
		for start := 0; start < size; start += piece {
			add(unsafe.Add(values, start*r.Size), min(piece, size-start))
		}
		return
	}
	w.planStrips(block, room)
	for ; size > piece; size -= piece {
		w.strips.run(0, piece)
		add(room, piece)
		w.strips.skip(piece, room)
	}
	w.strips.run(0, size)
	add(room, size)
}

// addsNothing reports whether a sum would get only the zeros of a triangle from a block.
func (r *reduction) addsNothing(w *worker, block *loop.Nest) bool {
	node := r.Program.Result()
	return r.Reducer.Fold == inner.FoldSum && node.Op == op.Keep && w.dropping(block)>>node.Index&1 != 0
}

func (r *reduction) mergeParts(w *worker, block int) {
	kept := r.Kept.Block(block, w.axes[:])
	first := block * r.Parts
	r.MergeParts(r.table, r.partial(first), r.partBytes(), r.Parts, kept.Size())
	r.store(w, &kept, r.partial(first), r.StatesEach())
}

// store writes a block of results, given so many states for each.
func (r *reduction) store(w *worker, kept *loop.Nest, states unsafe.Pointer, each int) {
	r.Conclude(w.accumulator(), states, kept.Size(), each, r.Reduction.Fold.Reduced.Size())
	if r.Kind != r.Out.Kind {
		r.table.Casts[r.Kind][r.Out.Kind](unsafe.Pointer(&w.values), states, nil, kept.Size())
		states = unsafe.Pointer(&w.values)
	}
	r.table.StoreBlock(r.Out.Kind.Size(), kept, r.Out.Buffer.Host, states, r.streams())
}
