package cpu

import (
	"syscall"
	"unsafe"
)

const hugePageBytes = 2 << 20

// preferHugePages makes the first writes to memory fault once in 2 MiB, not once in 4 KiB.
func preferHugePages(memory []byte) { advise(memory, syscall.MADV_HUGEPAGE) }

// discardPages gives the system back the pages of memory whose contents do not matter.
func discardPages(memory []byte) { advise(memory, syscall.MADV_DONTNEED) }

// advise covers the whole huge pages inside memory, which no other object shares.
func advise(memory []byte, advice int) {
	first := int(-uintptr(unsafe.Pointer(unsafe.SliceData(memory))) % hugePageBytes)
	if pages := (len(memory) - first) / hugePageBytes; pages > 0 {
		_ = syscall.Madvise(memory[first:][:pages*hugePageBytes], advice) // a refusal changes no result
	}
}
