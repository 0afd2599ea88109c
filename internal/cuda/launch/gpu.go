package launch

// GPU is what the plans need to know of a card.
type GPU struct {
	Multiprocessors int
	// Capability is the compute capability, as 10×major + minor.
	Capability int
	// SharedBytes is the most shared memory that a kernel may ask for a block.
	SharedBytes int
}

// StartsEarly reports whether a kernel may start before the one ahead of it has ended.
func (g GPU) StartsEarly() bool { return g.Capability >= Hopper }

// The capabilities that bring new instructions.
const (
	// Ampere brings mma, cp.async, mbarrier, max.NaN and conversions to bfloat16.
	Ampere = 80
	// Hopper brings griddepcontrol and the tensor copy engine. Only it has wgmma.
	Hopper = 90
)

// What all cards have in common.
const (
	// WarpThreads is the threads that run each instruction together.
	WarpThreads = 32
	// SectorBytes is the unit in which global memory moves, so tiles should not share one.
	SectorBytes = 32
	// LineBytes is the size of a cache line, which a warp should access whole.
	LineBytes = 128
	// BankBytes is the width of a bank of shared memory.
	BankBytes = 4
	// MaxSharedBytes is the shared memory that a block gets without asking.
	MaxSharedBytes = 48 << 10
)
