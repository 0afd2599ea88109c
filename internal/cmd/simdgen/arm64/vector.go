package arm64

import (
	"fmt"
	"math/bits"
	"strings"
)

// The instructions here take the bytes in a lane as their size, and work on whole registers.

// An opcode is an encoding without registers and without a size.
type opcode struct {
	bits uint32
	// sizes has a bit for each size that it takes.
	sizes int
}

const (
	anySize, narrowSizes, floatSizes = 1 | 2 | 4 | 8, 1 | 2 | 4, 4 | 8
	// The instructions on bits are written as on bytes.
	onBits = 1
	// upperHalf is the bit Q, by which widening and narrowing take the upper half of the narrow register.
	upperHalf = 1 << 30
)

var lanewise = map[string]opcode{
	"add": {0x4e208400, anySize}, "sub": {0x6e208400, anySize}, "mul": {0x4e209c00, narrowSizes}, "mla": {0x4e209400, narrowSizes},
	"cmeq": {0x6e208c00, anySize}, "cmgt": {0x4e203400, anySize}, "cmge": {0x4e203c00, anySize}, "cmhi": {0x6e203400, anySize}, "cmhs": {0x6e203c00, anySize},
	"smax": {0x4e206400, narrowSizes}, "smin": {0x4e206c00, narrowSizes}, "umax": {0x6e206400, narrowSizes}, "umin": {0x6e206c00, narrowSizes},
	"sshl": {0x4e204400, anySize}, "ushl": {0x6e204400, anySize}, "umaxp": {0x6e20a400, narrowSizes},

	"and": {0x4e201c00, onBits}, "bic": {0x4e601c00, onBits}, "orr": {0x4ea01c00, onBits}, "eor": {0x6e201c00, onBits},
	"bsl": {0x6e601c00, onBits}, "bit": {0x6ea01c00, onBits}, "bif": {0x6ee01c00, onBits},

	"fadd": {0x4e20d400, floatSizes}, "fsub": {0x4ea0d400, floatSizes}, "fmul": {0x6e20dc00, floatSizes}, "fdiv": {0x6e20fc00, floatSizes},
	"fmla": {0x4e20cc00, floatSizes}, "fmls": {0x4ea0cc00, floatSizes},
	"fmax": {0x4e20f400, floatSizes}, "fmin": {0x4ea0f400, floatSizes},
	"fcmeq": {0x4e20e400, floatSizes}, "fcmge": {0x6e20e400, floatSizes}, "fcmgt": {0x6ea0e400, floatSizes},

	"uzp1": {0x4e001800, anySize}, "uzp2": {0x4e005800, anySize}, "zip1": {0x4e003800, anySize}, "zip2": {0x4e007800, anySize},

	"abs": {0x4e20b800, anySize}, "neg": {0x6e20b800, anySize}, "mvn": {0x6e205800, onBits}, "rev64": {0x4e200800, narrowSizes},
	"fabs": {0x4ea0f800, floatSizes}, "fneg": {0x6ea0f800, floatSizes}, "fsqrt": {0x6ea1f800, floatSizes},
	"frintn": {0x4e218800, floatSizes}, "frintm": {0x4e219800, floatSizes}, "frintp": {0x4ea18800, floatSizes}, "frintz": {0x4ea19800, floatSizes},
	"fcvtzs": {0x4ea1b800, floatSizes}, "fcvtzu": {0x6ea1b800, floatSizes}, "scvtf": {0x4e21d800, floatSizes}, "ucvtf": {0x6e21d800, floatSizes},
}

// These go by the size of their narrow lanes.
var (
	widening = map[string]opcode{
		"sxtl": {0x0f00a400, narrowSizes}, "uxtl": {0x2f00a400, narrowSizes}, "fcvtl": {0x0e217800, 2 | 4}, "umull": {0x2e20c000, narrowSizes},
	}

	narrowing = map[string]opcode{"sqxtn": {0x0e214800, narrowSizes}, "uqxtn": {0x2e214800, narrowSizes}, "fcvtn": {0x0e216800, 2 | 4}}
)

var shifts = map[string]uint32{"shl": 0x4f005400, "ushr": 0x6f000400}

func log2(size int) int { return bits.TrailingZeros(uint(size)) }

func letter(size int) string { return "bhsdq"[log2(size):][:1] }

// lanes returns the text of a register of so many bytes.
func lanes(bytes, size int) string { return fmt.Sprintf("v%%d.%d%s", bytes/size, letter(size)) }

func lookUp(table map[string]opcode, name string, size int) opcode {
	o := table[name]
	if o.sizes&size == 0 {
		panic(fmt.Sprintf("arm64: no %s on lanes of %d bytes", name, size))
	}
	return o
}

// sized returns the encoding with a size. Its field counts from the least that it takes.
func (o opcode) sized(size int) uint32 {
	least := o.sizes & -o.sizes
	return o.bits | uint32(log2(size/least))<<22
}

// sources places one or two inputs.
func sources(inputs []Register) []operand {
	return []operand{in(inputs[0], rn), in(inputs[len(inputs)-1], rm)}[:len(inputs)]
}

// fresh emits an instruction whose first operand is a new vector.
func (f *Function) fresh(text string, encoding uint32, inputs ...operand) Register {
	result := f.register(vectors)
	f.add(instruction{text: text, encoding: encoding, operands: append([]operand{out(result)}, inputs...)})
	return result
}

// updated emits an instruction that reads and writes its first operand, on a copy of that.
func (f *Function) updated(text string, encoding uint32, first Register, inputs ...operand) Register {
	result := f.Copied(first)
	f.add(instruction{text: text, encoding: encoding, operands: append([]operand{{result, updates, rd}}, inputs...)})
	return result
}

// mark describes the last instruction.
func (f *Function) mark(as form, size int) {
	last := &f.code[len(f.code)-1]
	last.form, last.size = as, size
}

// Do returns the result of an instruction whose registers all have the same lanes. Of three inputs,
// the first is the one that the instruction would overwrite.
func (f *Function) Do(name string, size int, inputs ...Register) Register {
	if lanewise[name].sizes == onBits {
		size = 1
	}
	encoding := lookUp(lanewise, name, size).sized(size)
	text := name + " " + lanes(16, size) + strings.Repeat(", "+lanes(16, size), min(len(inputs), 2))
	if len(inputs) < 3 {
		return f.fresh(text, encoding, sources(inputs)...)
	}
	result := f.updated(text, encoding, inputs[0], sources(inputs[1:])...)
	if name == "fmla" {
		f.mark(multiplyAdding, size)
	}
	return result
}

// Negative returns a mask of the lanes whose top bit is set.
func (f *Function) Negative(size int, x Register) Register {
	return f.fresh("cmlt "+lanes(16, size)+", "+lanes(16, size)+", #0", 0x4e20a800|uint32(log2(size))<<22, in(x, rn))
}

// Shift shifts each lane by fewer bits than it has, and to the right by at least one.
func (f *Function) Shift(name string, size int, x Register, count int) Register {
	field := 8*size + count
	if name != "shl" {
		field = 16*size - count
	}
	return f.fresh(fmt.Sprintf("%s %s, %[2]s, #%d", name, lanes(16, size), count), shifts[name]|uint32(field)<<16, in(x, rn))
}

// Widen returns lanes of twice the size, from half of those of one or two inputs.
func (f *Function) Widen(name string, size int, upper bool, inputs ...Register) Register {
	o, bytes := lookUp(widening, name, size), 8
	encoding := o.sized(size)
	if strings.HasSuffix(name, "xtl") {
		encoding = o.bits | uint32(8*size)<<16 // a shift by nothing
	}
	if upper {
		name, bytes, encoding = name+"2", 16, encoding|upperHalf
	}
	return f.fresh(name+" "+lanes(16, 2*size)+strings.Repeat(", "+lanes(bytes, size), len(inputs)), encoding, sources(inputs)...)
}

// Narrow returns the lanes of one or two vectors at half their size.
func (f *Function) Narrow(name string, size int, wide ...Register) Register {
	encoding := lookUp(narrowing, name, size/2).sized(size / 2)
	result := f.fresh(name+" "+lanes(8, size/2)+", "+lanes(16, size), encoding, in(wide[0], rn))
	if len(wide) == 1 {
		return result
	}
	return f.updated(name+"2 "+lanes(16, size/2)+", "+lanes(16, size), encoding|upperHalf, result, in(wide[1], rn))
}

// timesFirstLane returns the instruction for sum += x × the first lane of y.
func timesFirstLane(size int, sum, x, y Register) instruction {
	return instruction{
		text: fmt.Sprintf("fmla %s, %[1]s, v%%d.%s[0]", lanes(16, size), letter(size)), encoding: 0x4f801000 | uint32(size/8)<<22,
		operands: []operand{{sum, updates, rd}, in(x, rn), in(y, rm)},
	}
}

// SpreadLane returns a vector with one of x's lanes in each.
func (f *Function) SpreadLane(size int, x Register, lane int) Register {
	return f.fresh(fmt.Sprintf("dup %s, v%%d.%s[%d]", lanes(16, size), letter(size), lane), 0x4e000400|uint32((2*lane+1)*size)<<16, in(x, rn))
}

// Lookup returns the byte of table that each byte of indices names, or 0 from 16 on.
func (f *Function) Lookup(table, indices Register) Register {
	return f.fresh("tbl v%d.16b, {v%d.16b}, v%d.16b", 0x4e000000, in(table, rn), in(indices, rm))
}

// Extract returns 16 bytes from the 32 of low and high.
func (f *Function) Extract(low, high Register, start int) Register {
	return f.fresh(fmt.Sprintf("ext %s, %[1]s, %[1]s, #%d", lanes(16, 1), start), 0x6e000000|uint32(start)<<11, in(low, rn), in(high, rm))
}

// SpreadWord returns a vector with the low bytes of a general register in each lane.
func (f *Function) SpreadWord(size int, word Register) Register {
	name := ", w%d"
	if size == 8 {
		name = ", x%d"
	}
	return f.fresh("dup "+lanes(16, size)+name, 0x4e000c00|uint32(size)<<16, in(word, rn))
}

// LowWord returns the first eight bytes of a vector.
func (f *Function) LowWord(x Register) Register {
	result := f.Word()
	f.add(instruction{text: "fmov x%d, d%d", encoding: 0x9e660000, operands: []operand{out(result), in(x, rn)}})
	return result
}
