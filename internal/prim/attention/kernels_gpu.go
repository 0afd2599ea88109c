package attention

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/layouttensor/layouttensor/internal/gokernel/gocode"
	"github.com/layouttensor/layouttensor/internal/gokernel/stored"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/prim"
)

//go:embed tiled/ltgen_gen.go
var generated []byte

// A masking is a kind of mask, as package tiled numbers them.
type masking int

const (
	noMask masking = iota
	keyMask
	fullMask
	maskings
)

// A kernel is an instance of a function of package tiled, with its Sizes.
type kernel struct {
	code                       *gocode.Function
	rows, keys, width, columns int
	stepped, persistent        bool
}

// kernels are those for one kind and one masking.
type kernels struct {
	fast, careful, alone []kernel
	merge                *gocode.Function
}

// storedKernels has the instances that the directives of package tiled list.
var storedKernels = sync.OnceValue(func() *[dtype.Count][maskings]kernels {
	all := new([dtype.Count][maskings]kernels)
	fast, careful := prim.TileInstances(generated, "attend"), prim.TileInstances(generated, "attendCarefully")
	alone, merges := prim.TileInstances(generated, "attendAlone"), prim.TileInstances(generated, "merge")
	for _, kind := range []dtype.Kind{dtype.Float16, dtype.BFloat16, dtype.Float32, dtype.Float64} {
		sum := "S=" + kind.Partial().GoName()
		merge := prim.TileCode("attention_parts_"+kind.Partial().String(), merges[slices.IndexFunc(merges, func(i stored.Instance) bool { return i.Name == sum })])
		for m := range maskings {
			settings := fmt.Sprintf("T=%s %s masking=%d", kind.GoName(), sum, m)
			all[kind][m] = kernels{
				fast:    kernelsOf(fast, "attention_"+kind.String(), settings),
				careful: kernelsOf(careful, "attention_careful_"+kind.String(), settings),
				alone:   kernelsOf(alone, "attention_alone_"+kind.String(), fmt.Sprintf("T=%s masking=%d", kind.GoName(), min(m, keyMask))),
				merge:   merge,
			}
		}
	}
	return all
})

// surveys has the kernel of that name by its rows.
var surveys = sync.OnceValue(func() map[int]*gocode.Function {
	all := map[int]*gocode.Function{}
	for _, instance := range prim.TileInstances(generated, "survey") {
		var rows int
		if _, err := fmt.Sscanf(instance.Name, "rows=%d", &rows); err != nil {
			panic(fmt.Errorf("attention: the instance %s has other settings than expected: %w", instance.Name, err))
		}
		all[rows] = prim.TileCode(fmt.Sprintf("attention_survey_%d", rows), instance)
	}
	return all
})

// kernelsOf returns the instances with some settings, which are written as in a directive.
func kernelsOf(instances []stored.Instance, name, settings string) (found []kernel) {
	for _, instance := range instances {
		var k kernel
		if sizes, ok := strings.CutPrefix(instance.Name, settings+" s=Sizes"); ok {
			if _, err := fmt.Sscanf(strings.NewReplacer(",", " ", "}", "").Replace(sizes), "{%d %d %d %d %t %t", &k.rows, &k.keys, &k.width, &k.columns, &k.stepped, &k.persistent); err != nil {
				panic(fmt.Errorf("attention: the instance %s has other sizes than expected: %w", instance.Name, err))
			}
			k.code = prim.TileCode(fmt.Sprintf("%s_%dx%dx%d", name, k.rows, k.keys, k.width), instance)
			found = append(found, k)
		}
	}
	return found
}
