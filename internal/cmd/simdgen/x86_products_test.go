package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// The bytes are those of llvm-mc.
func TestPairsAreEncoded(t *testing.T) {
	for text, want := range map[string]string{
		"VDPBF16PS Z0, Z1, Z2":   "LONG $0x4876f262; WORD $0xd052",
		"VDPBF16PS Z31, Z8, Z23": "LONG $0x483e8262; WORD $0xff52",
		"VDPBF16PS Z9, Z22, Z12": "LONG $0x404e5262; WORD $0xe152",
	} {
		assert.Equal(t, want+" // "+text, string(encodePairs([]byte(text))))
	}
}
