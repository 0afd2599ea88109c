package main

import (
	"testing"

	"github.com/layouttensor/layouttensor/examples/internal/notebooktest"
)

func TestTheTilesAndTheirBanks(t *testing.T) {
	notebooktest.Says(t, story,
		"spread over 28 places",
		"together, in 16 places",
		"from offset 21 to offset 25, and `tiled.At(2, 5)` is still 21",
		"the plain layout `(4,4):(4,1)`",
		"the elements of thread 1 [[33. 35.] [49. 51.]]",
		"plain: a warp reads a row in 1 pass, and a column in 32",
		"padded: a warp reads a row in 1 pass, and a column in 1",
		"spans 1055 places",
		"(3, 5) goes to bank 6",
		"swizzled: a warp reads a row in 1 pass, and a column in 1",
	)
}
