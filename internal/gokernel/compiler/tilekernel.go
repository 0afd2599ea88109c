package compiler

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ssa"

	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/gokernel/tilecode"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// A tile kernel is the scalar code of one block, with the instructions of package tilecode among it.

// tileKernel is what only the compilation of one has.
type tileKernel struct {
	tensors []*tileParameter
	// function is that of the map or the reduce that is being compiled, if any.
	function *elementFunc
}

// tileLeaves has the leaves of package tile's types, whatever fields they have on the CPU.
var tileLeaves = func() map[string][]leaf {
	plain, opaque := leaf{kind: dtype.Int64}, leaf{kind: dtype.Int64, opaque: true}
	tensor := slices.Repeat([]leaf{opaque}, tileViewLeaves)
	return map[string][]leaf{
		"tile.Block":   {plain, plain, plain, opaque},
		"tile.Tile":    {opaque, {kind: dtype.Uint32, opaque: true}},
		"tile.Tensor1": tensor, "tile.Tensor2": tensor, "tile.Tensor3": tensor, "tile.Tensor4": tensor,
	}
}()

// Tiles compiles a function of a block, tensors and plain values.
func (d Declared) Tiles(fn *ssa.Function, locate func(token.Pos) string) (string, error) {
	text, err := insistingLeast(d.attempts(fn, locate, func(c *compilation) {
		c.tiles = new(tileKernel)
		block := c.declare(pointee(fn.Params[0].Type()), value{c.blockIndex(0), c.blockIndex(1), c.blockIndex(2), integer(0)})
		c.inline(fn, d.arguments(c, value{block}, c.tileParameter))
		c.refuseReadsOfWritten()
	}))
	if err == nil {
		_, err = tilecode.Parse(text)
	}
	return text, err
}

// tileFunction has the intrinsics of package tile. The rest of it is compiled from its source.
func tileFunction(owner, name string) func(*call) value {
	if tileRanks[owner] > 0 {
		return tileViewMethod(name)
	}
	switch owner + "." + name {
	case "tile.Block.Grid":
		return eachAxis((*compilation).gridDim)
	case "tile.Tile.Rows":
		return func(c *call) value { return value{integer(c.tileAt(0).Rows)} }
	case "tile.Tile.Columns":
		return func(c *call) value { return value{integer(c.tileAt(0).Columns)} }
	case "tile.loadWindows":
		return loadWindows
	case "tile.storePixels":
		return storePixels
	case "tile.Dot":
		return dotTiles
	case "tile.Cast":
		return castTile
	case "tile.Generate":
		return generateTile
	case "tile.Map", "tile.Map2", "tile.Map3":
		return mapTiles
	case "tile.Mask":
		return maskTile
	case "tile.ReduceRows", "tile.ReduceColumns":
		return reduceTile
	}
	return nil
}

// refuseOtherModel keeps threads out of tile kernels, and tiles out of all else.
func (c *compilation) refuseOtherModel(f *types.Func) {
	switch {
	case f.Pkg() == nil:
	case c.tiles != nil && f.Pkg().Path() == fault.Library+"simt":
		c.fail("%s is of package simt, and a tile kernel has no threads of its own: use package tile, or mark the function //layouttensor:kernel", f.Name())
	case c.tiles == nil && f.Pkg().Path() == fault.Library+"tile":
		c.fail("%s is of package tile, which works only in a function marked //layouttensor:tile: use package simt here", f.Name())
	}
}
