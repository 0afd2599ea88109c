package lower

import (
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/gokernel/gocode"
	"github.com/layouttensor/layouttensor/internal/gokernel/tilecode"
)

// A kernel is a tile program, with what holds for all of its launches.
type kernel struct {
	*tilecode.Program
	code *gocode.Function
	// views has each way in which tiles lie over a tensor.
	views []*tilecode.Place
	// origins says where the fields of each window come from.
	origins map[*tilecode.Pixels]tilecode.Window[tilecode.Origin]
	// varies has the scalar registers that depend on the block's X, and on its Y.
	varies [2]map[string]bool
	// strays says that blocks which differ only in X, or only in Y, may take different paths. uneven
	// leaves out the paths to a fault.
	strays [2]bool
	uneven bool
	// calls says that the scalar code, which both roles run, calls a function.
	calls bool
}

var callOpcode = regexp.MustCompile(`\bcall\b`)

type kernelKey struct {
	code       *gocode.Function
	capability int
}

// kernels has a *kernel for each key.
var kernels sync.Map

func kernelOf(code *gocode.Function, capability int) (*kernel, error) {
	key := kernelKey{code, capability}
	if known, ok := kernels.Load(key); ok {
		return known.(*kernel), nil
	}
	code.Number() // loads the text
	program, err := tilecode.Parse(gocode.ForCapability(code.PTX, capability))
	if err != nil {
		return nil, fmt.Errorf("%w: the generated code of %s is damaged (%w): run go generate", fault.ErrNotCompiled, code.Name, err)
	}
	k := &kernel{Program: program, code: code, varies: [2]map[string]bool{program.Varying(0), program.Varying(1)}}
	k.origins = map[*tilecode.Pixels]tilecode.Window[tilecode.Origin]{}
	for _, i := range program.Code {
		alike := func(v *tilecode.Place) bool {
			return v.Tensor == i.Place.Tensor && v.Axes == i.Place.Axes && v.Pixels == i.Place.Pixels
		}
		if i.Place.At != nil && !slices.ContainsFunc(k.views, alike) {
			k.views = append(k.views, &i.Place)
		}
		if pixels := i.Place.Pixels; pixels != nil {
			k.origins[pixels] = tilecode.MapWindow(pixels.Window, program.OriginOf)
		}
		k.calls = k.calls || callOpcode.MatchString(i.Text)
		for axis, varies := range k.varies {
			if (i.Op == tilecode.Branch || i.Op == tilecode.Return || i.Op == tilecode.Check) && i.ReadsAny(varies) {
				k.strays[axis], k.uneven = true, k.uneven || i.Op != tilecode.Check
			}
		}
	}
	kernels.Store(key, k)
	return k, nil
}
