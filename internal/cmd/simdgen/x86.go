package main

import (
	"fmt"
	"go/token"
	"go/types"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

var (
	avx2   = &instructionSet{name: "AVX2", arch: "amd64", bytes: 32, registers: 16, newMachine: newX86}
	avx512 = &instructionSet{name: "AVX512", arch: "amd64", bytes: 64, registers: 32, newMachine: newX86, takes: paysInAVX512}
)

// x86 is the machine of AVX2 and AVX-512. A word is a reg.GPVirtual, and a vector's register a
// reg.VecVirtual, or for a mask of AVX-512 a reg.OpmaskVirtual.
type x86 struct {
	*build.Context
	// wide is set for AVX-512, with F, BW, DQ and VL.
	wide bool
	// assignments has the current function's moves from assign.
	assignments []*ir.Instruction
}

func newX86(set *instructionSet) machine {
	c := &x86{Context: build.NewContext(), wide: set.bytes == 64}
	c.ConstraintExpr("!purego")
	return c
}

// parseSignature lays out a function's arguments, which lie alike on amd64 and arm64.
func parseSignature(signature string) *gotypes.Signature {
	scope := types.NewPackage("simd", "simd")
	scope.Scope().Insert(types.NewPkgName(token.NoPos, scope, "unsafe", types.Unsafe))
	parsed, err := gotypes.ParseSignatureInPackage(scope, signature)
	if err != nil {
		panic(err)
	}
	return parsed
}

func (c *x86) begin(symbol, signature string) {
	c.Function(symbol)
	c.Attributes(attr.NOSPLIT)
	c.Signature(parseSignature(signature))
}

func (c *x86) end(results ...word) {
	for i, result := range results {
		c.Store(result.(reg.Register), c.ReturnIndex(i))
	}
	c.coalesce()
	if slices.ContainsFunc(c.current().Instructions(), func(i *ir.Instruction) bool { return i.Opcode[0] == 'V' }) {
		c.VZEROUPPER()
	}
	c.RET()
}

func (c *x86) label(name string) { c.Label(name) }
func (c *x86) jump(label string) { c.JMP(operand.LabelRef(label)) }

// avo hands out the registers of AVX-512 when those of AVX2 run out.
var upperRegister = regexp.MustCompile(`\b[XY](1[6-9]|[23]\d)\b`)

func (c *x86) assembly() ([]byte, error) {
	file, err := c.Result()
	if err == nil {
		err = pass.Compile.Execute(file)
	}
	if err != nil && strings.Contains(err.Error(), "failed to allocate") {
		return nil, errRegisters
	} else if err != nil {
		return nil, err
	}
	text, err := printer.NewGoAsm(printer.Config{Name: "simdgen"}).Print(file)
	if !c.wide && upperRegister.Match(text) {
		return nil, errRegisters
	}
	return encodePairs(text), err
}

func (c *x86) file() *ir.File {
	file, _ := c.Result() // its errors are reported at the end
	return file
}

func (c *x86) current() *ir.Function {
	functions := c.file().Functions()
	return functions[len(functions)-1]
}

func (c *x86) lastInstruction() *ir.Instruction {
	nodes := c.current().Nodes
	return nodes[len(nodes)-1].(*ir.Instruction)
}

// data returns read-only words, which it defines on first use.
func (c *x86) data(name string, words ...uint64) operand.Mem {
	global, file := ir.NewStaticGlobal(name), c.file()
	defined := slices.ContainsFunc(file.Sections, func(section ir.Section) bool {
		g, ok := section.(*ir.Global)
		return ok && g.Symbol == global.Symbol
	})
	if !defined {
		global.Attributes = attr.RODATA | attr.NOPTR
		for _, word := range words {
			global.Append(operand.U64(word))
		}
		file.Sections = slices.Insert(file.Sections, 0, ir.Section(global))
	}
	return global.Base()
}

func (c *x86) method(opcode string) reflect.Value {
	return reflect.ValueOf(c.Context).MethodByName(opcode)
}

// do emits an instruction by its name, with its operands in Go's order.
func (c *x86) do(opcode string, operands ...operand.Op) {
	method, arguments := c.method(opcode), make([]reflect.Value, len(operands))
	if !method.IsValid() {
		panic("no instruction " + opcode)
	}
	for i := range operands {
		arguments[i] = reflect.ValueOf(operands[i])
	}
	method.Call(arguments)
}

// parameter returns where a parameter lies.
func (c *x86) parameter(name string) operand.Mem { return c.resolve(argument(name)).Addr }

func (c *x86) resolve(name argument) *gotypes.Basic {
	parameter, err := c.Param(string(name)).Resolve()
	if err != nil {
		panic(err)
	}
	return parameter
}

func (c *x86) mem(p place) operand.Mem {
	m := operand.Mem{Base: p.base.(reg.Register), Disp: p.offset}
	if p.index != nil {
		m.Index, m.Scale = p.index.(reg.Register), uint8(p.scale)
	}
	return m
}

// scalar returns an operand of 8 bytes, or an immediate that is extended to them.
func (c *x86) scalar(s scalar) operand.Op {
	switch s := s.(type) {
	case int:
		if s != int(int32(s)) {
			r := c.GP64()
			c.MOVQ(operand.I64(s), r)
			return r
		}
		return operand.I32(s)
	case argument:
		parameter := c.resolve(s)
		size := gotypes.Sizes.Sizeof(parameter.Type)
		if size == 8 {
			return parameter.Addr
		}
		r := c.GP64()
		c.do(fmt.Sprintf("MOV%cQZX", "BW L"[size-1]), parameter.Addr, r)
		return r
	case place:
		return c.mem(s)
	}
	return s.(operand.Op)
}

func (c *x86) newWord() word { return c.GP64() }

var wordOpcodes = map[operation]string{opCopy: "MOVQ", opAdd: "ADDQ", opSub: "SUBQ", opMul: "IMULQ", opAnd: "ANDQ", opOr: "ORQ", opXor: "XORQ"}

func (c *x86) update(o operation, to word, by scalar) {
	switch n, isInt := by.(int); {
	case o == opShiftLeft:
		c.SHLQ(operand.U8(n), to)
	case o == opShiftRight:
		c.SHRQ(operand.U8(n), to)
	case isInt && o == opMul && n == int(int32(n)):
		c.IMUL3Q(operand.I32(n), to, to)
	case isInt && o == opCopy && n == 0:
		c.XORQ(to, to)
	default:
		c.do(wordOpcodes[o], c.scalar(by), to)
	}
}

func (c *x86) setAddress(to word, of place)  { c.LEAQ(c.mem(of), to) }
func (c *x86) storeWord(to place, from word) { c.MOVQ(from, c.mem(to)) }

var conditionCodes = [...]string{
	ifEqual: "EQ", ifNotEqual: "NE", ifLess: "LT", ifAtMost: "LE", ifGreater: "GT", ifAtLeast: "GE", ifBelow: "CS", ifNotBelow: "CC",
}

func (c *x86) compareWords(a word, b scalar) {
	if b == scalar(0) {
		c.TESTQ(a, a)
	} else {
		c.CMPQ(a, c.scalar(b))
	}
}

func (c *x86) jumpIf(a word, holds condition, b scalar, label string) {
	c.compareWords(a, b)
	c.do("J"+conditionCodes[holds], operand.LabelRef(label))
}

func (c *x86) copyIf(a word, holds condition, b scalar, to, from word) {
	c.compareWords(a, b)
	c.do("CMOVQ"+conditionCodes[holds], from, to)
}

func (c *x86) countDown(count word, label string) {
	c.DECQ(count)
	c.JNZ(operand.LabelRef(label))
}

func (c *x86) prefetch(at place, level int) { c.do(fmt.Sprint("PREFETCHT", level-1), c.mem(at)) }
