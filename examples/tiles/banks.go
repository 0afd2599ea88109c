package main

import (
	"errors"
	"fmt"
	"math/bits"
	"strconv"

	"github.com/layouttensor/layouttensor/examples/internal/notebook"
	"github.com/layouttensor/layouttensor/explain"
	"github.com/layouttensor/layouttensor/layout"
)

// banks is also the threads of a warp, and the side of the tile in shared memory.
const banks = 32

// readTile draws the banks of a tile of float32, and shows what it costs a warp to read
// a row of it, and a column.
func readTile(n *notebook.Notebook, name string, tile layout.Mapping) error {
	const rowsShown = 8
	n.DrawGrid(fmt.Sprintf("the bank of each element in the first %d rows of %v", rowsShown, tile), []int{rowsShown, banks}, func(at []int) (string, int) {
		bank := tile.Offset(at...) % banks
		return strconv.Itoa(bank), bank
	})
	row, rowErr := explain.Threads[float32](tile, layout.RowMajor(1, banks))
	column, columnErr := explain.Threads[float32](tile, layout.RowMajor(banks, 1))
	n.Show("%s: a warp reads a row in %.0f pass, and a column in %.0f", name, row.Passes.Actual, column.Passes.Actual)
	return errors.Join(rowErr, columnErr)
}

func plain(n *notebook.Notebook) error {
	n.Say("To transpose a tile, a block writes it to shared memory by rows, and reads it back by columns. Shared memory has %d banks, which hold successive float32 in turn, so the bank is `offset %% %[1]d`. Each bank gives one word in a pass, and threads that want different words of one bank must queue.", banks)
	n.Say("In a row-major %d×%[1]d tile, all of a column lies in one bank.", banks)
	return readTile(n, "plain", layout.RowMajor(banks, banks))
}

func padded(n *notebook.Notebook) error {
	tile, err := layout.Strided([]int{banks, banks}, []int{banks + 1, 1})
	if err != nil {
		return err
	}
	n.Say("One unused place after each row makes the next row start one bank further on, so a column meets every bank once. The price is room: the tile spans %d places for its %d elements.",
		tile.Cosize(), tile.Size())
	return readTile(n, "padded", tile)
}

func swizzled(n *notebook.Notebook) error {
	width := bits.Len(banks - 1)
	swizzle, err := layout.NewSwizzle(width, 0, width)
	if err != nil {
		return err
	}
	tile := swizzle.After(layout.RowMajor(banks, banks))
	const row, col = 3, 5
	n.Say("A swizzle needs no more room. It stores (row, col) in the place of (row, col XOR row), which shuffles each row in a different way: (%d, %d) goes to bank %d. In an offset, the column is the lowest %d bits and the row the next %[4]d, so this is `layout.NewSwizzle(%[4]d, 0, %[4]d)`.",
		row, col, tile.Offset(row, col)%banks, width)
	return readTile(n, "swizzled", tile)
}
