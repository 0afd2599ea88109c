package layout_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/layouttensor/layouttensor/layout"
)

type evaluator interface {
	Size() int
	Eval(i int) int
}

func offsets(m evaluator) []int {
	all := make([]int, m.Size())
	for i := range all {
		all[i] = m.Eval(i)
	}
	return all
}

func must(l layout.Layout, err error) layout.Layout {
	if err != nil {
		panic(err)
	}
	return l
}

func distinct(values []int) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(values)))) == len(values)
}

// anyLayouts may nest, be empty, and have strides of any sign.
var anyLayouts = rapid.Custom(func(t *rapid.T) layout.Layout { return parse(t, models.Draw(t, "model").text()) })

// packedLayouts store their axes in any order, with gaps that copies can fill.
func packedLayouts(maxGap int) *rapid.Generator[layout.Layout] {
	return rapid.Custom(func(t *rapid.T) layout.Layout {
		shape := rapid.SliceOfN(rapid.SampledFrom([]int{2, 4, 3, 1, 6}), 1, 3).Draw(t, "shape")
		strides, stride := make([]int, len(shape)), 1
		for _, axis := range rapid.Permutation([]int{0, 1, 2}[:len(shape)]).Draw(t, "order") {
			strides[axis] = stride * rapid.IntRange(1, maxGap).Draw(t, "gap")
			stride = strides[axis] * shape[axis]
		}
		return must(layout.Strided(shape, strides))
	})
}

var mixedLayouts = rapid.OneOf(packedLayouts(1), packedLayouts(3), anyLayouts)

// calculate runs a call such as "Compose 8:2 4:1". Brackets hold a tiler by mode.
func calculate(t *testing.T, call string) (layout.Layout, error) {
	words := strings.SplitN(call, " ", 3)
	a := parse(t, words[1])
	switch words[0] {
	case "Coalesce":
		return layout.Coalesce(a), nil
	case "RightInverse":
		return layout.RightInverse(a)
	case "LeftInverse":
		return layout.LeftInverse(a)
	case "Complement":
		return layout.Complement(a, decode[int](t, []byte(words[2])))
	case "BlockedProduct":
		return layout.BlockedProduct(a, parse(t, words[2]))
	case "RakedProduct":
		return layout.RakedProduct(a, parse(t, words[2]))
	}
	if words[2][0] != '[' {
		return tilerOps[words[0]](a, parse(t, words[2]))
	}
	var modes []layout.Layout
	for text := range strings.FieldsSeq(strings.Trim(words[2], "[]")) {
		modes = append(modes, parse(t, text))
	}
	return tilerOps[words[0]](a, layout.ByMode(modes...))
}

var tilerOps = map[string]func(layout.Layout, layout.Tiler) (layout.Layout, error){
	"Compose":        layout.Compose,
	"LogicalDivide":  layout.LogicalDivide,
	"ZippedDivide":   layout.ZippedDivide,
	"TiledDivide":    layout.TiledDivide,
	"LogicalProduct": layout.LogicalProduct,
	"ZippedProduct":  layout.ZippedProduct,
	"TiledProduct":   layout.TiledProduct,
}

// In a table of calls, these stand for the errors.
const (
	inexpressible = "inexpressible"
	invalid       = "invalid"
)

// checkCalls compares each call with its result. In both, 2^n is a power, and max is the largest int.
func checkCalls(t *testing.T, calls map[string]string) {
	t.Helper()
	names := []string{"max-1", fmt.Sprint(math.MaxInt - 1), "max", fmt.Sprint(math.MaxInt)}
	for n := 62; n > 0; n-- {
		names = append(names, fmt.Sprint("2^", n), fmt.Sprint(1<<n))
	}
	expand := strings.NewReplacer(names...).Replace
	for call, want := range calls {
		got, err := calculate(t, expand(call))
		switch want {
		case inexpressible:
			require.ErrorIs(t, err, layout.ErrInexpressible, call)
		case invalid:
			require.ErrorIs(t, err, layout.ErrInvalid, call)
		default:
			require.NoError(t, err, call)
			require.Equal(t, expand(want), got.String(), call)
		}
	}
}

func TestBadTilersAreRefused(t *testing.T) {
	a := layout.RowMajor(4, 4)
	for name, op := range tilerOps {
		for _, b := range []layout.Tiler{nil, (*layout.Layout)(nil), layout.ByMode(a, a, a)} {
			_, err := op(a, b)
			require.ErrorIs(t, err, layout.ErrInvalid, name)
		}
	}
}

func TestByModeCopiesItsLayouts(t *testing.T) {
	modes := []layout.Layout{layout.RowMajor(2)}
	tiler := layout.ByMode(modes...)
	modes[0] = layout.RowMajor(3)
	require.Equal(t, "(2,4):(4,1)", must(layout.Compose(layout.RowMajor(4, 4), tiler)).String())
}

func TestOnlyTheResultIsHeldToTheLimits(t *testing.T) {
	bits := must(layout.Morton(256, 256)).String()
	deep := strings.Repeat("(", layout.MaxDepth) + "2" + strings.Repeat(")", layout.MaxDepth)
	checkCalls(t, map[string]string{
		"Compose 2^16:1 " + bits:               bits,
		"Compose " + bits + " 2^16:1":          layout.Coalesce(parse(t, bits)).String(),
		"Compose " + bits + " (2^16,2):(1,0)":  invalid,
		"LogicalDivide 2^17:1 " + bits:         invalid,
		"BlockedProduct 2:1 " + bits:           invalid,
		"Compose 2:2 " + deep + ":" + deep:     deep + ":" + strings.Replace(deep, "2", "4", 1),
		"TiledDivide 8:1 " + deep + ":" + deep: invalid,
	})

	// The complement needs a leaf for each of 16 gaps, and one more.
	strides := make([]int, layout.MaxLeaves)
	for i := range strides {
		strides[i] = 2 << (2 * i)
	}
	sparse := must(layout.Strided(slices.Repeat([]int{2}, len(strides)), strides))
	_, err := layout.Complement(sparse, 1<<40)
	require.ErrorIs(t, err, layout.ErrInvalid)

	// The pair of a and its copies is one level deeper than the result.
	nested := parse(t, deep[1:len(deep)-1]+":"+deep[1:len(deep)-1])
	a := must(layout.Nest(nested, layout.RowMajor(1)))
	_, err = layout.LogicalProduct(a, layout.RowMajor(2))
	require.ErrorIs(t, err, layout.ErrInvalid)
	a = must(layout.Nest(layout.RowMajor(1), nested))
	require.Equal(t, []int{2, 2}, must(layout.BlockedProduct(a, layout.RowMajor(2))).Shape())
}

// stretchedEval is a.Eval, with the last leaf of Coalesce(a) running on, and no overflow.
func stretchedEval(a layout.Layout, i int) *big.Int {
	a, offset := layout.Coalesce(a), new(big.Int)
	for k := range a.NumLeaves() {
		size, stride := a.Leaf(k)
		digit := i
		if k < a.NumLeaves()-1 {
			digit, i = i%size, i/size
		}
		offset.Add(offset, new(big.Int).Mul(big.NewInt(int64(digit)), big.NewInt(int64(stride))))
	}
	return offset
}

// checkAlgebra runs every operation, and checks its law at one element.
func checkAlgebra(t require.TestingT, a, b layout.Layout, n int) {
	at := func(l layout.Layout) int { return int(uint(n) % uint(l.Size())) }
	nonEmpty := func(l layout.Layout, err error) bool {
		if err != nil {
			require.True(t, errors.Is(err, layout.ErrInexpressible) || errors.Is(err, layout.ErrInvalid), err)
			return false
		}
		require.True(t, l.Equal(parse(t, l.String())), l)
		return l.Size() > 0
	}
	for _, op := range tilerOps {
		nonEmpty(op(a, b))
		nonEmpty(op(a, layout.ByMode(b)))
		nonEmpty(op(a, layout.ByMode(b, a)))
	}
	nonEmpty(layout.BlockedProduct(a, b))
	nonEmpty(layout.RakedProduct(a, b))
	if l := layout.Coalesce(a); nonEmpty(l, nil) {
		require.Equal(t, a.Eval(at(a)), l.Eval(at(a)))
	}
	if l, err := layout.Compose(a, b); nonEmpty(l, err) {
		require.Equal(t, stretchedEval(a, b.Eval(at(b))).String(), fmt.Sprint(l.Eval(at(b))))
	}
	if l, err := layout.Complement(a, n); nonEmpty(l, err) {
		require.GreaterOrEqual(t, a.Cosize()-1, n-l.Cosize())
	}
	if l, err := layout.RightInverse(a); nonEmpty(l, err) {
		require.Equal(t, at(l), a.Eval(l.Eval(at(l))))
	}
	if l, err := layout.LeftInverse(a); nonEmpty(l, err) {
		require.Equal(t, at(a), l.Eval(a.Eval(at(a))))
	}
	if coords, err := a.Coords(n); err == nil {
		require.Equal(t, n, a.Offset(coords...))
	}
}

func TestTheAlgebraNearOverflow(t *testing.T) {
	numbers := rapid.Custom(func(t *rapid.T) int {
		power := 1 << rapid.SampledFrom([]int{0, 1, 2, 20, 31, 32, 61, 62, 63}).Draw(t, "power")
		return power + rapid.SampledFrom([]int{0, 0, 0, -1, -2, 1}).Draw(t, "nudge")
	})
	extremes := rapid.Custom(func(t *rapid.T) layout.Layout {
		var l layout.Layout
		var shape, strides []int
		for range rapid.IntRange(1, 5).Draw(t, "tries") {
			size := numbers.Draw(t, "size")
			stride := numbers.Draw(t, "stride") * rapid.SampledFrom([]int{1, 1, 1, -1}).Draw(t, "sign")
			if longer, err := layout.Strided(append(shape, size), append(strides, stride)); err == nil {
				l, shape, strides = longer, append(shape, size), append(strides, stride)
			}
		}
		return l
	})
	rapid.Check(t, func(t *rapid.T) {
		checkAlgebra(t, extremes.Draw(t, "a"), extremes.Draw(t, "b"), numbers.Draw(t, "n"))
	})
}

func FuzzAlgebra(f *testing.F) {
	seeds := []string{"():()", "0:1", "(6,2):(1,7)", "(4,(2,3)):(2,(1,8))", "(3,1,2):(-4,9,0)", "2:9223372036854775806", "9223372036854775807:1"}
	for i, a := range seeds {
		for _, b := range seeds {
			f.Add(a, b, i*i-1)
		}
	}
	f.Fuzz(func(t *testing.T, first, second string, n int) {
		a, errA := layout.Parse(first)
		b, errB := layout.Parse(second)
		if errA == nil && errB == nil {
			checkAlgebra(t, a, b, n)
		}
	})
}
