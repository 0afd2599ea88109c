package main

import (
	"testing"

	"github.com/layouttensor/layouttensor/examples/internal/notebooktest"
)

func TestEachLaunchCoversItsElements(t *testing.T) {
	notebooktest.Says(t, story,
		"3 blocks and 12 threads for 10 elements. The guard stops the 2 ",
		"6 blocks and 48 threads for 35 elements. The guard stops the 13 ",
		"9 threads write past the end of the matrix. Another 4 ",
		"8 blocks and 128 threads for 54 elements. The guard stops the 74 ",
		"128 blocks of 128 threads cover 33×1024 = 33792 elements",
		"15360 threads take 2 elements each 1024 threads take 3 elements each",
	)
}
