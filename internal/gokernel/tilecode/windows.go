package tilecode

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/layouttensor/layouttensor/internal/cuda/ptx"
)

// The axes of a tensor of images.
const (
	Images = iota
	Channels
	Height
	Width
)

// MaxPixels is the most that padded images have together.
const MaxPixels = 1<<31 - 1

// Window is tile.Window, with fields of any form.
type Window[T any] struct{ Size, Stride, Padding, Dilation [2]T }

// MapWindow converts each field.
func MapWindow[T, U any](w Window[T], f func(T) U) Window[U] {
	pair := func(p [2]T) [2]U { return [2]U{f(p[0]), f(p[1])} }
	return Window[U]{pair(w.Size), pair(w.Stride), pair(w.Padding), pair(w.Dilation)}
}

// Filled puts ones for the zeros that mean them.
func Filled(w Window[int]) Window[int] {
	filled := MapWindow(w, func(n int) int { return max(n, 1) })
	filled.Padding = w.Padding
	return filled
}

// Pixels says that a tile's columns are windows on images. Its fields are registers or numbers.
type Pixels struct {
	Window[string]
	// Tap is the pixel of each window.
	Tap [2]string
}

// The instructions whose columns are pixels.
const (
	LoadWindows = "loadwindows"
	StorePixels = "storepixels"
)

// UsesPixels reports whether a module has one of them.
func UsesPixels(module string) bool {
	return strings.Contains(module, "\ttile."+LoadWindows+".") || strings.Contains(module, "\ttile."+StorePixels+".")
}

// parsePixels gives a store the zero window.
func parsePixels(op Op, operands []string) (p Place, err error) {
	if op == Store {
		operands = slices.Concat(operands, slices.Repeat([]string{"0"}, 10))
	}
	if len(operands) != 13 {
		return p, errors.New("the place has too few operands, or too many")
	}
	pair := func(first int) [2]string { return [2]string(operands[first:]) }
	p = Place{Axes: [2]int{Channels, Width}, At: []string{Images: "0", Channels: operands[1], Height: "0", Width: operands[2]}}
	p.Pixels = &Pixels{Window[string]{pair(5), pair(7), pair(9), pair(11)}, pair(3)}
	p.Tensor, err = strconv.Atoi(operands[0])
	return p, err
}

// An Origin is where a scalar comes from, as far as that is known before a launch.
type Origin struct {
	// Known says that it is Number, or with InParameter the int64 so many bytes into the parameter.
	Known, InParameter bool
	Number             int
}

// OriginOf traces a register or a number.
func (p *Program) OriginOf(operand string) Origin {
	if n, err := strconv.ParseInt(operand, 0, 64); err == nil {
		return Origin{Known: true, Number: int(n)}
	}
	writes := func(i Instruction) bool { return slices.Contains(i.Writes, operand) }
	at := slices.IndexFunc(p.Code, writes)
	if at < 0 || slices.ContainsFunc(p.Code[at+1:], writes) || strings.Count(p.Code[at].Text, ";") != 1 {
		return Origin{}
	}
	guard, opcode, operands := split(p.Code[at].Text)
	if guard != "" || len(operands) != 2 || !strings.HasPrefix(opcode, "ld.param.") || !strings.HasSuffix(opcode, "64") {
		return Origin{}
	}
	o := Origin{InParameter: true}
	_, err := fmt.Sscanf(operands[1], "["+ptx.Parameter+"+%d]", &o.Number)
	o.Known = err == nil
	return o
}
