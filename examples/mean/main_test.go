package main

import (
	"testing"

	"github.com/layouttensor/layouttensor/examples/internal/notebooktest"
)

func TestTheSumsOfEachPass(t *testing.T) {
	notebooktest.Says(t, story,
		"3 steps, where one thread would take 7",
		"[36 100 164 78]",
		"378 / 27 = 14.",
		"gives 14. The mean of the blocks' means would be 15.875",
		"stops at 16777216",
		"their mean 0.5",
		"`ops.Mean` gives 1.",
		"2 launches in all",
	)
}
