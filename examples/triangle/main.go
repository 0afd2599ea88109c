// Triangle counts the threads that a lower triangle wastes, shows how to waste none,
// and then what ops.Tril does.
//
//	go run ./examples/triangle [-html FILE]
package main

import (
	"fmt"
	"math"
	"strconv"

	"github.com/layouttensor/layouttensor/examples/internal/notebook"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/viz"
)

const (
	// The pictures have a small matrix and small blocks, and the figures a large one.
	small, blockSide = 12, 4
	large            = 4096
	warp             = 32
	mebibyte         = 1 << 20
)

var story = notebook.Story{Title: "The lower triangle, and the threads that it wastes", Steps: []notebook.Step{
	{Heading: "A square grid over a triangle", Tell: square},
	{Heading: "What an idle thread costs", Tell: warps},
	{Heading: "Threads for the triangle alone", Tell: packed},
	{Heading: "What ops.Tril does", Tell: tril},
	{Heading: "A triangle that is never stored", Tell: lazy},
}}

func main() { story.Main() }

// A census sorts groups of threads by how many of them pass the guard col <= row.
type census struct{ all, some, none int }

// count covers a square with groups of height × width threads.
func count(side, height, width int) (c census) {
	for top := 0; top < side; top += height {
		for left := 0; left < side; left += width {
			switch bottom, right := top+height-1, left+width-1; {
			case right <= top:
				c.all++
			case left <= bottom:
				c.some++
			default:
				c.none++
			}
		}
	}
	return c
}

func (c census) total() int { return c.all + c.some + c.none }

func (c census) percent(part int) float64 { return 100 * float64(part) / float64(c.total()) }

func square(n *notebook.Notebook) error {
	n.Say("Much work needs only the elements on and below the diagonal: causal attention, or the distances between pairs of points. The plain way launches a thread for each element of the square, and adds a guard.")
	n.Show("if col <= row { out[row*size + col] = ... }")
	n.DrawGrid("the offset that each thread takes, grouped by block", []int{small, small}, func(at []int) (string, int) {
		row, col := at[0], at[1]
		if col > row {
			return "·", -1
		}
		return strconv.Itoa(row*small + col), row/blockSide*(small/blockSide) + col/blockSide
	})
	threads, blocks := count(small, 1, 1), count(small, blockSide, blockSide)
	n.Say("Of %d threads, %d work and %d are wasted. Of the %d blocks of %d×%[5]d, %d are full, %d lie across the diagonal, and %d have nothing to do.",
		threads.total(), threads.all, threads.none, blocks.total(), blockSide, blocks.all, blocks.some, blocks.none)
	return nil
}

func warps(n *notebook.Notebook) error {
	threads, w := count(large, 1, 1), count(large, 1, warp)
	n.Say("At %d×%[1]d, %.2f%% of the threads are wasted. But a GPU runs threads in warps, here of %d along a row, and it is warps that take time:", large, threads.percent(threads.none), warp)
	n.Show("%6d warps (%4.1f%%) work in full\n%6d warps (%4.1f%%) work in part, and take as many steps as a full one\n%6d warps (%4.1f%%) fail the guard together, and end without touching memory",
		w.all, w.percent(w.all), w.some, w.percent(w.some), w.none, w.percent(w.none))
	n.Say("So nearly all of the waste is the cheap kind. It costs the start of a warp, and no traffic.")
	return nil
}

// before returns the number of elements in the triangle's rows above row.
func before(row int) int { return row * (row + 1) / 2 }

// place returns the i-th element of the triangle, counting along its rows.
func place(i int) (row, col int) {
	row = int((math.Sqrt(float64(8*i+1)) - 1) / 2)
	return row, i - before(row)
}

func packed(n *notebook.Notebook) error {
	const block = blockSide * blockSide
	n.Say("To waste almost none, number the triangle's elements along its rows, and launch a line of threads. Row r starts at number `r*(r+1)/2`, and solving that for r takes a thread to its row.")
	n.Show("row = floor((sqrt(8*i + 1) - 1) / 2)\ncol = i - row*(row + 1)/2")
	elements, threadAt := before(small), map[[2]int]int{}
	for i := range elements {
		row, col := place(i)
		if _, taken := threadAt[[2]int{row, col}]; taken || col < 0 || col > row || row >= small {
			return fmt.Errorf("thread %d went astray, to (%d, %d)", i, row, col)
		}
		threadAt[[2]int{row, col}] = i
	}
	n.DrawGrid("the thread that takes each element, grouped by block", []int{small, small}, func(at []int) (string, int) {
		if i, taken := threadAt[[2]int(at)]; taken {
			return strconv.Itoa(i), i / block
		}
		return "", -1
	})
	blocks := (elements + block - 1) / block
	n.Say("Now %d blocks of %d threads are enough, and only %d threads are spare. The price is a square root in every thread, and warps that start anywhere in a row, so their accesses to a square matrix are no longer aligned.",
		blocks, block, blocks*block-elements)
	return nil
}

func tril(n *notebook.Notebook) error {
	const side = 6
	a := ops.AddScalar(tensor.Arange[float32](n.Device, side*side), 1).Reshape(side, side)
	n.Say("`ops.Tril` returns the whole square, so the threads above the diagonal have work: they write zeros.")
	n.Table("ops.Tril(a, 0)", ops.Tril(a, 0), viz.ByGroup(func(at []int) int { return min(at[0]-at[1], 0) }))
	n.Say("What it saves is reading. Threads load a few elements at a time, and skip any load that lies wholly above the diagonal. This is its launch on an H100, for %d×%[1]d float32:", large)
	launches, err := n.Launches(func(a *tensor.Tensor[float32]) error { return ops.Tril(a, 0).Err() }, large, large)
	if err != nil {
		return err
	}
	in, out := launches[0].Operands[0], launches[0].Operands[1]
	n.Say("It writes %d MiB and reads about %.0f, so it moves %.0f%% of what a copy would.",
		out.Bytes/mebibyte, float64(in.Bytes)/mebibyte, 100*float64(in.Bytes+out.Bytes)/float64(2*out.Bytes))
	return nil
}

func lazy(n *notebook.Notebook) error {
	n.Say("If the triangle only feeds a sum, the zeros need not be written either. `ops.Sum(ops.Tril(ops.Lazy(a), 0))` applies the guard inside the sum:")
	launches, err := n.Launches(func(a *tensor.Tensor[float32]) error { return ops.Sum(ops.Tril(ops.Lazy(a), 0)).Err() }, large, large)
	if err != nil {
		return err
	}
	moved := 0
	for _, launch := range launches {
		moved += launch.Bytes
	}
	ones := tensor.Ones[float32](n.Device, small, small)
	sum, err := ops.Sum(ops.Tril(ops.Lazy(ones), 0)).Item()
	n.Say("That moves about %.0f MiB in all. On %v, the same sum over %d×%[3]d ones gives %v: the threads that worked in the first picture.", float64(moved)/mebibyte, n.Device, small, sum)
	return err
}
