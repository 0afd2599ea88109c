package cpu

import (
	"syscall"
	"unsafe"
)

const hugePageBytes = 2 << 20

// preferHugePages makes the first writes to memory fault once in 2 MiB, not once in 4 KiB.
func preferHugePages(memory []byte) { advise(memory, hugePageBytes, syscall.MADV_HUGEPAGE) }

// discardPages gives the system back the pages of memory whose contents do not matter.
func discardPages(memory []byte) { advise(memory, syscall.Getpagesize(), syscall.MADV_DONTNEED) }

// advise covers the whole pages inside memory, which no other object shares.
func advise(memory []byte, pageBytes, advice int) {
	first := int(-uintptr(unsafe.Pointer(unsafe.SliceData(memory))) % uintptr(pageBytes))
	if pages := (len(memory) - first) / pageBytes; pages > 0 {
		_ = syscall.Madvise(memory[first:][:pages*pageBytes], advice) // a refusal changes no result
	}
}
