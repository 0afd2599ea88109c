package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/internal/plan"
	"github.com/layouttensor/layouttensor/kernels"
	"github.com/layouttensor/layouttensor/layout"
)

var gpu = plan.GPU{Multiprocessors: 132}

func TestReductionFollowsTheLayouts(t *testing.T) {
	for _, c := range []struct {
		in, out, kernel string
		inParts         bool
	}{
		{"(8192,8192):(8192,1)", "():()", "sum_along_float32", true},
		{"(8192,8192):(8192,1)", "(8192,1):(1,1)", "sum_along_float32", false},
		{"(8192,8192):(8192,1)", "8192:1", "sum_across_float32", true},
		{"(8192,8192):(1,8192)", "8192:1", "sum_along_float32", false},
		{"(1000000,3):(3,1)", "(1000000,1):(1,1)", "sum_small_float32", false},
		{"(1000000,3):(3,1)", "3:1", "sum_across_float32", true},
		{"(2,1000000):(1000000,1)", "1000000:1", "sum_across_float32", false},
		{"1000:1", "():()", "sum_along_float32", false},
	} {
		fold := loops(t, views{plan.Out: parse(t, c.out), plan.In: parse(t, c.in)}, plan.In).Fold()
		array := plan.Array{Kind: dtype.Float32}
		pass := gpu.Pass(fold, array)
		assert.Equal(t, c.inParts, pass.Parts > 1, "%s to %s", c.in, c.out)
		for launch := range pass.Launches(fold, array, 0, 1) {
			assert.Equal(t, c.kernel, launch.Kernel.String(), "%s to %s", c.in, c.out)
		}
	}
}

func TestHugeReductionsStayWithinTheLimitsOfALaunch(t *testing.T) {
	for _, out := range []string{"():()", "65537:1", "(65537,1):(1,1)"} {
		fold := loops(t, views{plan.Out: parse(t, out), plan.In: parse(t, "(65537,65537):(65537,1)")}, plan.In).Fold()
		array := plan.Array{Kind: dtype.Float32}
		pass := gpu.Pass(fold, array)
		launches := 0
		for launch, d := range pass.Launches(fold, array, 1, 1) {
			requireLaunchable(t, launch)
			require.LessOrEqual(t, int(max(d.Kept.Steps, d.Reduced.Steps)), kernels.MaxReach)
			launches++
		}
		assert.Greater(t, launches, 4)
	}
}

func TestReductionPassesAddEachElementToItsResultOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shape := drawShape(t)
		in := drawView(t, shape, true)
		for i := range shape {
			if rapid.Bool().Draw(t, "reduced") {
				shape[i] = 1
			}
		}
		nest := loops(t, views{plan.Out: {Layout: layout.RowMajor(shape...)}, plan.In: in}, plan.In)
		// Scattered values make a sum tell which elements went into it.
		element := func(offset int) uint64 { return uint64(offset+1) * uint64(offset+7) * 0x9e3779b97f4a7c15 }
		want := map[int]uint64{}
		for _, at := range steps(nest) {
			want[at[plan.Out]] += element(at[plan.In])
		}

		fold, array := nest.Fold(), plan.Array{Kind: rapid.SampledFrom(kindOfEachSize).Draw(t, "kind")}
		for {
			pass := gpu.Pass(fold, array)
			if pass.Parts == 1 {
				require.Equal(t, want, runPass(t, &pass, fold, array, 0, element))
				return
			}
			first, partStride, rest := fold.InParts(pass.Parts)
			partials := runPass(t, &pass, first, array, partStride, element)
			require.Len(t, partials, fold.Kept.Size()*pass.Parts)
			fold, element = rest, func(offset int) uint64 { return partials[offset] }
		}
	})
}

// runPass follows the descriptors as the kernels in kernels/reduce.cuh do.
func runPass(t *rapid.T, pass *plan.Pass, fold plan.Fold, array plan.Array, partStride int, element func(int) uint64) map[int]uint64 {
	size, sums := array.Kind.Size(), map[int]uint64{}
	lanes := kernels.VectorBytes / size
	for launch, d := range pass.Launches(fold, array, partStride, 1) {
		requireLaunchable(t, launch)
		way := launch.Kernel.Traversal
		perGroup := map[kernels.Traversal]int{
			kernels.Along: launch.Block[1], kernels.Small: kernels.Batch * launch.Block[1], kernels.Across: launch.Block[0],
		}[way]
		parts := int(d.Parts.Value)
		for k := range min(launch.Grid/parts*perGroup, int(d.Kept.Steps)) {
			for r := range min(parts*int(d.PartSteps), int(d.Reduced.Steps)) {
				kept, reduced := split(k, d.Kept.Axes[:d.Kept.Rank]), split(r, d.Reduced.Axes[:d.Reduced.Rank])
				in := func() int { return int(d.In)/size + dot(kept, &d.Kept.In) + dot(reduced, &d.Reduced.In) }
				x := &reduced[0]
				if way == kernels.Across {
					x = &kept[0]
				}
				first := *x * lanes
				if *x = 0; way == kernels.Along && d.Reduced.In[0] == 1 {
					first -= in() % lanes
				}
				for *x = max(first, 0); *x < min(first+lanes, int(d.Length)); *x++ {
					sums[int(d.Out)/size+r/int(d.PartSteps)*int(d.PartStride)+dot(kept, &d.Kept.Out)] += element(in())
				}
			}
		}
	}
	return sums
}
