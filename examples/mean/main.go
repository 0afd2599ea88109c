// Mean takes a mean as a GPU does, with a tree in each block and a second pass over the
// blocks' sums, and then shows the library's own launches.
//
//	go run ./examples/mean [-html FILE]
package main

import (
	"fmt"
	"slices"

	"github.com/layouttensor/layouttensor/examples/internal/notebook"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

const (
	count = 27
	// blockThreads and blocks are powers of two, as tree needs.
	blockThreads = 8
	blocks       = (count + blockThreads - 1) / blockThreads
)

var story = notebook.Story{Title: "A mean across blocks", Steps: []notebook.Step{
	{Heading: "Each block takes a share", Tell: shares},
	{Heading: "A tree in each block", Tell: firstPass},
	{Heading: "A second pass", Tell: secondPass},
	{Heading: "A tree is more exact, too", Tell: drift},
	{Heading: "What the library does", Tell: library},
}}

func main() { story.Main() }

// values returns 1, 2, 3 and so on.
func values() []float32 {
	all := make([]float32, count)
	for i := range all {
		all[i] = float32(i + 1)
	}
	return all
}

// load returns a block's shared memory. Threads past the end of the data put 0 there.
func load(block int) []float32 {
	shared := make([]float32, blockThreads)
	copy(shared, values()[block*blockThreads:])
	return shared
}

// tree adds the upper half of shared memory to the lower, until one sum is left. It
// returns the sums that are live before each step, and after the last.
func tree(shared []float32) (steps [][]float32) {
	steps = append(steps, slices.Clone(shared))
	for half := len(shared) / 2; half > 0; half /= 2 {
		for thread := range half {
			shared[thread] += shared[thread+half]
		}
		steps = append(steps, slices.Clone(shared[:half]))
	}
	return steps
}

// blockSums is the first launch.
func blockSums() []float32 {
	sums := make([]float32, blocks)
	for block := range sums {
		shared := load(block)
		tree(shared)
		sums[block] = shared[0]
	}
	return sums
}

// drawTree gives one colour to each pair that the next step adds.
func drawTree(n *notebook.Notebook, title string, steps [][]float32) {
	n.DrawGrid(title, []int{len(steps), len(steps[0])}, func(at []int) (string, int) {
		live, thread := steps[at[0]], at[1]
		if thread >= len(live) {
			return "", -1
		}
		return fmt.Sprint(live[thread]), thread % max(len(live)/2, 1)
	})
}

func shares(n *notebook.Notebook) error {
	n.Say("A mean needs every element, but threads work together only within a block: there they share fast memory, and can wait for each other. So each block first sums its own share.")
	n.Say("Here are the numbers from 1 to %d, under %d blocks of %d threads. Each thread loads one into shared memory. The %d past the end load 0, which changes no sum.",
		count, blocks, blockThreads, blocks*blockThreads-count)
	n.DrawGrid("a row for each block", []int{blocks, blockThreads}, func(at []int) (string, int) {
		block, thread := at[0], at[1]
		if block*blockThreads+thread >= count {
			return "0", -1
		}
		return fmt.Sprint(load(block)[thread]), block
	})
	return nil
}

func firstPass(n *notebook.Notebook) error {
	n.Say("Half of the threads each add a value from the other half to their own. Then half of those do so, until thread 0 has the sum. Before each step all wait at a barrier, so that none reads a sum that is not there yet.")
	n.Show("for half = blockDim.x/2; half > 0; half /= 2 {\n    barrier()\n    if thread < half { shared[thread] += shared[thread + half] }\n}")
	steps := tree(load(0))
	drawTree(n, "block 0, a row for each step: pairs of one colour are added", steps)
	n.Say("That takes %d steps, where one thread would take %d. Each block writes its sum to global memory, which gives `%v`.", len(steps)-1, blockThreads-1, blockSums())
	return nil
}

func secondPass(n *notebook.Notebook) error {
	n.Say("Blocks run in no fixed order, so none can count on another having finished. The end of a launch is the barrier between them: a second launch, of one block, runs the same tree over their sums.")
	sums := blockSums()
	var meanOfMeans float32
	for block, sum := range sums {
		meanOfMeans += sum / float32(min(blockThreads, count-block*blockThreads)) / blocks
	}
	drawTree(n, "the blocks' sums, a row for each step", tree(sums))
	want, err := ops.Mean(tensor.FromSlice(n.Device, values())).Item()
	n.Say("Only now comes the division: %v / %d = %v. `ops.Mean` on %v gives %v. The mean of the blocks' means would be %v, since the last block has fewer elements.",
		sums[0], count, sums[0]/count, n.Device, want, meanOfMeans)
	return err
}

func drift(n *notebook.Notebook) error {
	const ones = 1 << 25
	var running float32
	for range ones {
		running++
	}
	mean, err := ops.Mean(tensor.Ones[float32](n.Device).BroadcastTo(ones)).Item()
	n.Say("A running float32 sum of %d ones stops at %.0f, where adding 1 rounds back to the same number. It makes their mean %v. A tree adds sums of like size, and `ops.Mean` gives %v.",
		ones, running, running/ones, mean)
	return err
}

func library(n *notebook.Notebook) error {
	const side = 8192
	n.Say("These are the launches of `ops.Mean` on an H100, for %d×%[1]d float32:", side)
	launches, err := n.Launches(func(a *tensor.Tensor[float32]) error { return ops.Mean(a).Err() }, side, side)
	if err != nil {
		return err
	}
	first := launches[0]
	grid, block := first.Grid[0]*first.Grid[1]*first.Grid[2], first.Block[0]*first.Block[1]*first.Block[2]
	n.Say("The first has %d blocks of %d threads. Each thread sums %d elements by itself before the tree, so most of the time goes to reading. The blocks leave %d bytes of partial sums, and it takes %d launches in all.",
		grid, block, side*side/(grid*block), first.Operands[len(first.Operands)-1].Bytes, len(launches))
	n.Say("Blocks could add to one total with atomic operations instead. But the order of the additions would then vary, and with it the rounding. Passes give the same bits on every run.")
	return nil
}
