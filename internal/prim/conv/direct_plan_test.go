package conv

import (
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/kernels"
)

// randomTask has sizes of every order of magnitude, and no memory.
func randomTask(r *rand.Rand) *task {
	upTo := func(most int) int { return int(math.Pow(float64(most+1), r.Float64())) }
	t := &task{kind: []dtype.Kind{dtype.Float16, dtype.BFloat16, dtype.Float32, dtype.Float64}[r.IntN(4)]}
	t.Groups = upTo(upTo(2000))
	images, depth, filters := upTo(100), upTo(upTo(2000)), t.Groups*upTo(upTo(2000))
	t.x.sizes, t.weight.sizes, t.out.sizes = [4]int{images, t.Groups * depth}, [4]int{filters, depth}, [4]int{images, filters}
	for i := range 2 {
		t.Stride[i], t.Dilation[i] = upTo(upTo(upTo(math.MaxInt32))), upTo(upTo(upTo(math.MaxInt32)))
		results, taps := upTo(5000), upTo(upTo(3000))
		t.out.sizes[height+i], t.weight.sizes[height+i] = results, taps
		t.x.sizes[height+i] = (results-1)*t.Stride[i] + (taps-1)*t.Dilation[i] + 1
	}
	t.x.strides[channels], t.x.strides[width] = upTo(9), upTo(9)
	return t
}

func TestBlocksFitTheCacheAndTheCard(t *testing.T) {
	r, used := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
	for range 10000 {
		task := randomTask(r)
		require.Less(t, (&worker{cpuPlan: task.planOnCPU()}).scratchBytes(), 2<<20, task)
		plan := task.planDirect().launch()
		require.LessOrEqual(t, plan.Block[0], kernels.Threads, task)
		require.LessOrEqual(t, plan.Shared, directShared, task)
		used[plan.Kernel.String()] = true
	}
	if kernels.Embedded {
		code, err := kernels.Conv.PTX()
		require.NoError(t, err)
		var compiled []string
		for _, entry := range regexp.MustCompile(`\.entry (conv_tiles_\w+)`).FindAllStringSubmatch(code, -1) {
			compiled = append(compiled, entry[1])
		}
		require.ElementsMatch(t, compiled, slices.Collect(maps.Keys(used)))
	}
}
