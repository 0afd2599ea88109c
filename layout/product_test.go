package layout_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/layouttensor/layouttensor/layout"
)

func TestProductPlacesCopiesInTheComplement(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := packedLayouts(3).Draw(t, "a"), mixedLayouts.Draw(t, "b")
		places := must(layout.Complement(a, a.Size()*b.Cosize()))
		l, err := layout.LogicalProduct(a, b)
		if !expressible(places, b) {
			require.ErrorIs(t, err, layout.ErrInexpressible)
			return
		}
		require.NoError(t, err)
		require.True(t, a.Equal(l.Mode(0)))
		requireRefines(t, b, l.Mode(1))
		require.Equal(t, composedOffsets(places, b), offsets(l.Mode(1)))
	})
}

func TestCopiesNeverOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := mixedLayouts.Draw(t, "a")
		if l, err := layout.LogicalProduct(a, packedLayouts(2).Draw(t, "b")); err == nil {
			require.Equal(t, distinct(offsets(a)), distinct(offsets(l)), l)
		}
	})
}

func TestBlockedAndRakedProductsPairTheModes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := packedLayouts(1).Draw(t, "a"), packedLayouts(2).Draw(t, "b")
		blocked, raked := must(layout.BlockedProduct(a, b)), must(layout.RakedProduct(a, b))
		rank := max(a.Rank(), b.Rank())
		block, grid := append(a.Shape(), 1, 1)[:rank], append(b.Shape(), 1, 1)[:rank]
		require.Equal(t, []int{a.Size() * b.Size(), a.Size() * b.Size()}, []int{blocked.Size(), raked.Size()})
		i, j := rapid.IntRange(0, a.Size()-1).Draw(t, "i"), rapid.IntRange(0, b.Size()-1).Draw(t, "j")
		inBlock, inGrid := split(i, block), split(j, grid)
		inBlocked, inRaked := make([]int, rank), make([]int, rank)
		for k := range rank {
			inBlocked[k], inRaked[k] = inGrid[k]*block[k]+inBlock[k], inBlock[k]*grid[k]+inGrid[k]
		}
		want := a.Eval(i) + a.Size()*b.Eval(j)
		require.Equal(t, want, blocked.Offset(inBlocked...))
		require.Equal(t, want, raked.Offset(inRaked...))
	})
}

func TestTilesInMortonOrder(t *testing.T) {
	l := must(layout.BlockedProduct(layout.RowMajor(128, 128), must(layout.Morton(128, 128))))
	require.Equal(t, []int{16384, 16384}, l.Shape())
	require.Equal(t, l.Size(), l.Cosize())
	for i := 0; i < l.Size(); i += 100_003 {
		row, column := i%16384, i/16384
		tile := interleave([]int{row / 128, column / 128}, []int{128, 128})
		require.Equal(t, tile*128*128+row%128*128+column%128, l.Offset(row, column))
	}
}

func TestProductCases(t *testing.T) {
	checkCalls(t, map[string]string{
		"LogicalProduct (2,2):(4,1) 6:1":         "((2,2),(2,3)):((4,1),(2,8))",
		"TiledProduct (2,2):(4,1) 6:1":           "((2,2),2,3):((4,1),2,8)",
		"LogicalProduct (4,4):(5,1) 3:1":         "((4,4),3):((5,1),20)",
		"LogicalProduct 4:-1 3:1":                "(4,3):(-1,4)",
		"LogicalProduct 4:0 3:1":                 "(4,3):(0,1)",
		"LogicalProduct 4:1 3:0":                 "(4,3):(1,0)",
		"LogicalProduct 0:1 3:1":                 "(0,3):(1,1)",
		"LogicalProduct 4:1 0:1":                 "(4,0):(1,0)",
		"LogicalProduct 4:1 3:-1":                inexpressible,
		"LogicalProduct (3,3):(1,1) 2:1":         inexpressible,
		"LogicalProduct 2:2 3:1":                 inexpressible,
		"LogicalProduct 2^40:1 2^22:1":           "(2^40,2^22):(1,2^40)",
		"LogicalProduct 2^40:1 2^23:1":           invalid,
		"LogicalProduct 2^40:1 2:2^40":           invalid,
		"BlockedProduct (2,5):(5,1) (3,4):(1,3)": "((2,3),(5,4)):((5,10),(1,30))",
		"RakedProduct (2,5):(5,1) (3,4):(1,3)":   "((3,2),(4,5)):((10,5),(30,1))",
		"BlockedProduct (2,5):(5,1) 3:1":         "((2,3),5):((5,10),1)",
		"BlockedProduct 2:1 (3,4):(4,1)":         "((2,3),4):((1,8),2)",
		"BlockedProduct 2:2 4:1":                 "((2,(2,2))):((2,(1,4)))",
		"BlockedProduct (2,5):(5,1) ():()":       "(2,5):(5,1)",
		"BlockedProduct ():() (2,5):(5,1)":       "(2,5):(5,1)",
	})
}
