package fusion

import (
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/cuda/ptx"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/op"
	"github.com/layouttensor/layouttensor/internal/ir/scalar"
	"github.com/layouttensor/layouttensor/kernels"
)

// Epilogue returns a program without masks as a piece for a compute capability. That takes a
// sum, which it rounds to give one of the program's inputs, then the other inputs, and then the
// constants, each in the order of their nodes. All functions are total.
func Epilogue(p scalar.Program, input int, sum dtype.Kind, functions []Function, capability int) (ptx.Piece, error) {
	library, err := Library(kernels.FusedPieces)
	if err != nil {
		return ptx.Piece{}, err
	}
	p = spelledOut(p, input, sum)
	given, taken := make([][]string, len(p)), sum.Words()
	for _, leaf := range [...]op.Code{op.Input, op.Constant} {
		for i, n := range p {
			switch {
			case n.Op != leaf:
			case leaf == op.Input && int(n.Index) == input:
				given[i] = ports(0, sum.Words())
			default:
				given[i], taken = ports(taken, n.Kind.Words()), taken+n.Kind.Words()
			}
		}
	}
	var (
		w         ptx.Writer
		arguments []string
	)
	for i, n := range p {
		if n.Op.IsMap() {
			given[i] = []string{"1"}
		}
		for _, word := range given[i] {
			arguments = append(arguments, w.Copy(word))
		}
	}
	program, err := programPiece(p, straightPieces{library, capability}, functions)
	return w.Piece(w.Splice(program, arguments...)...), err
}

// spelledOut returns the program with a cast of its sum, and with the casts that arithmetic on bfloat16 has in it.
func spelledOut(p scalar.Program, input int, sum dtype.Kind) (out scalar.Program) {
	add := func(n scalar.Node) uint8 {
		out = append(out, n)
		return uint8(len(out) - 1)
	}
	casts := map[scalar.Node]uint8{}
	cast := func(arg uint8, kind dtype.Kind) uint8 {
		if out[arg].Kind == kind {
			return arg
		}
		n := scalar.Node{Op: op.Cast, Kind: kind, Args: [op.MaxInputs]uint8{arg}}
		if casts[n] == 0 {
			casts[n] = add(n)
		}
		return casts[n]
	}
	places := make([]uint8, len(p))
	for i, n := range p {
		widens := n.Op >= op.Add && !n.Op.IsMap() && !n.Op.OnBits() && p[n.Args[0]].Kind == dtype.BFloat16
		for j, arg := range n.Operands() {
			if n.Args[j] = places[arg]; widens {
				n.Args[j] = cast(places[arg], dtype.Float32)
			}
		}
		switch {
		case n.Op == op.Input && int(n.Index) == input:
			n.Kind = sum
		case widens && n.Kind == dtype.BFloat16:
			n.Kind = dtype.Float32
		}
		places[i] = cast(add(n), p[i].Kind)
	}
	return out
}

// straightPieces replaces the commonest pieces that branch, and keeps their bits. A tile kernel has too
// few warps to hide the latency of one element, so its assembler must be free to interleave many.
type straightPieces struct {
	library    *ptx.Library
	capability int
}

func (s straightPieces) Piece(name string) (ptx.Piece, error) {
	var w ptx.Writer
	switch {
	case name == "Cast_Float32_BFloat16" && s.capability >= launch.Ampere:
		return w.Piece(w.Compute("cvt.rn.bf16x2.f32", w.Copy("0"), ptx.In(0))), nil
	case name == "Sigmoid_Float32":
		exp, err := s.library.Piece("Exp_Float32")
		return sigmoid(exp), err
	}
	return s.library.Piece(name)
}

// sigmoid follows kernels/scalar.cuh, and divides by the assembler's own steps without their range check.
// The divisor is from 1 to 2, and is 1 whenever the dividend is tiny, so they always round correctly.
func sigmoid(exp ptx.Piece) ptx.Piece {
	const one = "0f3F800000"
	var w ptx.Writer
	fma := func(a, b, c string) string { return w.Compute("fma.rn.f32", a, b, c) }
	e := w.Splice(exp, w.Compute("neg.f32", w.Compute("abs.f32", ptx.In(0))))[0]
	w.Line("setp.lt.f32 %%choice, %s, 0f00000000", ptx.In(0))
	dividend, divisor := w.Compute("selp.f32", e, one, "%choice"), w.Compute("add.rn.f32", e, one)
	rough, negated := w.Compute("rcp.approx.ftz.f32", divisor), w.Compute("neg.f32", divisor)
	reciprocal := fma(rough, fma(negated, rough, one), rough)
	quotient := w.Compute("mul.rn.f32", dividend, reciprocal)
	return w.Piece(fma(reciprocal, fma(negated, quotient, dividend), quotient))
}
