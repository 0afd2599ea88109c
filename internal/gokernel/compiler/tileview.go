package compiler

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/layouttensor/layouttensor/internal/gokernel/gocode"
	"github.com/layouttensor/layouttensor/internal/gokernel/tilecode"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

var tileRanks = map[string]int{"tile.Tensor1": 1, "tile.Tensor2": 2, "tile.Tensor3": 3, "tile.Tensor4": 4}

// A tileParameter is a tensor that a tile kernel takes.
type tileParameter struct {
	view
	place int
	kind  dtype.Kind
	name  string
	// read is the refusal for its first At, should it be written.
	read    *Error
	written bool
}

// A tileSource is the static leaf of a tile kernel's tensor. The others are the coordinates that Index has fixed.
type tileSource struct {
	*tileParameter
	// rank counts the axes that are left, which are the parameter's last.
	rank       int
	transposed bool
}

const tileViewLeaves = 1 + tilecode.MaxRank - 2

type tileView struct {
	tileSource
	fixed []scalar
}

// tileParameter returns nil for a parameter that is no tensor.
func (c *compilation) tileParameter(name string, t types.Type) value {
	typeName, _ := libraryType(t)
	rank, place := tileRanks[typeName], len(c.tiles.tensors)
	if rank == 0 {
		return nil
	}
	p := &tileParameter{view: c.viewOf(c.tensorParameter(rank)), place: place, kind: c.kindWithin(t), name: name}
	c.tiles.tensors = append(c.tiles.tensors, p)
	return c.tileViewValue(tileView{tileSource: tileSource{tileParameter: p, rank: rank}})
}

func (c *compilation) tileViewValue(t tileView) value {
	v := slices.Repeat(value{integer(0)}, tileViewLeaves)
	v[0] = intern(c, fmt.Sprint(t.place, t.rank, t.transposed), t.tileSource)
	copy(v[1:], t.fixed)
	return v
}

// tileView returns the receiver.
func (c *call) tileView() tileView {
	v := c.arguments[0]
	if v[0].target == nil {
		c.fail("this is the zero tensor: use one that the kernel takes")
	}
	if !isStatic[tileSource](v[0]) {
		c.fail("which tensor this is, or whether it is transposed, depends on the path or the turn: put the if around the access, or pass one tensor and use Index")
	}
	s := v[0].target.static.(tileSource)
	if name, _ := libraryType(c.types[0]); tileRanks[name] != s.rank || c.kindWithin(c.types[0]) != s.kind {
		c.fail("the tensor %s is converted to a %v: take it as that type", s.name, c.types[0])
	}
	return tileView{s, slices.Clip(v[1:][:len(s.axes)-s.rank])}
}

// axis returns the parameter's axis for one of the view's.
func (t tileView) axis(i int) int {
	if t.transposed {
		i = 1 - i
	}
	return len(t.fixed) + i
}

// inParameter returns the parameter's coordinates for the view's.
func (t tileView) inParameter(coords []scalar) []scalar {
	all := slices.Concat(t.fixed, coords)
	for i, coord := range coords {
		all[t.axis(i)] = coord
	}
	return all
}

func (c *compilation) checkTileCoord(t tileView, i int, coord scalar) {
	size := t.axes[t.axis(i)].size
	c.require(c.below(coord, size), gocode.Index, fmt.Sprintf("coordinate {0} on axis %d, of size {1}", i), coord, size)
}

func tileViewMethod(name string) func(*call) value {
	switch name {
	case "Size":
		return func(c *call) value {
			t := c.tileView()
			return value{t.axes[t.axis(c.axisOf(t.rank))].size}
		}
	case "T":
		return func(c *call) value {
			t := c.tileView()
			t.transposed = !t.transposed
			return c.tileViewValue(t)
		}
	case "Index":
		return func(c *call) value {
			t, coord := c.tileView(), c.arguments[1][0]
			c.checkTileCoord(t, 0, coord)
			t.fixed = append(t.fixed, coord)
			t.rank--
			return c.tileViewValue(t)
		}
	case "At":
		return readScalar
	case "Load", "LoadRow", "LoadColumn":
		return loadTile
	case "Store":
		return storeTile
	}
	return nil
}

func readScalar(c *call) value {
	c.refuseInFunction("call At", "call it outside, or load a tile and pass that to tile.Map2 or Map3")
	t, coords := c.tileView(), c.scalars(1)
	if t.read == nil {
		t.read = &Error{Pos: c.position, Callers: c.callers(),
			Message: fmt.Sprintf("At reads %s, which the kernel also writes: load a tile of it, or pass the scalars in a tensor of their own", t.name)}
	}
	for i, coord := range coords {
		c.checkTileCoord(t, i, coord)
	}
	return c.loadElement(t.view, t.inParameter(coords), c.result)
}

// refuseReadsOfWritten is there since the warps of a block run its scalar code at different times.
func (c *compilation) refuseReadsOfWritten() {
	for _, t := range c.tiles.tensors {
		if t.written && t.read != nil {
			panic(t.read)
		}
	}
}

// tileAddress returns the operands of a load or a store that follow the handle.
func (c *compilation) tileAddress(t tileView, shape tilecode.Type, asColumn bool, coords []scalar) []scalar {
	rows, columns := noAxis, 0
	switch {
	case len(coords) == 2:
		rows, columns = t.axis(0), t.axis(1)
	case asColumn:
		rows, columns = 0, noAxis
	case shape.Rows != 1:
		c.fail("a tensor of one axis takes a row or a column, and this is a %v: reduce it, or use a Tensor2", shape)
	}
	operands := value{integer(t.place), integer(rows), integer(columns)}
	for _, coord := range t.inParameter(coords) {
		operands = append(operands, c.inRegister(coord))
	}
	return operands
}

func loadTile(c *call) value {
	t, x := c.tileView(), c.scalars(1)
	switch c.name {
	case "LoadRow":
		x = []scalar{integer(1), x[0], x[1]}
	case "LoadColumn":
		x = []scalar{x[0], integer(1), x[1]}
	}
	shape := c.shaped(x[0], x[1])
	return c.newTile("load", shape, c.tileAddress(t, shape, c.name == "LoadColumn", x[2:])...)
}

func storeTile(c *call) value {
	last := len(c.arguments) - 1
	t, stored := c.tileView(), c.tileAt(last)
	c.emitStore(t, c.tileInstruction("store", stored, c.tileAddress(t, stored.Type, stored.Columns == 1, slices.Concat(c.arguments[1:last]...))...))
	return nil
}

func (c *compilation) emitStore(t tileView, i instruction) {
	i.effect = true
	c.emit(i)
	t.written, c.written = true, append(c.written, t.owners)
}

// loadWindows leaves constants as they are, so that a launch can read them.
func loadWindows(c *call) value {
	t, x := c.tileView(), c.scalars(1)
	return c.newTile(tilecode.LoadWindows, c.shaped(x[0], x[1]), slices.Concat(value{integer(t.place), c.inRegister(x[2]), c.inRegister(x[3])}, x[4:])...)
}

func storePixels(c *call) value {
	t, x := c.tileView(), c.scalars(1)
	c.emitStore(t, c.tileInstruction(tilecode.StorePixels, c.tileAt(3), integer(t.place), c.inRegister(x[0]), c.inRegister(x[1])))
	return nil
}
