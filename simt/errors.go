package simt

import "github.com/layouttensor/layouttensor/internal/fault"

// A launch also returns the errors of package tensor: ErrIndex for a coordinate outside
// a tensor, ErrShape for an argument of the wrong rank, ErrPanic for any other panic, and
// ErrNotCompiled for a kernel that was edited after go generate.
var (
	// ErrLaunch reports a grid, a block or an amount of shared memory that is past a limit.
	// From a [Module], it also reports a missing kernel, or arguments that do not fit it.
	ErrLaunch = fault.ErrLaunch
	// ErrImage reports PTX, a cubin or a fatbin that [Load] cannot use.
	ErrImage = fault.ErrImage
	// ErrRace reports two threads that use an element of shared memory with no barrier
	// between, unless both read or both are atomic. It also reports a read of an element
	// that nothing has written. Only the CPU detects these.
	ErrRace = fault.ErrRace
	// ErrBarrier reports threads that do not meet: at a barrier, at a shuffle, or in the
	// shared tensors that they ask for. Only the CPU detects it.
	ErrBarrier = fault.ErrBarrier
)
