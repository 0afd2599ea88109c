package main

import (
	"testing"

	"github.com/layouttensor/layouttensor/examples/internal/notebooktest"
)

func TestTheOffsetsOfEachView(t *testing.T) {
	notebooktest.Says(t, story,
		"= 2*4 + 1 = 9. The value there is 109.",
		"`a.At(2, 1)` is 109",
		"under the layout `(4,3):(1,4)`",
		"`a.At(2, 1)` is -1 too",
		"6 elements span 11 places",
		"8 places into memory",
		"2 | -8 | -7 | -6 | -5 |",
		"12 coordinates share 4 places",
	)
}
