// Grids simulates CUDA's grids and blocks in one, two and three dimensions, with their
// guards, and then a grid-stride loop.
//
//	go run ./examples/grids [-html FILE]
package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/layouttensor/layouttensor/examples/internal/notebook"
	"github.com/layouttensor/layouttensor/layout"
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/viz"
)

var story = notebook.Story{Title: "Grids, blocks and guards", Steps: []notebook.Step{
	{Heading: "One dimension", Tell: line},
	{Heading: "Two dimensions", Tell: matrix},
	{Heading: "Without the guard", Tell: unguarded},
	{Heading: "Three dimensions", Tell: volume},
	{Heading: "The grid-stride loop", Tell: gridStride},
}}

func main() { story.Main() }

var matrixSize, matrixBlock = dim3{7, 5, 1}, dim3{4, 2, 1}

// cover launches a guarded thread for each element of an array with rank axes. It
// draws the threads, and checks their work.
func cover(n *notebook.Notebook, rank int, size, block dim3) error {
	grid := blocksFor(size, block)
	touches, blockAt := make([]int, size.count()), map[dim3]int{}
	launch(grid, block, func(t thread) {
		if p := t.position(); size.holds(p) {
			touches[size.offset(p)]++
			blockAt[p] = grid.offset(t.blockIdx)
		}
	})
	if err := eachOnce(touches); err != nil {
		return err
	}
	threads := []int{grid.z * block.z, grid.y * block.y, grid.x * block.x}
	n.DrawGrid("the offset that each thread takes, grouped by block", threads[3-rank:], func(at []int) (string, int) {
		at = append(make([]int, 3-rank), at...)
		p := dim3{at[2], at[1], at[0]}
		if block, works := blockAt[p]; works {
			return strconv.Itoa(size.offset(p)), block
		}
		return "·", -1
	})
	launched := grid.count() * block.count()
	n.Say("That is %d blocks and %d threads for %d elements. The guard stops the %d marked with a dot, and each element is touched once.",
		grid.count(), launched, size.count(), launched-len(blockAt))
	return nil
}

func line(n *notebook.Notebook) error {
	size, block := dim3{10, 1, 1}, dim3{4, 1, 1}
	n.Say("A launch runs one function, the kernel, on a grid of equal blocks of threads. Each thread knows its block and its place in it, and works out from those which element is its own.")
	n.Show("i = blockIdx.x*blockDim.x + threadIdx.x\nif i < size { out[i] = a[i] + 10 }")
	n.Say("Blocks come whole, so blocks of %d overshoot %d elements. The `if` is the guard: it keeps the spare threads out of memory that is not theirs.", block.x, size.x)
	return cover(n, 1, size, block)
}

func matrix(n *notebook.Notebook) error {
	n.Say("For a matrix of %d rows and %d columns, take blocks %d threads high and %d wide. x goes along a row, so that neighbouring threads take neighbouring offsets.",
		matrixSize.y, matrixSize.x, matrixBlock.y, matrixBlock.x)
	n.Show("row = blockIdx.y*blockDim.y + threadIdx.y\ncol = blockIdx.x*blockDim.x + threadIdx.x\nif row < rows && col < cols { out[row*cols + col] = ... }")
	return cover(n, 2, matrixSize, matrixBlock)
}

func unguarded(n *notebook.Notebook) error {
	size, grid := matrixSize, blocksFor(matrixSize, matrixBlock)
	touches, outside := make([]int, size.count()), 0
	launch(grid, matrixBlock, func(t thread) {
		if offset := size.offset(t.position()); offset < len(touches) {
			touches[offset]++
		} else {
			outside++
		}
	})
	twice := 0
	for _, count := range touches {
		twice += count - 1
	}
	n.Say("Leave the guard out, and %d threads write past the end of the matrix. Another %d go wrong more quietly: (0, %d) has the offset %d, which belongs to (1, 0), so a check of the offset alone would let it through. Guard each axis.",
		outside, twice, size.x, size.offset(dim3{x: size.x}))
	n.DrawGrid("threads that write each element", []int{size.y, size.x}, func(at []int) (string, int) {
		count := touches[size.offset(dim3{x: at[1], y: at[0]})]
		return strconv.Itoa(count), count - 1
	})
	return nil
}

func volume(n *notebook.Notebook) error {
	size, block := dim3{6, 3, 3}, dim3{4, 2, 2}
	n.Say("A third axis works the same way, with z for the plane. Here are %d planes of %d×%d elements under blocks of %d×%d×%d threads. Each row of the picture is headed by its plane and its row.",
		size.z, size.y, size.x, block.z, block.y, block.x)
	n.Show("if plane < planes && row < rows && col < cols {\n    out[(plane*rows + row)*cols + col] = ...\n}")
	return cover(n, 3, size, block)
}

func gridStride(n *notebook.Notebook) error {
	n.Say("A grid need not have a thread for each element. Each thread can take its element, step on by the number of threads in the grid, and repeat. The loop's condition is the guard.")
	n.Show("stride = gridDim.x * blockDim.x\nfor i = blockIdx.x*blockDim.x + threadIdx.x; i < size; i += stride { ... }")
	few, elements := layout.RowMajor(4), layout.RowMajor(10)
	n.Draw(elements, viz.ByThread(few), viz.WithoutMemory(), viz.Title(fmt.Sprintf("%d threads over %d elements", few.Size(), elements.Size())))

	const rows, cols = 33, 1024
	grid, block := dim3{128, 1, 1}, dim3{128, 1, 1}
	touches, takenBy, threadsWithTurns := make([]int, rows*cols), make([]float32, rows*cols), map[int]int{}
	launch(grid, block, func(t thread) {
		turns := 0
		for i := t.position().x; i < len(touches); i += t.gridDim.x * t.blockDim.x {
			touches[i]++
			takenBy[i] = float32(t.position().x)
			turns++
		}
		threadsWithTurns[turns]++
	})
	if err := eachOnce(touches); err != nil {
		return err
	}
	n.Say("Now %d blocks of %d threads cover %d×%d = %d elements, with a stride of %d.", grid.x, block.x, rows, cols, len(touches), grid.x*block.x)
	tally := ""
	for _, turns := range slices.Sorted(maps.Keys(threadsWithTurns)) {
		tally += fmt.Sprintf("%5d threads take %d elements each\n", threadsWithTurns[turns], turns)
	}
	n.Show("%s", tally)
	n.Heatmap(fmt.Sprintf("The thread that takes each element, %d to a row: from 0 (purple) to %v (yellow). Each band is a turn of the loop, and the last is short.", 2*block.x, slices.Max(takenBy)),
		tensor.FromSlice(n.Device, takenBy).Reshape(-1, 2*block.x))
	n.Say("Each element is touched once, and in every turn neighbouring threads still take neighbouring elements.")
	return nil
}
