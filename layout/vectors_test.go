package layout_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/layout"
)

// A vector is a case that was computed with NVIDIA's pycute.
type vector struct {
	Op      string
	Args    []json.RawMessage
	Result  string
	Offsets []int
	Unique  *bool
	Error   bool
}

var vectorOps = map[string]string{
	"coalesce": "Coalesce", "composition": "Compose", "complement": "Complement",
	"right_inverse": "RightInverse", "left_inverse": "LeftInverse",
	"logical_divide": "LogicalDivide", "zipped_divide": "ZippedDivide", "tiled_divide": "TiledDivide",
	"logical_product": "LogicalProduct", "zipped_product": "ZippedProduct", "tiled_product": "TiledProduct",
}

func TestVectorsFromPycute(t *testing.T) {
	path := os.Getenv("LAYOUT_VECTORS")
	if path == "" {
		t.Skip("LAYOUT_VECTORS does not name a file of cases")
	}
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	checked, refusals := 0, 0
	for line := range bytes.Lines(data) {
		v := decode[vector](t, line)
		t.Run(v.Op, func(t *testing.T) {
			t.Logf("%s", v.Args)
			v.check(t)
			checked++
			if v.Error {
				refusals++
			}
		})
	}
	require.Equal(t, [2]int{1200, 60}, [2]int{checked, refusals})
}

func (v vector) check(t *testing.T) {
	operand := func(i int) layout.Layout { return parse(t, decode[string](t, v.Args[i])) }
	switch v.Op {
	case "swizzle":
		s, err := layout.NewSwizzle(decode[int](t, v.Args[0]), decode[int](t, v.Args[1]), decode[int](t, v.Args[2]))
		require.NoError(t, err)
		require.Equal(t, v.Offsets, offsets(s.After(operand(3))))
	case "size":
		require.Equal(t, v.Result, strconv.Itoa(operand(0).Size()))
	case "cosize":
		require.Equal(t, v.Result, strconv.Itoa(operand(0).Cosize()))
	case "eval":
		c, _ := readCoord(t, bytes.Trim(v.Args[1], `"`))
		require.Equal(t, v.Result, strconv.Itoa(operand(0).OffsetOf(c)))
	default:
		v.checkOperation(t, operand(0))
	}
}

func (v vector) checkOperation(t *testing.T, a layout.Layout) {
	require.Contains(t, vectorOps, v.Op)
	call := vectorOps[v.Op]
	for _, arg := range v.Args {
		call += " " + strings.NewReplacer(`","`, " ", `"`, "").Replace(string(arg))
	}
	got, err := calculate(t, call)
	if v.Error {
		require.ErrorIs(t, err, layout.ErrInexpressible)
		return
	}
	require.NoError(t, err)
	if v.Unique != nil && !*v.Unique {
		requireUndoes(t, got, a)
		return
	}
	requireSameModes(t, parse(t, v.Result), got)
	if v.Offsets != nil {
		require.Equal(t, v.Offsets, offsets(got))
	}
}

// requireSameModes compares sizes at every level, and the strides that move an offset.
func requireSameModes(t require.TestingT, want, got layout.Layout) {
	require.Equal(t, want.Shape(), got.Shape(), "want %v, got %v", want, got)
	if want.NumLeaves() == 1 && got.NumLeaves() == 1 {
		require.Equal(t, layout.Coalesce(want), layout.Coalesce(got))
		return
	}
	for i := range want.Rank() {
		requireSameModes(t, want.Mode(i), got.Mode(i))
	}
}

func decode[T any](t *testing.T, data []byte) (value T) {
	require.NoError(t, json.Unmarshal(data, &value))
	return value
}

func readCoord(t *testing.T, text []byte) (c layout.Coord, rest []byte) {
	if text[0] != '(' {
		rest = bytes.TrimLeft(text, "0123456789")
		i, err := strconv.Atoi(string(text[:len(text)-len(rest)]))
		require.NoError(t, err)
		return layout.Index(i), rest
	}
	var parts []layout.Coord
	for text[0] != ')' {
		c, text = readCoord(t, text[1:])
		parts = append(parts, c)
	}
	return layout.Tuple(parts...), text[1:]
}
