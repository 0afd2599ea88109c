package conv

import (
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/cuda"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/internal/prim"
)

// takeEpilogue leaves the task as it is, unless the tile kernel does it and the job's epilogue suits that.
func (t *task) takeEpilogue(j *core.Job) error {
	e := j.Epilogue()
	gpu, onGPU := j.Device.Info().Queue.(cuda.Planner)
	if e == nil || !onGPU {
		return nil
	}
	q, err := gpu.Own()
	if err != nil {
		return err
	}
	if _, pays := t.tilesThatPay(q.Target()); !pays {
		return nil
	}
	operands := make([]operand, loop.In+e.Program.Count(op.Input))
	for axis, size := range t.out.sizes {
		strides, ok := e.StridesAlong(loop.Axis{Size: size, Strides: [loop.MaxOperands]int{loop.Out: t.out.strides[axis]}})
		if !ok {
			return nil
		}
		for i := range operands {
			operands[i].origin, operands[i].sizes[axis], operands[i].strides[axis] = e.Nest.Origins[i], size, strides[i]
		}
	}
	full := 0
	for i, o := range operands {
		full += ints.OneIf(i != loop.Out && i != e.Operand() && o.strides[batch]|o.strides[height]|o.strides[width] != 0)
	}
	if weight, err := q.Weigh(e); err != nil || weight > prim.MaxEpilogueWeight || full > prim.MaxFullInputs {
		return err
	}
	bound, out, err := j.TakeEpilogue()
	if err != nil {
		return err
	}
	t.name, t.out = prim.EpilogueName(e, t.name), operands[loop.Out]
	t.out.kind, t.out.buffer = out.Kind, out.Buffer
	for i, o := range operands[loop.In:] {
		if o.kind, o.buffer = bound.In[i].Kind, bound.In[i].Buffer; i != e.Result {
			t.epilogueInputs = append(t.epilogueInputs, o)
		}
	}
	t.epilogue, err = q.Epilogue(e, t.kind.Partial(), bound.Constants)
	return err
}
