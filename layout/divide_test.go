package layout_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/layouttensor/layouttensor/layout"
)

func modesOf(l layout.Layout) []layout.Layout {
	modes := make([]layout.Layout, l.Rank())
	for i := range modes {
		modes[i] = l.Mode(i)
	}
	return modes
}

func nest(modes ...layout.Layout) layout.Layout { return must(layout.Nest(modes...)) }

func TestDivideIsACompositionWithTheComplement(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := mixedLayouts.Draw(t, "a"), packedLayouts(2).Draw(t, "b")
		tiles := nest(b, must(layout.Complement(b, a.Size())))
		l, err := layout.LogicalDivide(a, b)
		if !expressible(a, tiles) {
			require.ErrorIs(t, err, layout.ErrInexpressible)
			return
		}
		require.NoError(t, err)
		requireRefines(t, tiles, l)
		require.Equal(t, composedOffsets(a, tiles), offsets(l))
		if l.Size() == a.Size() {
			require.Equal(t, slices.Sorted(slices.Values(offsets(a))), slices.Sorted(slices.Values(offsets(l))))
		}
	})
}

func TestZippedAndTiledRegroupThePairs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom([]string{"Divide", "Product"}).Draw(t, "kind")
		logical, zipped, tiled := tilerOps["Logical"+kind], tilerOps["Zipped"+kind], tilerOps["Tiled"+kind]
		a := packedLayouts(2).Draw(t, "a")
		sizes := rapid.SliceOfN(rapid.IntRange(1, 4), 1, a.Rank()).Draw(t, "sizes")
		pairs, seconds := modesOf(a), modesOf(a)
		var tiles, firsts []layout.Layout
		for i, size := range sizes {
			tile := layout.RowMajor(size)
			pair, err := logical(a.Mode(i), tile)
			if err != nil {
				t.Skip(err)
			}
			require.Equal(t, pair, must(zipped(a.Mode(i), tile)))
			tiles, firsts = append(tiles, tile), append(firsts, pair.Mode(0))
			pairs[i], seconds[i] = pair, pair.Mode(1)
		}
		b := layout.ByMode(tiles...)
		require.Equal(t, nest(pairs...), must(logical(a, b)))
		require.Equal(t, nest(nest(firsts...), nest(seconds...)), must(zipped(a, b)))
		require.Equal(t, nest(slices.Insert(seconds, 0, nest(firsts...))...), must(tiled(a, b)))
	})
}

func TestDivideCases(t *testing.T) {
	checkCalls(t, map[string]string{
		"LogicalDivide (4,2,3):(2,1,8) 4:2":             "((2,2),(2,3)):((4,1),(2,8))",
		"TiledDivide (4,2,3):(2,1,8) 4:2":               "((2,2),2,3):((4,1),2,8)",
		"LogicalDivide 10:1 4:1":                        "(4,3):(1,4)",
		"LogicalDivide 10:-1 4:1":                       "(4,3):(-1,-4)",
		"LogicalDivide 3:1 8:1":                         "(8,1):(1,0)",
		"LogicalDivide 4:1 3:0":                         "(3,4):(0,1)",
		"LogicalDivide 4:1 ():()":                       "(1,4):(0,1)",
		"LogicalDivide 0:1 4:1":                         "(4,0):(0,0)",
		"LogicalDivide 4:1 0:1":                         inexpressible,
		"LogicalDivide 4:1 2:-1":                        inexpressible,
		"LogicalDivide 20:1 (4,4):(5,1)":                inexpressible,
		"LogicalDivide (5,4):(4,1) 2:1":                 inexpressible,
		"ZippedDivide (5,7):(7,1) [2:1 4:1]":            "((2,4),(3,2)):((7,1),(14,4))",
		"ZippedDivide (5,7):(7,1) []":                   "(1,(5,7)):(0,(7,1))",
		"TiledDivide (4,6,5):(1,4,24) [2:1 3:1]":        "((2,3),2,2,5):((1,4),2,12,24)",
		"ZippedDivide (2^20,2^40):(2^40,1) [32:1 32:1]": "((32,32),(2^15,2^35)):((2^40,1),(2^45,32))",
		"LogicalDivide max:1 2:1":                       invalid,
	})
}
