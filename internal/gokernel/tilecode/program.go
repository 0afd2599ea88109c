package tilecode

// An Op is the sort of an instruction.
type Op uint8

// The ops before Move are scalar PTX. A Check branches to a report, and Return ends the block.
const (
	Scalar Op = iota
	Label
	Branch
	Check
	Return
	Move
	Load
	Store
	Dot
	Cast
	Map
	Reduce
)

var opsByName = map[string]Op{
	"load": Load, "store": Store, "dot": Dot, "cast": Cast, "map": Map, "reduce": Reduce, LoadWindows: Load, StorePixels: Store,
}

// Program is a tile kernel.
type Program struct {
	// Needs has the declarations before the kernel, and Reports the code of failed checks, which ends in exit.
	Needs, Reports string
	Code           []Instruction
	// Types has each handle.
	Types map[string]Type
	// labels has the place of each.
	labels map[string]int
}

// Instruction is a statement of scalar PTX, or an operation on tiles.
type Instruction struct {
	Op Op
	// Text is the scalar PTX, or the guard of a Move.
	Text string
	// Reads and Writes have scalar registers. They may have too many.
	Reads, Writes []string

	// Result is a handle, unless this is a Store. Only moves share one.
	Result string
	Args   []string
	Type   Type
	Place  Place
	// Function ends with its yield.
	Function []Statement

	// Run numbers the straight runs of code, and InLoop says that a load, a store or a dot may run again for the same block.
	Run    int
	InLoop bool
}

// Place is where in a tensor a tile lies.
type Place struct {
	Tensor int
	// Axes has that of the rows and that of the columns, or NoAxis.
	Axes [2]int
	// At has a register or a number for each of the tensor's axes.
	At []string
	// Pixels is nil unless the columns go through all axes but the channels. Width then stands for those three.
	Pixels *Pixels
}

// NoAxis is the axis of a side of 1 that the tensor lacks.
const NoAxis = -1

// A Role is what a statement does in a function.
type Role uint8

// The roles.
const (
	Plain Role = iota
	Element
	Row
	Column
	Yield
)

var rolesByName = map[string]Role{"tile.element": Element, "tile.row": Row, "tile.column": Column, "tile.yield": Yield}

// A Statement is part of the function of a map or a reduce.
type Statement struct {
	Role Role
	// Text is that of a Plain statement. The others have Operands.
	Text     string
	Operands []string
	// Argument and Word are those of an Element.
	Argument, Word int
}
