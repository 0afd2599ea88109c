package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/gokernel/fingerprint"
)

// inTiles has a tile t of 16×32, and stores it at the end.
func inTiles(body string) string {
	return tileMark + "\nfunc k(blk *tile.Block, out, a tile.Tensor2[float32], v tile.Tensor1[int32], n int) {\nt := a.Load(16, 32, 0, 0)\n" +
		body + "\nout.Store(0, 0, t)\n}\n"
}

func inTileMap(body string) string {
	return inTiles("t = tile.Map(t, func(x float32) float32 {\n" + body + "\nreturn x\n})")
}

var tileRefusalCases = []refusalCase{
	{inTiles("t = a.Load‸(n, 32, 0, 0)"), "shape of a tile must be known at generate time: use constants"},
	{inTiles("t = a.Load‸(48, 32, 0, 0)"), "a tile cannot be 48×32"},
	{inTiles("t = tile.Zeros[float32]‸(16, -16)"), "in tile.Zeros: a tile cannot be 16×-16"},
	{inTiles("t = tile.Add‸(t, a.Load(16, 16, 0, 0))"), "in tile.Add: a 16×16 tile does not broadcast to 16×32"},
	{inTiles("t = tile.Dot‸(t, t, t)"), "product of 16×32 and 16×32 tiles cannot be added"},
	{inTiles("tile.Dot‸(t, t, tile.Cast[float64](t))"), "products of float32 add up in float32"},
	{inTiles("v.Store‸(0, tile.Cast[int32](t))"), "takes a row or a column, and this is a 16×32 tile of int32"},
	{inTiles("n = a.Size‸(n)"), "the axis must be a constant"},
	{inTiles("n = a.Tiles‸(2, 16)"), "rank 2 has no axis 2"},
	{inTiles("n = int(out.At‸(0, 0))"), "At reads out, which the kernel also writes: load a tile"},
	{inTiles("if t.Rows() > 0 && blk.Y > 0 && [1]tile.Tensor2[float32]{a} ‸== [1]tile.Tensor2[float32]{} { return }"), "cannot be compared"},

	{inTiles("var u tile.Tile[float32]\nt = tile.Add‸(t, u)"), "the zero Tile, which has no shape: start from tile.Zeros"},
	{inTiles("var u tile.Tile[float32]\nfor range n { u = t }\nout.Store‸(1, 0, u)"), "may be the zero Tile"},
	{inTiles("u := t\nif n > 0 { u = tile.RowSum(t) }\nout.Store‸(1, 0, u)"), "shape of this tile depends on the path"},
	{inTiles("u := t\nfor range n { out.Store‸(1, 0, u); u = tile.RowSum(t) }"), "depends on the path or the turn"},
	{inTiles("all := [2]tile.Tile[float32]{t, tile.Add(t, t)}\nt = all‸[n]"), "the index that chooses one must be a constant"},
	{inTiles("var all [20]tile.Tile[float32]\nall‸[n] = t"), "the index that chooses one must be a constant"},
	{inTiles("var b tile.Tensor2[float32]\nt = b.Load‸(16, 16, 0, 0)"), "the zero tensor"},
	{inTiles("if n > 0 { a = out }\nt = a.Load‸(16, 16, 0, 0)"), "which tensor this is.*put the if around the access"},
	{inTiles("for range n { t = a.Load‸(16, 32, 0, 0); a = a.T() }"), "whether it is transposed, depends on the path or the turn"},

	{inTileMap("‸n++"), "function of tile.Map cannot change a variable from outside it"},
	{inTileMap("x += a.At‸(0, 0)"), "function of tile.Map cannot call At: call it outside"},
	{inTileMap("out.Store‸(0, 0, t)"), "function of tile.Map cannot use tiles"},
	{inTileMap("tile.RowSum‸(t)"), "in tile.RowSum: the function of tile.Map cannot use tiles"},
	{inTileMap("x = float32(int(x) ‸/ n)"), `cannot fault, and this may \(integer divide by zero\): divide by a constant`},
	{inTileMap("x = [4]float32{1, 2}‸[int(x)]"), `cannot fault, and this may \(index out of range .*mask an index`},
	{inTileMap("if x < 0 { panic‸(`negative`) }"), `cannot fault, and this may \(negative\)`},
	{inTiles("t = tile.Map‸(t, func(float32) float32 { for {} })"), "the function of tile.Map never returns"},
	{inTiles("t = tile.ReduceRows‸(t, nil)"), "the function that is called is nil"},

	{inTiles("var thread *simt.Thread\nthread.Barrier‸()"), "Barrier is of package simt, and a tile kernel has no threads"},
	{inMap("x = tile.Zeros[int]‸(16, 16).Rows()"), "Zeros is of package tile, which works only in a function marked //layouttensor:tile"},
	{asKernel("k(t *simt.Thread, ‸a tile.Tensor1[int]) {}"), `cannot take a tile.Tensor1\[int\]: take a simt.Tensor1`},
	{tileMark + "\nfunc k(blk *tile.Block, ‸a simt.Tensor2[int]) {}", `cannot take a simt.Tensor2\[int\]: take a tile.Tensor2`},
	{tileMark + "\nfunc ‸k(t *simt.Thread, a tile.Tensor2[int]) {}", `its block first: write func k\(blk \*tile.Block`},
	{tileMark + "\nfunc k(blk *tile.Block, a tile.Tensor2[int], ‸t tile.Tile[int]) {}", `cannot take a tile.Tile\[int\]`},
	{tileMark + " ‸block=128\nfunc k(blk *tile.Block, a tile.Tensor2[int]) {}", "no threads to declare"},
	{"‸// layouttensor:tile\nfunc k() {}", "write exactly .* or //layouttensor:tile"},
	{"‸" + tileMark + "\n\nfunc k() {}", "marks nothing here"},
}

func TestAnEditOfATileKernelIsNoticed(t *testing.T) {
	skipUnlessLong(t)
	m := newModule(t, map[string]string{
		"shapes/shapes.go": `package shapes
import "` + tilePath + `"
` + helperMark + `
type Sizes struct{ M, N int }
` + helperMark + `
func Twice(t tile.Tile[int32]) tile.Tile[int32] { return tile.Scale(t, 2) }`,
		"kernel.go": `package main
import (. "` + tilePath + `"; "example.com/outside/shapes")
` + tileMark + ` blk=shapes.Sizes{16,32}
func tile(b *Block, a Tensor2[int32], blk shapes.Sizes) { a.Store(0, 0, shapes.Twice(a.Load(blk.M, blk.N, 0, 0))) }`,
		"main.go": `package main
import ("errors"; "fmt"; "example.com/outside/shapes")
import ("` + modulePath + `/device"; "` + modulePath + `/explain"; "` + tensorPath + `"; tiles "` + tilePath + `")
func main() {
	for _, dev := range []*device.Device{device.CPU(), explain.GPU()} {
		fmt.Print(errors.Is(launchTile(tiles.Grid(1), tensor.Ones[int32](dev, 4, 4), shapes.Sizes{16, 32}), tensor.ErrNotCompiled), " ")
	}
}`,
	})
	require.NoError(t, m.generate())
	require.Contains(t, m.read(packageOutput), ".Load(4, ")
	require.Equal(t, "false false ", m.mustGo("run", "."))
	for _, c := range [][4]string{
		{"kernel.go", "Store(0, 0", "Store(1, 0", "false true "},
		{"shapes/shapes.go", "(t, 2)", "(t, 3)", "false true "},
		{"kernel.go", "{16,32}", "{16,64}", "true true "},
		{"main.go", "{16, 32}", "{32, 16}", "true true "},
		{packageOutput, ".Load(4, ", fmt.Sprintf(".Load(%d, ", fingerprint.Format+1), "true true "},
	} {
		undo := m.edit(c[0], c[1], c[2])
		require.Equal(t, c[3], m.mustGo("run", "."), c)
		undo()
	}
}
