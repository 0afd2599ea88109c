package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/examples/internal/notebooktest"
)

func TestTheSectorsOfEachWay(t *testing.T) {
	notebooktest.Says(t, story,
		"1024 bytes for the 128",
		"4 sectors with a thread per row, and 32 with a thread per column",
		"fewer than 16 sectors. The sums of the rows read the matrix with 16, and those of the columns with 16",
	)
}

func TestEachPredictionHasALineOfItsOwn(t *testing.T) {
	var out strings.Builder
	_, err := story.Tell(&out, device.CPU())
	require.NoError(t, err)
	assert.Contains(t, out.String(), "\nthread per row: 32.00 sectors per request\n")
	assert.Contains(t, out.String(), "\nthread per column: 4.00 sectors per request\n")
}
