package conv

import (
	_ "embed"
	"fmt"
	"math"
	"sync"

	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/gokernel/gocode"
	"github.com/layouttensor/layouttensor/internal/gokernel/tilecode"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/prim"
)

//go:embed tiled/ltgen_gen.go
var generated []byte

// A tileKernel is an instance of the function of package tiled, with its Sizes.
type tileKernel struct {
	code                      *gocode.Function
	filters, pixels, channels int
}

// tileKernels has the instances that its directives list, by kind. float32 has no tensor cores, and its direct kernels are faster.
var tileKernels = sync.OnceValue(func() (all [dtype.Count][]tileKernel) {
	for _, instance := range prim.TileInstances(generated, "convolve") {
		for _, kind := range [...]dtype.Kind{dtype.Float16, dtype.BFloat16, dtype.Float64} {
			var k tileKernel
			if _, err := fmt.Sscanf(instance.Name, "T="+kind.GoName()+" S="+kind.Partial().GoName()+" s=Sizes{%d,%d,%d}", &k.filters, &k.pixels, &k.channels); err == nil {
				k.code = prim.TileCode(fmt.Sprintf("conv_tiles_%v_%dx%dx%d", kind, k.filters, k.pixels, k.channels), instance)
				all[kind] = append(all[kind], k)
			}
		}
	}
	return all
})

// A tiling is how the tile kernel does a task. It depends on the card, the kind and the sizes, and not on addresses,
// so a convolution adds in the same order each time.
type tiling struct {
	*tileKernel
	// A launch takes so many images and groups.
	images, groups int
}

const (
	// minStages is the fewest tiles of each factor that shared memory must hold.
	minStages = 3
	// maxTerms bounds drift, since tensor cores round towards zero.
	maxTerms = 1 << 16
)

// planTiles returns the tiling that should be fastest, and its time, which is infinite if there is none.
func (t *task) planTiles(gpu launch.GPU) (best tiling, least float64) {
	least = math.Inf(1)
	kernels := tileKernels()[t.kind]
	for i := range kernels {
		plan, ok := t.tilingWith(gpu, &kernels[i])
		if !ok {
			continue
		}
		if time := t.timeInTiles(gpu, plan); time < least {
			best, least = plan, time
		}
	}
	return best, least
}

func (t *task) tilingWith(gpu launch.GPU, k *tileKernel) (plan tiling, ok bool) {
	// A tile must not reach into another group, whose NaN would pass a weight of zero.
	plan = tiling{tileKernel: k, groups: 1}
	if t.groupFilters()%k.filters == 0 && t.groupChannels()%k.channels == 0 {
		plan.groups = t.Groups
	}
	// The pixels of a launch must fit the kernel's numbers, and its grid even after rounding up.
	across := tilecode.MaxBlocks / (ints.CeilDiv(t.groupFilters(), k.filters) * plan.groups)
	plan.images = min(tilecode.MaxPixels, across/2*k.pixels)
	for i := range 2 {
		plan.images /= t.x.sizes[height+i] + 2*t.Padding[i]
	}
	plan.images = min(plan.images, t.x.sizes[batch])
	return plan, plan.images > 0 && t.groupChannels()*t.taps() <= maxTerms && minStages*(k.filters+k.pixels)*k.channels*t.kind.Size() <= gpu.SharedBytes
}

// gridOf returns that of a launch for so many images.
func (t *task) gridOf(plan tiling, images int) [3]int {
	across, down := ints.CeilDiv(images*t.out.sizes[height]*t.out.sizes[width], plan.pixels), ints.CeilDiv(t.groupFilters(), plan.filters)
	if down%2 == 1 && across > manyTiles {
		across = ints.RoundUp(across, 2) // so that pairs of blocks can share the weights
	}
	return [3]int{across, down, plan.groups}
}

// Beside manyTiles, one more costs nothing.
const manyTiles = 256
