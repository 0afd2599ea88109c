package lower

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/cuda/ptx"
	"github.com/layouttensor/layouttensor/internal/gokernel/tilecode"
)

// bandRows is the height of the bands of the grid whose blocks run together, column by column. The tiles
// of a product that are at work then make a near square, and share the most in the L2 cache.
const bandRows = 16

// turns numbers the blocks of a grid, or its pairs.
type turns struct {
	// The turns in all, for each Z and in a band, and the rows of a band and of the grid.
	all, plane, band, bandRows, rows int
}

const turnWords = 5

func (t turns) words() [turnWords]int { return [...]int{t.all, t.plane, t.band, t.bandRows, t.rows} }

func (p *plan) turnsOf(grid [3]int) turns {
	band := [3]int{1: bandRows}
	if p.pairs != tilecode.NoAxis {
		grid[p.pairs], band[p.pairs] = grid[p.pairs]/2, band[p.pairs]/2
	}
	rows := min(band[1], grid[1])
	return turns{grid[0] * grid[1] * grid[2], grid[0] * grid[1], grid[0] * rows, rows, grid[1]}
}

// eachTurn writes the loop over the blocks of the grid that this one runs.
func (w *writer) eachTurn(body func(block [3]string)) {
	word := func(i int) string { return w.parameterWord(w.offsets.turns + 4*i) }
	first, step := "%ctaid.x", "%nctaid.x"
	if w.pairs != tilecode.NoAxis {
		first, step = "%clusterid.x", "%nclusterid.x"
	}
	turn := w.Copy(first)
	w.While(func() string { return w.Flag("setp.lt.u32", turn, word(0)) }, func() {
		z, inPlane := w.divide(turn, word(1))
		band, inBand := w.divide(inPlane, word(2))
		top := w.Compute("mul.lo.u32", band, word(3))
		x, down := w.divide(inBand, w.Compute("min.u32", word(3), w.Compute("sub.u32", word(4), top)))
		block := [3]string{x, w.Compute("add.u32", top, down), z}
		if w.pairs != tilecode.NoAxis {
			block[w.pairs] = w.Compute("mad.lo.u32", block[w.pairs], "2", w.rank)
		}
		body(block)
		w.Line("add.u32 %s, %[1]s, %s", turn, w.Copy(step))
	})
}

func (w *writer) divide(n, d string) (quotient, rest string) {
	quotient = w.Compute("div.u32", n, d)
	return quotient, w.Compute("sub.u32", n, w.Compute("mul.lo.u32", quotient, d))
}

func parameterAt(offset int) string { return fmt.Sprintf("[%s+%d]", ptx.Parameter, offset) }

func (w *writer) parameterWord(offset int) string {
	return w.Compute("ld.param.u32", parameterAt(offset))
}
