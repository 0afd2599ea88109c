// Package reducer has the arithmetic of each reduction on the CPU, and the running results that it
// works on.
package reducer

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

// A Reducer is the arithmetic of one reduction on one kind. It keeps a state for each result.
type Reducer struct {
	// Size is the bytes of a value.
	Size, StateSize int
	// Depth is the fewest steps that pay for what absorb does for each state.
	Depth int
	// Fold and value name its loops in a table.
	Fold  int
	value dtype.Kind
	order simd.Order
	// start sets n states to that of no values.
	start  func(states unsafe.Pointer, n int)
	absorb func(acc *Accumulator, states unsafe.Pointer, in batch)
	Merge  func(t *inner.Table, states, others unsafe.Pointer, n int)
	// Finish replaces n states of so many steps with adjacent results of this kind.
	// It is nil where the states are the results.
	Finish func(acc *Accumulator, states unsafe.Pointer, n, steps int)
	Kind   dtype.Kind
	// Scaled, for a sum whose states can overflow, adds the same values times SumScale.
	Scaled *Reducer
}

// LoopsIn returns the reducer's loops for one instruction set.
func (r *Reducer) LoopsIn(t *inner.Table) *inner.FoldLoops { return &t.Folds[r.Fold][r.value] }

// tallyDepth is for reducers that take the tallies of each batch into their states one by one.
const tallyDepth = 16

// ByKind has the reducer for each kind of value and each reduction.
var ByKind = func() (all [dtype.Count][op.ReductionCount]Reducer) {
	for kind := range dtype.Count {
		sums, searches := inner.SumKind(kind), searching[int32]
		if kind.Size() == 8 {
			searches = searching[int64]
		}
		all[kind] = [op.ReductionCount]Reducer{
			op.Sum: repeating(op.Add, sums, 0), op.Mean: averaging(sums), op.Prod: repeating(op.Mul, sums, 1),
			op.Min: repeating(op.Minimum, kind, math.Inf(1)), op.Max: repeating(op.Maximum, kind, math.Inf(-1)),
			op.ArgMin: searches(), op.ArgMax: searches(),
			op.Var: spreading(kind, false), op.Std: spreading(kind, true),
		}
		if kind == dtype.Bool {
			all[kind][op.Max] = repeating(op.Maximum, kind, 0)
		} else if kind.IsFloat() {
			all[kind][op.Prod] = multiplying()
		}
		for how := range op.ReductionCount {
			r := &all[kind][how]
			r.value, r.Size, r.Fold = kind, kind.Size(), foldingOf[how]
			r.order = inner.OrderOf(kind, how == op.Min || how == op.ArgMin)
			// The other floats are added in a kind of far greater range.
			if foldingOf[how] == inner.FoldSum && (kind == dtype.Float64 || kind == dtype.BFloat16) {
				r.Scaled = scaledSum(*r, kind)
			}
		}
	}
	return all
}()

// repeating repeats an op, with states of a kind.
func repeating(code op.Code, kind dtype.Kind, identity float64) Reducer {
	value := dtype.FromFloat64(kind, identity)
	return Reducer{
		StateSize: kind.Size(), Kind: kind, Depth: 1,
		start:  func(states unsafe.Pointer, n int) { inner.FillWith(states, value, kind.Size(), n) },
		absorb: func(acc *Accumulator, states unsafe.Pointer, in batch) { acc.run(states, in.Plane) },
		Merge: func(t *inner.Table, states, others unsafe.Pointer, n int) {
			t.Ops[code][kind](states, states, others, nil, n)
		},
	}
}

func averaging(kind dtype.Kind) Reducer {
	r := repeating(op.Add, kind, 0)
	r.Finish = func(acc *Accumulator, states unsafe.Pointer, n, steps int) {
		const few = 512 // so that the divisors leave the cache to the sums
		code, by := op.Div, float64(steps)
		if bits.OnesCount(uint(steps)) == 1 {
			code, by = op.Mul, 1/by // which is exact, and quicker
		}
		divisors := acc.Divisors.Filled(dtype.FromFloat64(kind, by), kind.Size(), min(n, few))
		for done := 0; done < n; done += few {
			sums := unsafe.Add(states, done*kind.Size())
			acc.Table.Ops[code][kind](sums, sums, divisors, nil, min(n-done, few))
		}
	}
	return r
}

var foldingOf = [op.ReductionCount]int{
	op.Sum: inner.FoldSum, op.Mean: inner.FoldSum, op.Prod: inner.FoldProd, op.Min: inner.FoldMax, op.Max: inner.FoldMax,
	op.ArgMin: inner.FoldArgMax, op.ArgMax: inner.FoldArgMax, op.Var: inner.FoldMoments, op.Std: inner.FoldMoments,
}
