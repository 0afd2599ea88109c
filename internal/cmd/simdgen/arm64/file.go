package arm64

import (
	"bytes"
	"fmt"
	"slices"
)

// poolSymbol names a file's constants.
const poolSymbol = "constants<>"

// A File is the functions of one assembly file, and their constants.
type File struct {
	functions []*Function
	pool      []constant
}

// Function starts a function that has so many bytes of arguments and results.
func (file *File) Function(symbol string, argumentBytes int) *Function {
	f := &Function{symbol: symbol, argumentBytes: argumentBytes, banks: []bank{words}, constants: map[Register]constant{}, located: map[Address]Register{}}
	file.functions = append(file.functions, f)
	return f
}

// offsetOf returns where a constant lies in the pool.
func (file *File) offsetOf(c constant) int {
	if !slices.Contains(file.pool, c) {
		file.pool = append(file.pool, c)
	}
	return 16 * slices.Index(file.pool, c)
}

// Assembly allocates the registers, and returns the text. Call it once.
func (file *File) Assembly() ([]byte, error) {
	var text bytes.Buffer
	text.WriteString("#include \"textflag.h\"\n")
	for _, f := range file.functions {
		code, err := f.compile(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.symbol, err)
		}
		fmt.Fprintf(&text, "\nTEXT ·%s(SB), NOSPLIT, $%d-%d\n", f.symbol, f.frameBytes, f.argumentBytes)
		for _, i := range code {
			fmt.Fprintln(&text, i.line())
		}
	}
	for i, c := range file.pool {
		fmt.Fprintf(&text, "\nDATA %s+%d(SB)/8, $0x%016x\nDATA %[1]s+%[4]d(SB)/8, $0x%016x", poolSymbol, 16*i, c[0], 16*i+8, c[1])
	}
	if len(file.pool) > 0 {
		fmt.Fprintf(&text, "\nGLOBL %s(SB), RODATA|NOPTR, $%d\n", poolSymbol, 16*len(file.pool))
	}
	return text.Bytes(), nil
}

// line prints an instruction that has real registers.
func (i *instruction) line() string {
	if i.label != "" {
		return "\n" + i.label + ":"
	}
	word, numbers := i.encoding, make([]any, len(i.operands))
	for j, o := range i.operands {
		word, numbers[j] = word|uint32(o.Register)<<o.shift, int(o.Register)
	}
	text := fmt.Sprintf(i.text, numbers...)
	if i.encoding == 0 {
		return "\t" + text
	}
	return fmt.Sprintf("\tWORD $0x%08x // %s", word, text)
}
