//go:build race || poison

package cpu

// poison shows up code that counts on new memory being zero, or reads freed memory.
// The byte makes a NaN of every float.
func poison(memory []byte) {
	memory[0] = 0xff
	for done := 1; done < len(memory); done *= 2 {
		copy(memory[done:], memory[:done])
	}
}
