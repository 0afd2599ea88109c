package core

import (
	"slices"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/fuse"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

// This file lets a job do the work of its neighbours: the casts of its operands, and the elementwise
// ops on its result. What it does not take runs apart.

// Uncast returns the ready tensor of which an operand is a cast that has not run, or nil. A job that
// reads it need not make the operand ready.
func (j *Job) Uncast(operand int) *Tensor {
	if cast := j.castOf(operand); cast != nil { // The plan keeps the memory, and the operand has the faults.
		return newTensor(j.Device, j.fused.fromBase(cast.From.Value), cast.From.Kind, viewOf(cast.From))
	}
	d := j.Operands[operand].deferred
	if j.announcing != nil || d == nil || d.formula.Op != op.Cast || !j.InPlace(d.operands[0]) {
		return nil
	}
	// Where this fails, so does the cast, which then gives the error.
	t := &Tensor{source: d.operands[0].source}
	if t.storage.stale() {
		return nil
	}
	t.storage.settle(j.Name, reading)
	if !t.storage.pin() {
		return nil
	}
	j.pinned, j.checks = append(j.pinned, t), j.checks.Union(t.checks())
	return t
}

func (j *Job) castOf(operand int) *fuse.Cast {
	if j.fused == nil {
		return nil
	}
	casts := j.fused.current().Casts
	if i := slices.IndexFunc(casts, func(c fuse.Cast) bool { return c.Operand == operand }); i >= 0 {
		return &casts[i]
	}
	return nil
}

// runCast gives an operand its memory, if the plan has left its cast to wait.
func (j *Job) runCast(operand int) error {
	cast := j.castOf(operand)
	if cast == nil {
		return nil
	}
	x := j.fused
	value := x.current().Buffers[operand]
	if x.buffers[value] == nil {
		if err := x.group(&x.plan.Tasks[cast.Task]); err != nil {
			return err
		}
	}
	j.Operands[operand].storage.buffer = x.buffers[value]
	return nil
}

// Epilogue returns the work on its one result that the job may take, or nil.
func (j *Job) Epilogue() *backend.Epilogue {
	if j.fused == nil {
		return nil
	}
	return j.fused.current().Epilogue
}

// TakeEpilogue returns the epilogue's operands. The job must then run it, and makes no result.
func (j *Job) TakeEpilogue() (e backend.Expression, out backend.Operand, err error) {
	x := j.fused
	if err := x.bind(&x.plan.Tasks[x.at+1]); err != nil {
		return e, out, err
	}
	j.tookEpilogue = true
	e, out = j.Epilogue().Bind(x.taskBuffers, x.taskConstants)
	return e, out, nil
}
