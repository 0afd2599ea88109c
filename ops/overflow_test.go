package ops_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

func TestAlternatingTermsDoNotOverflowOnTheCPU(t *testing.T) {
	const pairs = 1 << 17
	product, err := ops.Prod(tensor.FromSlice(device.CPU(), slices.Repeat([]float32{2, 0.5}, pairs))).Item()
	require.NoError(t, err)
	assert.InDelta(t, 1, product, 0)

	sums, err := ops.CumSum(tensor.FromSlice(device.CPU(), slices.Repeat([]float64{1e307, -1e307}, pairs)), 0).ToSlice()
	require.NoError(t, err)
	assert.True(t, slices.Equal(slices.Repeat([]float64{1e307, 0}, pairs), sums))
}
