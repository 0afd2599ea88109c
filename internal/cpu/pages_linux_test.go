package cpu

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDiscardedPagesGoBackToTheSystemAndNoOthers(t *testing.T) {
	page := os.Getpagesize()
	memory := fencedBytes(t, 4*page)
	copy(memory, bytes.Repeat([]byte{1}, len(memory)))
	discardPages(memory[1 : len(memory)-1])
	// A page that has gone back reads as zeros.
	assert.Equal(t, 2*page, bytes.Count(memory[page:3*page], []byte{0}))
	assert.Equal(t, 2*page, bytes.Count(memory, []byte{1}))
}
