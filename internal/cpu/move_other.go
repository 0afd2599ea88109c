//go:build !amd64 || purego

package cpu

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/plan"
)

func moveVectors(int, unsafe.Pointer, unsafe.Pointer, []span) bool { return false }

func keepVectors(_, _, _, _, _ int, _, _ []byte) bool { return false }

func stream(size int, block *plan.Nest, memory, packed unsafe.Pointer, _ [2]uintptr) {
	scatter(size, block, plan.Out, memory, packed)
}

func fence() {}
