package matmul

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cuda"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/cuda/traffic"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/loop"
	"github.com/layouttensor/layouttensor/internal/ir/scalar"
	"github.com/layouttensor/layouttensor/kernels"
	"github.com/layouttensor/layouttensor/layout"
)

// thinKinds are those of the few rows and of the matrix.
var thinKinds = [][2]dtype.Kind{
	{dtype.Int8, dtype.Int8}, {dtype.Float16, dtype.Float16}, {dtype.BFloat16, dtype.BFloat16}, {dtype.Float32, dtype.Float32}, {dtype.Float64, dtype.Float64},
	{dtype.Float16, dtype.Int8}, {dtype.BFloat16, dtype.Int8}, {dtype.Float32, dtype.Int8},
}

// eachThinLaunch plans a product for all kinds, with the matrix in both orientations.
func eachThinLaunch(t *testing.T, rows, terms, columns int, visit func(l *cuda.ThinLaunch, label string)) {
	for _, kinds := range thinKinds {
		for _, matrix := range []layout.Layout{layout.RowMajor(terms, columns), layout.ColMajor(terms, columns)} {
			p := productOf(t, layout.RowMajor(rows, terms), matrix)
			thin := newThinProduct(p, launch.Array{Kind: kinds[0]}, launch.Array{Kind: kinds[1]})
			visit(new(thin.plan(launch.GPU{Multiprocessors: 132, Capability: launch.Hopper})), fmt.Sprint(rows, kinds, matrix))
		}
	}
}

func TestThinLaunchesFitTheirKernels(t *testing.T) {
	if !kernels.Embedded {
		t.Skip("needs the images")
	}
	text, err := kernels.FusedMatVec.PTX()
	require.NoError(t, err)
	entries := regexp.MustCompile(`\.entry \w+`).FindAllString(text, -1)
	launched := map[kernels.Kernel]bool{}
	for _, rows := range []int{1, 2, 5, 8} {
		for _, terms := range []int{32, 77, 768, 20000, 1 << 33} {
			for _, columns := range []int{32, 77, 768, 1 << 22} {
				eachThinLaunch(t, rows, terms, columns, func(l *cuda.ThinLaunch, label string) {
					threads, d := l.Block[0]*l.Block[1], &l.Descriptor.Product
					require.True(t, threads%launch.WarpThreads == 0 && threads <= kernels.Threads, label)
					require.LessOrEqual(t, l.Shared, launch.MaxSharedBytes, label)
					require.Equal(t, (terms-1)/int(d.PartTerms)+1, int(d.Parts.Value), label)
					launched[l.Kernel] = true
				})
			}
		}
	}
	for kernel := range launched {
		assert.Contains(t, entries, ".entry "+kernel.String())
	}
}

func TestAThinProductReadsItsMatrixInWholeSectors(t *testing.T) {
	eachThinLaunch(t, 1, 768, 2048, func(l *cuda.ThinLaunch, label string) {
		matrix := traffic.Measure(l.Model, l.Plan, &l.Descriptor, scalar.Program{}).Operands[1]
		assert.Equal(t, kernels.VectorBytes, matrix.Widest, label)
		assert.Equal(t, matrix.Sectors.Fewest, matrix.Sectors.Actual, label)
		assert.Equal(t, l.Descriptor.Cluster, l.Descriptor.Product.Parts.Value, "a second launch would take longer than the first: %s", label)
	})
}

func TestAFewRowsGoToTensorCoresWhereThoseAreFaster(t *testing.T) {
	half, bytes := dtype.BFloat16, dtype.Int8
	aligned, odd, alongTerms := layout.RowMajor(4096, 4096), layout.RowMajor(4096, 4095), layout.ColMajor(4096, 4096)
	for i, c := range []struct {
		capability, rows int
		kind, matrixKind dtype.Kind
		matrix           layout.Layout
		cores            bool
	}{
		{90, 4, half, half, aligned, true}, {90, 5, half, half, aligned, false}, {90, 8, half, half, odd, true}, {90, 9, half, half, odd, false},
		{90, 8, bytes, bytes, aligned, true}, {90, 8, bytes, bytes, alongTerms, false},
		{90, 1, half, bytes, aligned, true}, {90, 2, half, bytes, aligned, false}, {75, 2, half, bytes, aligned, true},
		{90, 2, half, bytes, layout.RowMajor(4096, 256), true}, {90, 8, dtype.Float32, bytes, aligned, true},
	} {
		work := task{kind: c.kind, product: *productOf(t, layout.RowMajor(c.rows, 4096), c.matrix)}
		work.kinds[loop.In], work.kinds[loop.In+1] = c.kind, c.matrixKind
		work.buffers[loop.In], work.buffers[loop.In+1] = &backend.Buffer{}, &backend.Buffer{}
		assert.Equal(t, c.cores, prefersCores(launch.GPU{Capability: c.capability}, &work), i)
	}
}
