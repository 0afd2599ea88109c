package matmul

import (
	"slices"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/cuda"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/internal/prim"
	"github.com/layouttensor/layouttensor/kernels"
)

// This file decides which of a product's neighbours run in its kernel: the casts of its factors, and an epilogue.

const (
	// A tile kernel casts a factor again for each tile along the other's side. Past maxCastSide, a pass of its own is quicker.
	maxCastSide = 1024
	// Under minCrossing elements, the order of memory matters less than a launch.
	minCrossing = 1 << 14
)

// epilogueIn is the operand for the first input of an epilogue.
const epilogueIn = loop.In + 2

// readyFactor returns an operand in memory, or what that is a cast of if a kernel may read it instead.
func readyFactor(j *core.Job, operand int) (*core.Tensor, error) {
	_, onGPU := j.Device.Info().Queue.(cuda.Planner)
	if t := j.Uncast(operand); t != nil && loadsAs(t.Kind(), j.Operands[operand].Kind()) && (onGPU || t.Kind() == dtype.Int8) &&
		t.View().Layout.Rank() > 0 && matricesOf(t.View(), operand == 1).regular() {
		return t, nil
	}
	return j.ReadyAt(operand)
}

// loadsAs reports whether some kernel loads one kind as another.
func loadsAs(stored, kind dtype.Kind) bool {
	isHalf := kind.IsFloat() && kind != kind.Partial()
	return stored == dtype.Int8 && (isHalf || kind == dtype.Float32) || stored == dtype.Float32 && isHalf
}

// casts reports whether the kernel would cast a factor.
func (t *task) casts(operand int) bool { return t.kinds[operand] != t.kind }

// coresRead reports whether the kernels without tensor cores can read the factors.
func (t *task) coresRead() bool {
	left, right := t.kinds[loop.In], t.kinds[loop.In+1]
	return left == t.kind && (right == t.kind || right == dtype.Int8) || right == t.kind && left == dtype.Int8
}

// absorb returns a factor that must be cast first, or else -1. Then it has taken the job's epilogue, if that pays.
func (t *task) absorb(j *core.Job) (castFirst int, err error) {
	e := j.Epilogue()
	gpu, onGPU := j.Device.Info().Queue.(cuda.Planner)
	if !onGPU || e == nil && !t.casts(loop.In) && !t.casts(loop.In+1) {
		return -1, nil
	}
	q, err := gpu.Own()
	if err != nil {
		return -1, err
	}
	r, err := t.route(q)
	if err != nil {
		return -1, err
	}
	for factor := range 2 {
		if t.casts(loop.In+factor) && !t.castsOnLoad(q, r.path, loop.In+factor) {
			return factor, nil
		}
	}
	if e == nil || !t.takesEpilogues(r.path) {
		return -1, nil
	}
	return -1, t.takeEpilogue(j, q, e)
}

func (t *task) takesEpilogues(via path) bool {
	_, thin := t.thin()
	return via == viaTiles || via == viaCores && thin && len(t.product.batch.Axes) <= kernels.EpilogueBatchAxes
}

func (t *task) castsOnLoad(q *cuda.Queue, via path, operand int) bool {
	if via != viaTiles {
		return t.coresRead() && prefersCores(q.Target(), t)
	}
	if operand == t.product.left {
		return t.product.columns.Size <= maxCastSide
	}
	return t.product.rows.Size <= maxCastSide
}

// takeEpilogue leaves the task as it is unless the epilogue suits the kernel.
func (t *task) takeEpilogue(j *core.Job, q *cuda.Queue, e *backend.Epilogue) error {
	operands := operandsOf(e)
	p, suits := t.product.followedBy(e, operands)
	if !suits {
		return nil
	}
	if weight, err := q.Weigh(e); err != nil || weight > prim.MaxEpilogueWeight {
		return err
	}
	bound, out, err := j.TakeEpilogue()
	if err != nil {
		return err
	}
	t.name, t.product, t.epilogueInputs = prim.EpilogueName(e, t.name), p, len(operands)-1
	t.kinds[loop.Out], t.buffers[loop.Out] = out.Kind, out.Buffer
	for _, o := range operands[1:] {
		in := bound.In[o.inEpilogue-loop.In]
		t.kinds[o.inProduct], t.buffers[o.inProduct] = in.Kind, in.Buffer
	}
	t.epilogue, err = q.Epilogue(e, sumKind(t.kind), bound.Constants)
	return err
}

// An epilogueOperand has the places of one tensor among the operands of two nests.
type epilogueOperand struct{ inEpilogue, inProduct int }

// operandsOf lists an epilogue's destination, and its inputs other than the product.
func operandsOf(e *backend.Epilogue) []epilogueOperand {
	operands := append(make([]epilogueOperand, 0, loop.MaxInputs), epilogueOperand{loop.Out, loop.Out})
	for input := range e.Program.Count(op.Input) {
		if input != e.Result {
			operands = append(operands, epilogueOperand{loop.In + input, epilogueIn + len(operands) - 1})
		}
	}
	return operands
}

// followedBy returns the product with an epilogue's operands. It fails unless they have a stride
// along each of its loops, and few are large, and those run along the result's lines.
func (p product) followedBy(e *backend.Epilogue, operands []epilogueOperand) (product, bool) {
	if operands[len(operands)-1].inProduct >= loop.MaxOperands {
		return p, false
	}
	follow := func(axis *loop.Axis) bool {
		strides, ok := e.StridesAlong(*axis)
		for _, o := range operands {
			axis.Strides[o.inProduct] = strides[o.inEpilogue]
		}
		return ok
	}
	p.batch.Axes = slices.Clone(p.batch.Axes)
	suits, full := follow(&p.rows) && follow(&p.columns), 0
	for i := range p.batch.Axes {
		suits = suits && follow(&p.batch.Axes[i])
	}
	for _, o := range operands {
		p.batch.Origins[o.inProduct] = e.Nest.Origins[o.inEpilogue]
		if down, along := p.rows.Strides[o.inProduct], p.columns.Strides[o.inProduct]; down != 0 && along != 0 {
			suits = suits && (along == 1 || p.results() < minCrossing)
			full += ints.OneIf(o.inProduct != loop.Out)
		}
	}
	return p, suits && full <= prim.MaxFullInputs
}
