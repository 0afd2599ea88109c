package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

// opLoops compiles the Go expressions of internal/ir/op. One that uses anything but the
// operators and functions below gets no vector loop.
func opLoops() (loops []mapLoop) {
	for code := range op.Count {
		for _, kind := range numberKinds() {
			def := op.Table[code]
			l := mapLoop{
				name: strings.ToLower(def.Name[:1]) + def.Name[1:] + kind.Ident(), row: "Ops[op." + def.Name + "]", column: kind,
				inputs: []dtype.Kind{kind, kind, kind}[:def.Inputs],
			}
			source := def.Integer.Go
			if kind.IsFloat() {
				source = def.Float.Go
			}
			switch {
			case code == op.Where:
				l.inputs[0], l.body = dtype.Bool, whereBody
			case source != "" && code.OnBits():
				l.body = onBits(expressionBody(source, code.Compares()))
			case source != "":
				l.body = expressionBody(source, code.Compares())
			default:
				continue
			}
			loops = append(loops, l)
		}
	}
	return loops
}

// repeatingLoops has the ops that most often take a scalar.
func repeatingLoops() (loops []mapLoop) {
	for _, l := range opLoops() {
		if l.column.IsFloat() && slices.Contains([]string{"Ops[op.Add]", "Ops[op.Sub]", "Ops[op.Mul]", "Ops[op.Div]"}, l.row) {
			l.name, l.row, l.repeats = l.name+"Repeating", "Repeating"+strings.TrimPrefix(l.row, "Ops"), true
			loops = append(loops, l)
		}
	}
	return loops
}

func whereBody(in []vector) vector {
	condition := in[0].convert(in[1].kind.Unsigned())
	return condition.equal(condition.number(0)).choose(in[2], in[1])
}

// onBits gives a body the bits of its floats, and then those of infinity.
func onBits(body func([]vector) vector) func([]vector) vector {
	return func(in []vector) vector {
		var bits []vector
		for _, v := range append(slices.Clip(in), in[0].pattern(in[0].kind.InfinityBits())) {
			bits = append(bits, v.as(v.kind.Unsigned()))
		}
		return body(bits)
	}
}

func expressionBody(source string, compares bool) func([]vector) vector {
	expression, err := parser.ParseExpr(source)
	if err != nil {
		panic(err)
	}
	return func(in []vector) vector {
		kind := in[0].kind
		for i := range in {
			in[i] = in[i].convert(kind.Partial())
		}
		if compares {
			return compile(expression, in).truth()
		}
		return compile(expression, in).convert(kind)
	}
}

var vectorOperators = map[token.Token]func(x, y vector) vector{
	token.ADD: vector.add, token.SUB: vector.sub, token.MUL: vector.mul, token.QUO: vector.div,
	token.AND: vector.and, token.OR: vector.or, token.XOR: vector.xor,
	token.EQL: vector.equal, token.NEQ: vector.notEqual, token.LSS: vector.less, token.LEQ: vector.lessEqual,
	token.GTR: func(x, y vector) vector { return y.less(x) },
	token.GEQ: func(x, y vector) vector { return y.lessEqual(x) },
}

var binaryFunctions = map[string]func(x, y vector) vector{
	"min": vector.min, "max": vector.max, "quotient": vector.quotient, "remainder": vector.remainder,
	"math.Mod": vector.mod, "pow": vector.pow,

	"shiftLeft": vector.shiftedLeft, "shiftRight": vector.shiftedRight, "withSignOf": vector.withSignOf,
	"floorQuotient": vector.floorQuotient, "floorRemainder": vector.floorRemainder,
	"floorDivide": vector.floorDivide, "floorModulo": vector.floorModulo,
	"atan2": vector.atan2, "math.Hypot": vector.hypot, "logAddExp": vector.logAddExp,
}

var unaryFunctions = map[string]func(x vector) vector{
	// The functions of float64 in these tables work in their arguments' own precision.
	"T":       func(x vector) vector { return x },
	"float64": func(x vector) vector { return x },

	"magnitude": vector.abs, "math.Abs": vector.abs,
	"math.Sqrt":        vector.sqrt,
	"math.RoundToEven": func(x vector) vector { return x.apply(opToEven) },
	"math.Floor":       vector.floor,
	"math.Ceil":        func(x vector) vector { return x.apply(opCeil) },
	"exp":              vector.exp, "log": vector.log, "math.Tanh": vector.tanh, "sigmoid": vector.sigmoid,
	"sin": vector.sin, "cos": vector.cos, "math.Erf": vector.erf,

	"math.Trunc": vector.trunc,
	"rsqrt":      func(x vector) vector { return x.number(1).div(x.sqrt()) },
	"signum":     vector.signum, "withoutSign": vector.withoutSign,
	"math.Expm1": vector.expm1, "math.Log1p": vector.log1p, "log2": vector.log2, "log10": vector.log10,
	"tan": vector.tan, "asin": vector.asin, "acos": vector.acos, "math.Atan": vector.atan,
	"sinh": vector.sinh, "cosh": vector.cosh, "math.Asinh": vector.asinh, "math.Acosh": vector.acosh, "math.Atanh": vector.atanh,
}

func compile(expression ast.Expr, in []vector) vector {
	switch e := expression.(type) {
	case *ast.Ident:
		if i := strings.Index("xyz", e.Name); i >= 0 {
			return in[i]
		}
		if e.Name == "inf" {
			return in[len(in)-1]
		}
	case *ast.UnaryExpr:
		if e.Op == token.SUB {
			return compile(e.X, in).neg()
		}
	case *ast.BinaryExpr:
		if f := vectorOperators[e.Op]; f != nil {
			return f(compile(e.X, in), compile(e.Y, in))
		}
	case *ast.CallExpr:
		if f := unaryFunctions[types.ExprString(e.Fun)]; f != nil {
			return f(compile(e.Args[0], in))
		}
		if f := binaryFunctions[types.ExprString(e.Fun)]; f != nil && len(e.Args) == 2 {
			return f(compile(e.Args[0], in), compile(e.Args[1], in))
		}
		if types.ExprString(e.Fun) == "nextAfter" {
			return compile(e.Args[0], in).nextAfter(compile(e.Args[1], in), compile(e.Args[2], in))
		}
	}
	return in[0].refuse()
}
