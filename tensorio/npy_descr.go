package tensorio

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/layouttensor/layouttensor/internal/dtype"
)

// npyCodes has NumPy's letter and size for each kind that it shares with us. A
// descr is a mark of byte order and then a code, as in "<f4".
var npyCodes = map[dtype.Kind]string{
	dtype.Bool: "b1",
	dtype.Int8: "i1", dtype.Int16: "i2", dtype.Int32: "i4", dtype.Int64: "i8",
	dtype.Uint8: "u1", dtype.Uint16: "u2", dtype.Uint32: "u4", dtype.Uint64: "u8",
	dtype.Float16: "f2", dtype.Float32: "f4", dtype.Float64: "f8",
}

// orderMarks returns the mark of this machine's byte order, and of the other.
func orderMarks() (native, foreign string) {
	if binary.NativeEndian.Uint16([]byte{1, 0}) == 1 {
		return "<", ">"
	}
	return ">", "<"
}

func formatDescr(kind dtype.Kind) (string, error) {
	code, shared := npyCodes[kind]
	if !shared {
		return "", fmt.Errorf("%w: .npy has no %v: convert with ops.Cast[float32] first, which is exact", ErrType, kind)
	}
	if kind.Size() == 1 {
		return "|" + code, nil
	}
	native, _ := orderMarks()
	return native + code, nil
}

func parseDescr(descr string) (kind dtype.Kind, swapped bool, err error) {
	mark, code := "", descr
	if strings.IndexAny(descr, "<>=|") == 0 {
		mark, code = descr[:1], descr[1:]
	}
	if code == "?" { // NumPy's other spelling of bool
		code = npyCodes[dtype.Bool]
	}
	_, foreign := orderMarks()
	for kind, known := range npyCodes {
		if code == known {
			return kind, mark == foreign && kind.Size() > 1, nil
		}
	}
	what, fix := describeCode(code)
	return 0, false, fmt.Errorf("%w: the array has %s (%.32q), which no tensor holds: %s", ErrType, what, descr, fix)
}

// describeCode names a type that we lack, and says what to do about it in NumPy.
func describeCode(code string) (what, fix string) {
	const convert = "convert it with astype before saving"
	switch letter := code[:min(len(code), 1)]; {
	case letter == "c":
		return "complex numbers", "save the real and imaginary parts apart"
	case letter == "O":
		return "pickled Python objects", convert
	case letter == "S", letter == "U":
		return "strings", convert
	case letter == "M", letter == "m":
		return "dates or durations", convert
	case letter == "V":
		return "raw bytes", "if they are bfloat16 or another extension type, " + convert
	case code == "f12", code == "f16":
		return "long doubles", convert
	}
	return "an unknown type", convert
}
