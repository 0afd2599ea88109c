// Package op is the table of elementwise operations. The generators turn it into
// the CPU's loops and the kernels' scalar functions: after an edit, run
// go generate ./...
package op

// Code names an elementwise operation.
type Code uint8

// The operations.
const (
	Copy Code = iota
	Cast
	Map

	Add
	Sub
	Mul
	Div
	Rem
	Pow
	Minimum
	Maximum

	Neg
	Abs
	Sqrt
	Exp
	Log
	Sin
	Cos
	Tanh
	Sigmoid
	Erf
	Floor
	Ceil
	Round

	Count
)

// Def defines an operation.
type Def struct {
	Name   string
	Inputs int
	// Integer and Float give the result for each class of type. An operation
	// that does not take a class leaves it empty. The half types use Float, in
	// float32. Copy, Cast and Map have neither: the back ends write them out.
	Integer, Float Expr
}

// Expr is an expression in the inputs x and y, which have type T. Helpers are
// in internal/cpu/scalar.go and kernels/scalar.cuh.
type Expr struct{ Go, CUDA string }

// Table defines each operation.
var Table = [Count]Def{
	Copy: {Name: "Copy", Inputs: 1},
	Cast: {Name: "Cast", Inputs: 1},
	Map:  {Name: "Map", Inputs: 1},

	Add:     {"Add", 2, Expr{"x + y", "wrapping(x) + wrapping(y)"}, Expr{"x + y", "x + y"}},
	Sub:     {"Sub", 2, Expr{"x - y", "wrapping(x) - wrapping(y)"}, Expr{"x - y", "x - y"}},
	Mul:     {"Mul", 2, Expr{"x * y", "wrapping(x) * wrapping(y)"}, Expr{"x * y", "x * y"}},
	Div:     {"Div", 2, Expr{"quotient(x, y)", "quotient(x, y)"}, Expr{"x / y", "x / y"}},
	Rem:     {"Rem", 2, Expr{"remainder(x, y)", "residue(x, y)"}, Expr{"T(math.Mod(float64(x), float64(y)))", "modulo(x, y)"}},
	Pow:     {"Pow", 2, Expr{}, Expr{"T(math.Pow(float64(x), float64(y)))", "power(x, y)"}},
	Minimum: {"Minimum", 2, Expr{"min(x, y)", "x < y ? x : y"}, Expr{"min(x, y)", "isnan(x) || isnan(y) ? x + y : fmin(x, y)"}},
	Maximum: {"Maximum", 2, Expr{"max(x, y)", "x > y ? x : y"}, Expr{"max(x, y)", "isnan(x) || isnan(y) ? x + y : fmax(x, y)"}},

	Neg:     {"Neg", 1, Expr{"-x", "0 - wrapping(x)"}, Expr{"-x", "-x"}},
	Abs:     {"Abs", 1, Expr{"magnitude(x)", "x > 0 ? wrapping(x) : 0 - wrapping(x)"}, float("math.Abs", "fabs")},
	Sqrt:    {"Sqrt", 1, Expr{}, float("math.Sqrt", "sqrt")},
	Exp:     {"Exp", 1, Expr{}, float("exp", "exp")},
	Log:     {"Log", 1, Expr{}, float("log", "log")},
	Sin:     {"Sin", 1, Expr{}, float("sin", "sine")},
	Cos:     {"Cos", 1, Expr{}, float("cos", "cosine")},
	Tanh:    {"Tanh", 1, Expr{}, float("math.Tanh", "tanh")},
	Sigmoid: {"Sigmoid", 1, Expr{}, float("sigmoid", "sigmoid")},
	Erf:     {"Erf", 1, Expr{}, float("math.Erf", "erf")},
	Floor:   {"Floor", 1, Expr{}, float("math.Floor", "floor")},
	Ceil:    {"Ceil", 1, Expr{}, float("math.Ceil", "ceil")},
	Round:   {"Round", 1, Expr{}, float("math.RoundToEven", "rint")},
}

// float calls a function of float64 in Go, and an overloaded one in CUDA.
func float(goFunc, cudaFunc string) Expr {
	return Expr{"T(" + goFunc + "(float64(x)))", cudaFunc + "(x)"}
}

func (c Code) String() string { return Table[c].Name }
