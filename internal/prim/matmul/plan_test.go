package matmul

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/kernels"
	"github.com/layouttensor/layouttensor/layout"
)

func parsedFactor(t *testing.T, text string) layout.Layout {
	l, err := layout.Parse(text)
	require.NoError(t, err)
	return l
}

func productOf(t *testing.T, a, b layout.Layout, batch ...int) *product {
	p, fits := newProduct(matricesOf(loop.View{Layout: a}, false), matricesOf(loop.View{Layout: b}, true), layout.RowMajor(batch...))
	require.True(t, fits)
	return &p
}

func TestRegularMatricesAreThoseThatBLASCanDescribe(t *testing.T) {
	for text, want := range map[string]bool{
		"(3,4):(4,1)": true, "(3,4):(1,9)": true, "4:7": true, "(1,4):(-5,2)": true, "(2,3,4):(-12,4,1)": true,
		"((2,3),4):((4,8),1)": true, "((2,3),4):((12,4),1)": false,
		"(3,4):(8,2)": false, "(3,4):(-4,1)": false, "(3,4):(3,1)": false, "(3,4):(0,1)": false, "4:-1": false, "4:0": false,
	} {
		assert.Equal(t, want, matricesOf(loop.View{Layout: parsedFactor(t, text)}, false).regular(), text)
	}
}

func TestBatchesFoldIntoMatricesWhereStridesAllow(t *testing.T) {
	rowMajor := layout.RowMajor
	for name, c := range map[string]struct {
		product *product
		want    gemmShape
		count   int
	}{
		"a shared right factor": {productOf(t, rowMajor(2, 5, 3, 4), rowMajor(4, 6), 2, 5), gemmShape{M: 30, N: 6, K: 4, LDA: 4, LDB: 6, LDC: 6}, 1},
		"shared within groups":  {productOf(t, rowMajor(2, 5, 3, 4), rowMajor(2, 1, 4, 6), 2, 5), gemmShape{M: 15, N: 6, K: 4, LDA: 4, LDB: 6, LDC: 6}, 2},
		"a batch of columns":    {productOf(t, rowMajor(3, 4), rowMajor(5, 4, 1), 5), gemmShape{M: 5, N: 3, K: 4, TransposeB: true, LDA: 4, LDB: 4, LDC: 3}, 1},
		"all pairs of vectors":  {productOf(t, rowMajor(2, 1, 1, 4), rowMajor(5, 4, 1), 2, 5), gemmShape{M: 2, N: 5, K: 4, TransposeB: true, LDA: 4, LDB: 4, LDC: 5}, 1},
		"transposes":            {productOf(t, parsedFactor(t, "(5,3,4):(12,1,3)"), rowMajor(4, 6), 5), gemmShape{M: 3, N: 6, K: 4, TransposeA: true, LDA: 3, LDB: 6, LDC: 6}, 5},
	} {
		assert.Equal(t, c.want, c.product.shape(), name)
		assert.Equal(t, c.count, c.product.batch.Size(), name)
	}
}

func TestCuBLASGetsNeitherHugeSizesNorManySmallCalls(t *testing.T) {
	rowMajor := layout.RowMajor
	calls, suits := productOf(t, rowMajor(3, 1, 512, 512), rowMajor(7, 512, 512), 3, 7).calls()
	assert.True(t, suits)
	assert.Equal(t, []int{7, 7, 3}, []int{calls.strided.Size, calls.most, calls.outer.Size()})
	for name, p := range map[string]*product{
		"many terms":      productOf(t, rowMajor(1<<32), rowMajor(1<<32)),
		"many rows":       productOf(t, rowMajor(1<<31, 2), rowMajor(2, 2)),
		"rows far apart":  productOf(t, parsedFactor(t, "(2,2):(4294967296,1)"), rowMajor(2, 2)),
		"two small loops": productOf(t, rowMajor(900, 1, 4, 4), rowMajor(900, 4, 4), 900, 900),
	} {
		_, suits := p.calls()
		assert.False(t, suits, name)
	}
}

func TestPiecesOfAHugeProductFollowEachOther(t *testing.T) {
	rowMajor := layout.RowMajor
	for _, p := range []*product{
		productOf(t, rowMajor(65537, 2), rowMajor(2, 65537)),
		productOf(t, rowMajor(2), rowMajor(2, 1<<33+1)),
		productOf(t, rowMajor(3, 1, 40000, 2), rowMajor(5, 2, 40000), 3, 5),
	} {
		next := 0
		p.eachPiece(func() {
			assert.Equal(t, next, p.batch.Origins[loop.Out])
			assert.LessOrEqual(t, p.results(), kernels.MaxReach)
			next += p.results()
		})
		assert.Equal(t, p.results(), next)
	}
}

func TestProductLaunchesSuitTheShapeAndCoverTheTerms(t *testing.T) {
	gpu, array := launch.GPU{Multiprocessors: 132}, launch.Array{Kind: dtype.Float32}
	for _, c := range []struct {
		batch, m, k, n int
		kernel         string
		adjacent       bool
	}{
		{1, 4096, 4096, 4096, "matmul_tiles_tall", false},
		{1, 4096, 256, 4096, "matmul_tiles_large", false},
		{1, 512, 512, 512, "matmul_tiles_small", false},
		{500, 64, 64, 64, "matmul_tiles_small", false},
		{1, 64, 1 << 24, 64, "matmul_tiles_small", false},
		{1 << 20, 3, 3, 3, "matmul_along", false},
		{1, 1, 1<<33 + 1, 1, "matmul_along", false},
	} {
		plan := planProduct(gpu, productOf(t, layout.RowMajor(c.batch, c.m, c.k), layout.RowMajor(c.batch, c.k, c.n), c.batch), array, array)
		d := plan.descriptor
		assert.Equal(t, c.kernel+"_float32", plan.Kernel.String(), c)
		assert.Equal(t, c.adjacent, d.Adjacent != 0, c)
		assert.GreaterOrEqual(t, plan.Grid, gpu.Multiprocessors*3/4, c)
		assert.Equal(t, ints.CeilDiv(c.k, int(d.PartTerms)), int(d.Parts.Value), c)
		second := planPartials(gpu, d, array.Kind).descriptor
		assert.Equal(t, uint32(1), second.Parts.Value, c)
	}
}
