package main

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/gokernel/compiler"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// limit is something that the subset lacks, and what to write instead.
type limit struct{ what, advice string }

func shortType(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }

func foreignType(name *types.TypeName) limit {
	advice := "declare a type in this package"
	if name.Pkg().Path() == tensorPath && name.Name() == "Tensor" {
		advice = "a kernel gets it as a simt.Tensor1 to Tensor4, and a tile kernel as a tile.Tensor1 to Tensor4"
	}
	return limit{"the type " + name.Pkg().Name() + "." + name.Name(), advice}
}

var libraryTypes = map[string][]string{
	simtPath:                 {"Thread", "Dim3", "Tensor1", "Tensor2", "Tensor3", "Tensor4", "Atomic"},
	tilePath:                 {"Block", "Tile", "Tensor1", "Tensor2", "Tensor3", "Tensor4", "Windows"},
	tensorPath:               declaredElements(),
	fault.Library + "layout": {"Layout", "Swizzle", "Swizzled", "Coord", "Tiler", "Mapping"},
}

// declaredElements names the element types that Go lacks, and package tensor declares.
func declaredElements() (names []string) {
	for kind := range dtype.Count {
		if !kind.IsBuiltIn() {
			names = append(names, kind.Ident())
		}
	}
	return names
}

func isLibraryType(name *types.TypeName) bool {
	return name.Pkg() != nil && slices.Contains(libraryTypes[name.Pkg().Path()], name.Name())
}

// libraryName returns a name in libraryTypes, or "".
func libraryName(t types.Type) string {
	if named, ok := types.Unalias(t).(*types.Named); ok && isLibraryType(named.Obj()) {
		return named.Obj().Name()
	}
	return ""
}

func isDeclaredElement(t types.Type) bool {
	return slices.Contains(libraryTypes[tensorPath], libraryName(t))
}

// asTensor returns rank 0 for what is not a TensorN of package simt or tile.
func asTensor(t types.Type) (element types.Type, rank int) {
	digit, ok := strings.CutPrefix(libraryName(t), "Tensor")
	if !ok {
		return nil, 0
	}
	return types.Unalias(t).(*types.Named).TypeArgs().At(0), int(digit[0] - '0')
}

// limitBrokenBy says why GPU code cannot hold a value of type t.
func (u *unit) limitBrokenBy(t types.Type) (limit, bool) {
	broken := u.limitWithin(t, nil)
	if broken == (limit{}) && scalarsIn(t) > compiler.MaxScalars {
		broken = limit{
			fmt.Sprintf("%s, a value of more than %d numbers", shortType(t), compiler.MaxScalars),
			"make it smaller, or use a tensor, such as a simt.Shared1",
		}
	}
	return broken, broken != limit{}
}

// maxDepth ends the search in a generic type that holds itself.
const maxDepth = 256

// outer has the named types that t is a part of.
func (u *unit) limitWithin(t types.Type, outer []*types.TypeName) limit {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		return limitOfBasic(t)
	case *types.Named:
		switch name := t.Obj(); {
		case isLibraryType(name):
		case slices.Contains(outer, name) && t.TypeArgs() == nil || len(outer) > maxDepth:
			return limit{"the recursive type " + name.Name(), "use an array, and indices into it"}
		case u.isOfFixedPackage(name):
			if u.limitWithin(t.Underlying(), append(outer, name)) != (limit{}) {
				return foreignType(name)
			}
		default:
			return u.limitWithin(t.Underlying(), append(outer, name))
		}
	case *types.Pointer:
		return u.limitWithin(t.Elem(), outer)
	case *types.Array:
		return u.limitWithin(t.Elem(), outer)
	case *types.Struct:
		for field := range t.Fields() {
			if u.isOfFixedPackage(field) && isOfLibrary(field.Pkg().Path()) && !field.Exported() {
				return limit{"a type that is defined from one of package " + field.Pkg().Name(), "use that type itself, or an alias"}
			}
			if broken := u.limitWithin(field.Type(), outer); broken != (limit{}) {
				return broken
			}
		}
	case *types.Slice:
		return u.limitWithin(t.Elem(), outer)
	case *types.Map:
		return limit{"a map", "use a switch or an array"}
	case *types.Chan:
		return limit{"a channel", useShared}
	}
	return limit{}
}

func limitOfBasic(t *types.Basic) limit {
	switch {
	case t.Kind() == types.Invalid:
		return limit{"a value whose type has errors", "see what go vet says"}
	case t.Kind() == types.UnsafePointer:
		return limit{"package unsafe", "use math.Float32bits and the like"}
	case t.Info()&types.IsComplex != 0:
		return limit{"a complex number", useParts}
	}
	return limit{}
}

// scalarsIn counts no further than just past the limit.
func scalarsIn(t types.Type) int64 {
	if name := libraryName(t); name != "" && name != "Dim3" {
		return 1
	}
	count := int64(1)
	switch t := t.Underlying().(type) {
	case *types.Array:
		count = min(t.Len(), compiler.MaxScalars+1) * scalarsIn(t.Elem())
	case *types.Struct:
		count = 0
		for field := range t.Fields() {
			count += scalarsIn(field.Type())
		}
	}
	return min(count, compiler.MaxScalars+1)
}
