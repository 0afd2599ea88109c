package explain_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/explain"
	"github.com/layouttensor/layouttensor/layout"
	"github.com/layouttensor/layouttensor/tensor"
)

func TestThreadsCountsSectorsAndPasses(t *testing.T) {
	type analysis = func(layout.Mapping, layout.Layout, ...int) (explain.Access, error)
	bytes, floats, doubles := explain.Threads[uint8], explain.Threads[float32], explain.Threads[float64]
	const row, column = "(1,32):(0,1)", "(32,1):(1,0)"
	for name, c := range map[string]struct {
		analyse         analysis
		data, threads   string
		widths          []int
		vector          int
		sectors, passes [2]float64
	}{
		"along a row":          {floats, "(64,64):(64,1)", row, nil, 4, [2]float64{4, 4}, [2]float64{1, 1}},
		"down a column":        {floats, "(64,64):(64,1)", column, nil, 4, [2]float64{32, 4}, [2]float64{32, 1}},
		"padded":               {floats, "(32,32):(33,1)", column, nil, 4, [2]float64{32, 4}, [2]float64{1, 1}},
		"rows out of line":     {floats, "(8,32):(33,1)", row, nil, 4, [2]float64{39.0 / 8, 4}, [2]float64{1, 1}},
		"backwards":            {floats, "32:-1", "32:1", nil, 4, [2]float64{5, 4}, [2]float64{1, 1}},
		"every other":          {floats, "64:2", "64:1", nil, 4, [2]float64{8, 4}, [2]float64{2, 1}},
		"broadcast":            {floats, "32:0", "32:1", nil, 4, [2]float64{1, 1}, [2]float64{1, 1}},
		"guarded":              {floats, "40:1", "64:1", nil, 4, [2]float64{2.5, 2.5}, [2]float64{1, 1}},
		"mostly idle":          {floats, "100:1", "1099511627776:1", nil, 4, [2]float64{3.25, 3.25}, [2]float64{1, 1}},
		"idle on two axes":     {floats, "(8,8):(8,1)", "(1024,1024):(1024,1)", nil, 4, [2]float64{1, 1}, [2]float64{1, 1}},
		"a square of threads":  {floats, "(64,64):(64,1)", "(16,16):(16,1)", nil, 4, [2]float64{4, 4}, [2]float64{2, 1}},
		"tiled":                {floats, "((4,16),(8,8)):((8,256),(1,32))", "(4,8):(8,1)", nil, 4, [2]float64{4, 4}, [2]float64{1, 1}},
		"bytes":                {bytes, "64:1", "32:1", nil, 1, [2]float64{1, 1}, [2]float64{1, 1}},
		"doubles":              {doubles, "64:1", "32:1", nil, 8, [2]float64{8, 8}, [2]float64{2, 2}},
		"doubles in pairs":     {doubles, "((2,16)):((0,1))", "32:1", nil, 8, [2]float64{4, 4}, [2]float64{1, 1}},
		"vectors":              {floats, "128:1", "32:1", []int{4}, 16, [2]float64{16, 16}, [2]float64{4, 4}},
		"two vectors":          {floats, "256:1", "32:1", []int{8}, 16, [2]float64{32, 16}, [2]float64{8, 4}},
		"vectors out of line":  {floats, "(32,4):(6,1)", column, []int{1, 4}, 8, [2]float64{24, 8}, [2]float64{2, 2}},
		"widths across memory": {floats, "(4,32):(32,1)", row, []int{4, 1}, 4, [2]float64{4, 4}, [2]float64{1, 1}},
		"huge":                 {floats, "(1073741824,1073741824):(1073741824,1)", column, nil, 4, [2]float64{32, 4}, [2]float64{32, 1}},
		"no modes":             {floats, "():()", "():()", nil, 4, [2]float64{1, 1}, [2]float64{1, 1}},
	} {
		access, err := c.analyse(parse(t, c.data), parse(t, c.threads), c.widths...)
		require.NoError(t, err, name)
		assert.Equal(t, explain.Access{
			VectorBytes: c.vector,
			Sectors:     explain.Cost{Actual: c.sectors[0], Fewest: c.sectors[1]},
			Passes:      explain.Cost{Actual: c.passes[0], Fewest: c.passes[1]},
		}, access, name)
	}
}

func TestThreadsRefusesWhatItCannotShareOut(t *testing.T) {
	for _, c := range []struct {
		data, threads string
		widths        []int
		want          error
	}{
		{"(8,8):(8,1)", "32:1", nil, tensor.ErrShape},
		{"64:1", "32:1", []int{2, 2}, tensor.ErrShape},
		{"64:1", "32:1", []int{3}, tensor.ErrShape},
		{"64:1", "32:1", []int{0}, tensor.ErrShape},
		{"1024:1", "32:1", []int{512}, tensor.ErrShape},
		{"0:1", "32:1", nil, tensor.ErrShape},
		{"64:1", "0:1", nil, tensor.ErrLayout},
		{"64:1", "32:2", nil, tensor.ErrLayout},
		{"64:1", "32:0", nil, tensor.ErrLayout},
		{"64:1", "32:-1", nil, tensor.ErrLayout},
	} {
		_, err := explain.Threads[float32](parse(t, c.data), parse(t, c.threads), c.widths...)
		require.ErrorIs(t, err, c.want, "%+v", c)
	}
	_, err := explain.Threads[float32](nil, layout.RowMajor(32))
	require.ErrorIs(t, err, tensor.ErrNil)
}
