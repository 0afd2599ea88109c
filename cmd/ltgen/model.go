package main

import (
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ssa"

	"github.com/layouttensor/layouttensor/internal/gokernel/compiler"
	"github.com/layouttensor/layouttensor/internal/gokernel/fingerprint"
)

// A model is a way to write kernels: for each thread, or for each block.
type model struct {
	// name and path are those of its package.
	name, path string
	// One call of a kernel is a unit. Its first parameter is a pointer to that type, and is called first by custom.
	unit, first string
	// run and tensor are what a launcher calls of package compiled, the second with a rank.
	run, tensor string
	format      int
	compile     func(compiler.Declared, *ssa.Function, func(token.Pos) string) (string, error)
}

var (
	simtModel = &model{"simt", simtPath, "Thread", "t", "Run", "Tensor", fingerprint.FormatWithoutTiles, compiler.Declared.Kernel}
	tileModel = &model{"tile", tilePath, "Block", "blk", "RunTiles", "TileTensor", fingerprint.FormatWithoutImages, compiler.Declared.Tiles}
	// models is by mark.
	models = map[string]*model{kernelMark: simtModel, tileMark: tileModel}
)

// declares reports whether t is a library type of the model's package.
func (m *model) declares(t types.Type) bool {
	return libraryName(t) != "" && types.Unalias(t).(*types.Named).Obj().Pkg().Path() == m.path
}

func (m *model) isUnit(t types.Type) bool {
	pointer, ok := types.Unalias(t).(*types.Pointer)
	return ok && m.declares(pointer.Elem()) && libraryName(pointer.Elem()) == m.unit
}
