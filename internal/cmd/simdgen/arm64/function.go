// Package arm64 writes Go assembly for arm64, as avo does for x86: functions use any number of
// virtual registers, and get real ones at the end. Go's assembler lacks most vector instructions, so
// they are encoded here and printed as words. All are in ARMv8.0, which every such processor has.
package arm64

import (
	"fmt"
	"maps"
)

// A Register is virtual. The zero Register is none.
type Register int

// Asm returns its name until it is allocated.
func (r Register) Asm() string { return fmt.Sprintf("<%d>", int(r)) }

type bank int

const (
	words bank = iota
	vectors
)

type role int

const (
	reads role = 1 << iota
	writes
	updates = reads | writes
)

// An operand is a register, and where its number goes in an encoding.
type operand struct {
	Register
	role
	shift int
}

func in(r Register, shift int) operand { return operand{r, reads, shift} }
func out(r Register) operand           { return operand{r, writes, rd} }

// These are the places of the registers in an encoding, by Arm's names.
const (
	rd  = 0
	rn  = 5
	rt2 = 10
	rm  = 16
)

// An instruction's text has a %d for each operand. It is in Go's syntax if there is no encoding,
// and else in Arm's. Only the first operand may be written, and then it has no other effect.
type instruction struct {
	text     string
	encoding uint32
	operands []operand
	// label marks a place, and has no text. target is where it may jump.
	label, target string
	// form says what the passes need to know of it. size is that of its lanes, and offset that of its address.
	form         form
	size, offset int
}

type form int

const (
	// An ending instruction is not followed by the next.
	ending form = iota + 1
	copying
	// loading and storing move whole vectors.
	loading
	storing
	spreading
	multiplyAdding
)

// result returns the register that it writes, if any.
func (i *instruction) result() Register {
	if len(i.operands) > 0 && i.operands[0].role&writes != 0 {
		return i.operands[0].Register
	}
	return 0
}

// A Function is a list of instructions.
type Function struct {
	symbol                    string
	argumentBytes, frameBytes int
	code                      []instruction
	banks                     []bank
	// constants has the value of each register that Constant has returned.
	constants map[Register]constant
	// located has the addresses that lie in registers, since the last label.
	located map[Address]Register
}

func (f *Function) register(b bank) Register {
	f.banks = append(f.banks, b)
	return Register(len(f.banks) - 1)
}

// Word returns a new general register.
func (f *Function) Word() Register { return f.register(words) }

func (f *Function) add(i instruction) {
	if r := i.result(); r != 0 {
		maps.DeleteFunc(f.located, func(at Address, _ Register) bool { return at.Base == r || at.Index == r })
	}
	f.code = append(f.code, i)
}

// Go emits an instruction in Go's syntax, with a %d for each input and then for the result, which may be none.
func (f *Function) Go(text string, result Register, inputs ...Register) {
	var operands []operand
	var places []any
	if result != 0 {
		operands = append(operands, out(result))
	}
	for _, r := range inputs {
		operands = append(operands, in(r, 0))
		places = append(places, argumentIndex(len(operands)))
	}
	if result != 0 {
		places = append(places, argumentIndex(1))
	}
	f.add(instruction{text: fmt.Sprintf(text, places...), operands: operands})
}

// An argumentIndex prints as the verb that takes that argument.
type argumentIndex int

func (a argumentIndex) Format(to fmt.State, _ rune) { fmt.Fprintf(to, "%%[%d]d", int(a)) }

// Label marks a place to jump to.
func (f *Function) Label(name string) {
	clear(f.located)
	f.add(instruction{label: name})
}

// Branch is Go for an instruction that may jump. The label ends its text.
func (f *Function) Branch(text, label string, inputs ...Register) {
	f.Go(text+" "+label, 0, inputs...)
	f.code[len(f.code)-1].target = label
}

// Jump goes to a label.
func (f *Function) Jump(label string) {
	f.add(instruction{text: "B " + label, target: label, form: ending})
}

// Return ends the function.
func (f *Function) Return() { f.add(instruction{text: "RET", form: ending}) }

// Copy sets a register to another of its bank.
func (f *Function) Copy(to, from Register) {
	i := instruction{text: "MOVD R%[2]d, R%[1]d", operands: []operand{out(to), in(from, rn), in(from, rm)}, form: copying}
	if f.banks[to] == vectors {
		i.text, i.encoding = "mov v%[1]d.16b, v%[2]d.16b", lanewise["orr"].bits
	}
	f.add(i)
}

// Copied returns a new register that has r's value. It costs nothing unless both values are needed.
func (f *Function) Copied(r Register) Register {
	result := f.register(f.banks[r])
	f.Copy(result, r)
	return result
}
