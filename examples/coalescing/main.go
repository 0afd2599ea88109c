// Coalescing compares a thread per row with a thread per column, for the sums of a
// row-major matrix, and then shows what the library does for each. kernels.cu has the
// two kernels in CUDA, to check the predictions with Nsight Compute.
//
//	go run ./examples/coalescing [-html FILE]
package main

import (
	"errors"
	"strconv"

	"github.com/layouttensor/layouttensor/examples/internal/notebook"
	"github.com/layouttensor/layouttensor/explain"
	"github.com/layouttensor/layouttensor/layout"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

const (
	size         = 1024
	warp         = 32
	sectorBytes  = 32
	elementBytes = 4
	sector       = sectorBytes / elementBytes
)

var (
	matrix = layout.RowMajor(size, size)
	// A thread layout repeats over the data, so a column of threads goes along the rows.
	threadPerRow, threadPerColumn = layout.RowMajor(size, 1), layout.RowMajor(1, size)
)

var story = notebook.Story{Title: "Coalescing: a thread per row, or per column", Steps: []notebook.Step{
	{Heading: "Warps and sectors", Tell: sectors},
	{Heading: "A thread per row", Tell: perRow},
	{Heading: "A thread per column", Tell: perColumn},
	{Heading: "The layout decides", Tell: columnMajor},
	{Heading: "What the library does", Tell: library},
}}

func main() { story.Main() }

func sectors(n *notebook.Notebook) error {
	n.Say("A GPU runs threads in warps of %d, and a warp's loads go out together, as one request. Memory answers in sectors of %d bytes, which hold %d float32. So a request costs the sectors that it touches, however little it wants of each.",
		warp, sectorBytes, sector)
	n.Say("Take a row-major %d×%d matrix of float32, `%v`, and sum it with %[1]d threads in two ways.", size, size, matrix)
	return nil
}

// drawRequest draws a corner of the matrix under the first request of the first warp.
func drawRequest(n *notebook.Notebook, threads layout.Layout, corner ...int) error {
	threadAt, colourOfSector := map[int]string{}, map[int]int{}
	for thread := range warp {
		at, err := threads.Coords(thread)
		if err != nil {
			return err
		}
		offset := matrix.Offset(at...)
		threadAt[offset] = strconv.Itoa(thread)
		if _, seen := colourOfSector[offset/sector]; !seen {
			colourOfSector[offset/sector] = len(colourOfSector)
		}
	}
	n.DrawGrid("one request: numbers are threads, colours are sectors", corner, func(at []int) (string, int) {
		offset := matrix.Offset(at...)
		if colour, fetched := colourOfSector[offset/sector]; fetched {
			return threadAt[offset], colour
		}
		return "", -1
	})
	return nil
}

func perRow(n *notebook.Notebook) error {
	access, err := explain.Threads[float32](matrix, threadPerRow)
	if err != nil {
		return err
	}
	n.Show("for col = 0; col < size; col++ { sum += a[thread*size + col] }")
	n.Say("Each thread sums a row. It walks along adjacent elements, which would suit a CPU. But at any moment the warp's threads are a row apart, %d bytes, and each needs a sector of its own.",
		matrix.Offset(1, 0)*elementBytes)
	err = drawRequest(n, threadPerRow, warp, 2*sector)
	n.Show("thread per row: %.2f sectors per request", access.Sectors.Actual)
	n.Say("That is %.0f bytes for the %d that the warp wants. A cache may keep the rest for the next turns, but it too must then serve all those sectors for each request.",
		access.Sectors.Actual*sectorBytes, warp*elementBytes)
	return err
}

func perColumn(n *notebook.Notebook) error {
	access, err := explain.Threads[float32](matrix, threadPerColumn)
	if err != nil {
		return err
	}
	n.Show("for row = 0; row < size; row++ { sum += a[row*size + thread] }")
	n.Say("Now each thread sums a column. It jumps a whole row at every turn, but the warp's threads stand side by side. Their loads coalesce: they share sectors, and use all of each.")
	err = drawRequest(n, threadPerColumn, 3, warp)
	n.Show("thread per column: %.2f sectors per request", access.Sectors.Actual)
	n.Say("No request for %d float32 can take fewer than %.0f. What counts is where neighbouring threads are, not where one thread goes next.", warp, access.Sectors.Fewest)
	return err
}

func columnMajor(n *notebook.Notebook) error {
	data := layout.ColMajor(size, size)
	rows, rowsErr := explain.Threads[float32](data, threadPerRow)
	columns, columnsErr := explain.Threads[float32](data, threadPerColumn)
	n.Say("`explain.Threads` gives these figures for any layouts of data and of threads. Store the matrix column-major, as `%v`, and they trade places: %.0f sectors with a thread per row, and %.0f with a thread per column.",
		data, rows.Sectors.Actual, columns.Sectors.Actual)
	return errors.Join(rowsErr, columnsErr)
}

func library(n *notebook.Notebook) error {
	n.Say("`ops.Sum` reads the layout, and lays its threads along memory whichever axis it sums. These are its launches on an H100. For the sums of the rows, `ops.Sum(a, 1)`, threads share a row and then combine their sums:")
	along, err := n.Launches(func(a *tensor.Tensor[float32]) error { return ops.Sum(a, 1).Err() }, size, size)
	if err != nil {
		return err
	}
	n.Say("For the sums of the columns, `ops.Sum(a, 0)`, each thread keeps to its own columns, and blocks share out the rows. A second launch adds up their partial results:")
	across, err := n.Launches(func(a *tensor.Tensor[float32]) error { return ops.Sum(a, 0).Err() }, size, size)
	if err != nil {
		return err
	}
	rows, columns := along[0].Operands[0], across[0].Operands[0]
	n.Say("A thread there loads %d bytes at once, so a request cannot take fewer than %.0f sectors. The sums of the rows read the matrix with %.0f, and those of the columns with %.0f.",
		rows.VectorBytes, rows.Sectors.Fewest, rows.Sectors.Actual, columns.Sectors.Actual)
	return nil
}
