package main

import (
	"testing"

	"github.com/layouttensor/layouttensor/examples/internal/notebooktest"
)

func TestTheWastedThreads(t *testing.T) {
	notebooktest.Says(t, story,
		"Of 144 threads, 78 work and 66 are wasted",
		"3 are full, 3 lie across the diagonal, and 3 have nothing to do",
		"49.99% of the threads",
		"260224 warps (49.6%) work in full 3968 warps",
		"260096 warps (49.6%) fail the guard",
		"5 blocks of 16 threads are enough, and only 2 threads are spare",
		"writes 64 MiB and reads about 32, so it moves 75%",
		"about 32 MiB in all",
		"ones gives 78:",
	)
}
