package layout_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/layouttensor/layouttensor/layout"
)

func TestCoalesceKeepsOffsetsInTheFewestLeaves(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := mixedLayouts.Draw(t, "a")
		l := layout.Coalesce(a)
		require.Equal(t, offsets(a), offsets(l))
		require.Equal(t, l.NumLeaves(), l.Rank())
		if a.Size() > 1 {
			require.Equal(t, fewestLeaves(offsets(a)), l.NumLeaves())
		}
	})
	checkCalls(t, map[string]string{
		"Coalesce ():()":                 "1:0",
		"Coalesce (3,0):(1,3)":           "0:0",
		"Coalesce (2,3):(3,1)":           "(2,3):(3,1)",
		"Coalesce (2,(1,3)):(-1,(9,-2))": "6:-1",
		"Coalesce (2^20,2^40):(0,0)":     "2^60:0",
		"Coalesce (2^20,2^40):(2,2^21)":  "2^60:2",
		"Coalesce (2,2):(2^62,0)":        "(2,2):(2^62,0)",
	})
}

// fewestLeaves tries every shape for a layout with these offsets, and gives -1 if none has them.
func fewestLeaves(offsets []int) int {
	if len(offsets) == 1 {
		return 0
	}
	fewest := -1
	for size := 2; size <= len(offsets); size++ {
		var starts []int
		fits := len(offsets)%size == 0
		for i := 0; fits && i < len(offsets); i++ {
			if fits = offsets[i] == offsets[i-i%size]+i%size*offsets[1]; i%size == 0 {
				starts = append(starts, offsets[i])
			}
		}
		if !fits {
			continue
		}
		if rest := fewestLeaves(starts); rest >= 0 && (fewest < 0 || rest+1 < fewest) {
			fewest = rest + 1
		}
	}
	return fewest
}

func composedOffsets(a, b layout.Layout) []int {
	all := offsets(b)
	for i := range all {
		all[i] = int(stretchedEval(a, all[i]).Int64())
	}
	return all
}

// expressible says by brute force whether a layout that nests as b does is a after b.
func expressible(a, b layout.Layout) bool {
	if b.Size() == 0 {
		return true
	}
	if a.Size() == 0 || slices.Min(offsets(b)) < 0 {
		return false
	}
	sums := []int{0}
	for i := range b.NumLeaves() {
		size, stride := b.Leaf(i)
		along := composedOffsets(a, must(layout.Strided([]int{size}, []int{stride})))
		if fewestLeaves(along) < 0 {
			return false
		}
		sums = sumsOf(sums, along)
	}
	return slices.Equal(sums, composedOffsets(a, b))
}

func sumsOf(fast, slow []int) []int {
	var sums []int
	for _, y := range slow {
		for _, x := range fast {
			sums = append(sums, x+y)
		}
	}
	return sums
}

func requireRefines(t require.TestingT, coarse, fine layout.Layout) {
	require.Equal(t, coarse.Size(), fine.Size())
	if coarse.NumLeaves() > 1 {
		require.Equal(t, coarse.Rank(), fine.Rank())
		for i := range coarse.Rank() {
			requireRefines(t, coarse.Mode(i), fine.Mode(i))
		}
	}
}

func checkCompose(t require.TestingT, a, b layout.Layout) (composed bool) {
	l, err := layout.Compose(a, b)
	if !expressible(a, b) {
		require.ErrorIs(t, err, layout.ErrInexpressible, "%v after %v gave %v", a, b, l)
		return false
	}
	require.NoError(t, err)
	require.Equal(t, composedOffsets(a, b), offsets(l), "%v after %v gave %v", a, b, l)
	requireRefines(t, b, l)
	return true
}

func TestComposeIsRightOrImpossible(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkCompose(t, mixedLayouts.Draw(t, "a"), mixedLayouts.Draw(t, "b")) })
}

// Small strides make carries cancel, which rapid's few draws would miss.
func TestComposeRefusesNothingSmallThatExists(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(leaves, lowest, highest int) layout.Layout {
		shape, strides := make([]int, leaves), make([]int, leaves)
		for i := range shape {
			shape[i], strides[i] = 1+random.IntN(6), lowest+random.IntN(highest-lowest+1)
		}
		return must(layout.Strided(shape, strides))
	}
	const pairs = 5000
	composed := 0
	for range pairs {
		if checkCompose(t, draw(2+random.IntN(3), -2, 6), draw(1+random.IntN(3), 0, 12)) {
			composed++
		}
	}
	require.Greater(t, composed, pairs/4)
	require.Less(t, composed, pairs*3/4)
}

func TestComposeCases(t *testing.T) {
	checkCalls(t, map[string]string{
		"Compose (6,2):(8,2) (4,3):(3,1)":    "((2,2),3):((24,2),8)",
		"Compose (6,2):(1,7) (3,2):(2,3)":    inexpressible,
		"Compose (4,4):(4,1) 6:1":            inexpressible,
		"Compose (4,4):(4,1) 3:1":            "3:4",
		"Compose (4,4):(4,1) 4:5":            "4:5",
		"Compose (4,4):(4,1) 8:1":            "(4,2):(4,1)",
		"Compose (4,4):(4,1) (8):(1)":        "((4,2)):((4,1))",
		"Compose (4,4):(-4,1) (2,3):(2,0)":   "(2,3):(-8,0)",
		"Compose (4,4):(4,1) 32:1":           "(4,8):(4,1)",
		"Compose (4,1):(2,99) 8:1":           "8:2",
		"Compose ():() 4:1":                  "4:0",
		"Compose 4:1 ():()":                  "():()",
		"Compose 4:1 (1,2):(-7,1)":           "(1,2):(0,1)",
		"Compose 4:1 2:-1":                   inexpressible,
		"Compose 0:1 2:1":                    inexpressible,
		"Compose 0:1 (2,0):(1,2)":            "(2,0):(0,0)",
		"Compose (8,6,5):(1,8,48) [4:2 3:1]": "(4,3,5):(2,8,48)",
		"Compose (8,6):(1,8) []":             "(8,6):(1,8)",

		// ((3,2)):((2,1)) has the offsets, but not the nested coordinates of b.
		"Compose (3,2):(2,1) ((2,3)):((1,2))": inexpressible,
		// Carries that cancel are found in up to 4096 elements.
		"Compose (2,2,2):(1,3,5) 3:3":            "3:4",
		"Compose (2,2,2):(1,3,5) (3,1365):(3,4)": "(3,1365):(4,5)",
		"Compose (2,2,2):(1,3,5) (3,1366):(3,4)": inexpressible,

		"Compose (2^20,2^40):(2^40,1) (2^30,2^30):(1,2^30)": "((2^20,2^10),2^30):((2^40,1),2^10)",
		"Compose (2^20,2^40):(2^40,1) (2^30,2^30):(1,1)":    inexpressible,
		"Compose max:1 max:1":                               "max:1",
		"Compose max:-1 2:max-1":                            "2:-max-1",
		"Compose 2:2^62 3:1":                                invalid,
		"Compose 2:2^32 2:2^32":                             invalid,
	})
}
