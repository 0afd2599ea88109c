package main

import (
	"go/token"
	"go/types"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/reg"
)

// function starts a function. Its signature may use unsafe.Pointer, and no pointer escapes.
func function(c *build.Context, name, signature string) {
	scope := types.NewPackage("simd", "simd")
	scope.Scope().Insert(types.NewPkgName(token.NoPos, scope, "unsafe", types.Unsafe))
	parsed, err := gotypes.ParseSignatureInPackage(scope, signature)
	if err != nil {
		panic(err)
	}
	c.Function(name)
	c.Attributes(attr.NOSPLIT)
	c.Pragma("noescape")
	c.Signature(parsed)
}

// word loads a parameter of eight bytes. avo's own Load refuses an unsafe.Pointer.
func word(c *build.Context, name string) reg.GPVirtual {
	parameter, err := c.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	register := c.GP64()
	c.MOVQ(parameter.Addr, register)
	return register
}
