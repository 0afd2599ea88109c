package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAMissedOrRepeatedElementFailsTheCheck(t *testing.T) {
	require.NoError(t, eachOnce([]int{1, 1}))
	require.EqualError(t, eachOnce([]int{1, 0}), "element 1 was touched 0 times")
	assert.EqualError(t, eachOnce([]int{2, 1}), "element 0 was touched 2 times")
}
