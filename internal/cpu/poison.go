//go:build race || poison

package cpu

import "unsafe"

// poison shows up code that counts on new memory being zero, or reads freed memory.
// The byte makes a NaN of every float.
func poison(memory []byte) {
	memory[0] = 0xff
	repeatFirst(unsafe.Pointer(&memory[0]), 1, len(memory))
}
