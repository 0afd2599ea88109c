// Package inner has the CPU's inner loops, in one Table for each instruction set. They see only
// adjacent elements. Each is written in Go, and most have a twin in package simd.
package inner

//go:generate go run ../../cmd/loopgen

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

// RepeatedBytes is as much as a loop reads of an input that repeats one value.
const RepeatedBytes = 128

// A Table has every inner loop for one instruction set. It never changes once it is built.
type Table struct {
	Name string
	// Ops has each op's loop by the kind of its last input.
	Ops [op.Count][dtype.Count]OpLoop
	// Casts has the loop from each kind to each other. Each rounds at most once, and takes
	// any number of elements.
	Casts [dtype.Count][dtype.Count]backend.Loop
	Folds [foldCount][dtype.Count]FoldLoops
	Scans [dtype.Count]simd.ScanPair
	// Weights give simd.Headroom × exp(x - y) for x ≤ y, and may prefetch z.
	Weights [dtype.Count]OpLoop
	// Repeating and RepeatingWeights are Ops and Weights for a y of RepeatedBytes that repeats one
	// value. Most are nil.
	Repeating        [op.Count][dtype.Count]OpLoop
	RepeatingWeights [dtype.Count]OpLoop
	Filters          [dtype.Count]FilterLoop
	Masks            MaskLoops
	Select32         SelectLoops[int32]
	Select64         SelectLoops[int64]
	simd.ProductLoops
	Soften [dtype.Count]simd.SoftenLoop
	// Scatters and FindBins have only vector loops, and their users do without.
	Scatters [dtype.Count]ScatterLoops
	FindBins [dtype.Count]BinFinder
	// Uniform draws a multiple of UniformStep numbers in [0, 1) with so many bits each, a pair from
	// each counter.
	Uniform func(values []float64, counter, key uint64, precision int)
	// Words is Uniform for the bits themselves.
	Words func(words []uint64, counter, key uint64)

	// moves is nil without vector instructions.
	moves *vectorMoves
}

const tableVariable = "LAYOUTTENSOR_INSTRUCTIONS"

// Tables returns those that this processor can run, from the one that the environment names if it
// does. The first is the fastest, and the last plain Go.
func Tables() []*Table {
	tables, _ := Chosen()
	return tables
}

// Chosen is Tables with the error of a name that none has. It then returns them all.
var Chosen = sync.OnceValues(func() ([]*Table, error) { return tablesFrom(os.Getenv(tableVariable)) })

func tablesFrom(name string) (tables []*Table, err error) {
	sets, names := simd.Usable(), []string{}
	for n := len(sets); n >= 0; n-- {
		table := tableOf(sets[:n])
		tables, names = append(tables, table), append(names, table.Name)
	}
	first := slices.Index(names, name)
	if first < 0 && name != "" {
		err = fmt.Errorf("%w: %s is %q, and must be one of %s on this processor", fault.ErrUnavailable, tableVariable, name, strings.Join(names, ", "))
	}
	return tables[max(first, 0):], err
}

// newTable returns the loops in Go. An instruction set replaces those that it has. The loops of
// the half types look up those that they are made of when they run, and so gain from that too.
func newTable(name string) *Table {
	t := &Table{Name: name, Filters: goFilters, Uniform: drawUniform, Words: drawWords}
	t.Weights[dtype.Float32], t.Weights[dtype.Float64] = ofTwo(weigh[float32]), ofTwo(weigh[float64])
	t.Soften[dtype.Float32], t.Soften[dtype.Float64] = soften[float32], soften[float64]
	t.Masks.Pack = packBools
	t.setCasts()
	t.setOps()
	t.setFolds()
	t.setScans()
	t.setSelects()
	t.setGemms()
	return t
}
