package inner

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// eachFencedPlane yields planes with lengths around those of vectors and stretches, at
// varying addresses. Each touches memory that cannot be read, at one end or the other.
func eachFencedPlane(memory []byte, size, vector int, elements func(n int) []byte) func(func(Plane) bool) {
	return func(yield func(Plane) bool) {
		lengths := []int{128 * vector, 129*vector + 1}
		for length := range 3*vector + 1 {
			lengths = append(lengths, length+1)
		}
		for _, length := range lengths {
			for i, rows := range []int{1, 3, 4, 5, 11} {
				pitch := length + (length+i)%3
				values, place := elements((rows-1)*pitch+length), memory
				if (length+i)%2 == 0 {
					place = memory[len(memory)-len(values):]
				}
				copy(place, values)
				in := Plane{unsafe.Pointer(&place[0]), length, rows, pitch * size}
				if i == 3 {
					in.First, in.Pitch = in.Row(rows-1), -in.Pitch
				}
				if !yield(in) {
					return
				}
			}
		}
	}
}

// exactElements gives any integers, or floats that are drawn from a few.
func exactElements(r *rand.Rand, kind dtype.Kind, floats ...float64) func(n int) []byte {
	return func(n int) (memory []byte) {
		for range n {
			value := dtype.ValueOf(r.Uint64() | 1)
			if kind.IsFloat() {
				value = dtype.FromFloat64(kind, floats[r.IntN(len(floats))])
			}
			memory = append(memory, value[:kind.Size()]...)
		}
		return memory
	}
}

func TestVectorFoldsMatchTheirTwins(t *testing.T) { eachTable(t, checkVectorFoldsMatchTheirTwins) }

func checkVectorFoldsMatchTheirTwins(t *testing.T, table *Table) {
	r, memory := rand.New(rand.NewPCG(1, 2)), fencedBytes(t, 1<<17)
	got, want := make([]byte, 3*simd.FoldPlane), make([]byte, 3*simd.FoldPlane)
	for kind := range dtype.Count {
		for how := range 2 * foldCount { // each fold in both orders
			fold := how % foldCount
			loops, elements := &table.Folds[fold][kind], exactElements(r, kind, -3, 0, 1, 7)
			order := OrderOf(kind, how/foldCount == 1)
			switch fold {
			case FoldProd:
				elements = exactElements(r, kind, -1, 1)
			case FoldMax, FoldArgMax:
				elements = func(n int) []byte {
					// Few values make ties, and lines without NaN.
					palette, size, drawn := awkwardElements(r, kind, 5), kind.Size(), []byte(nil)
					for range n {
						drawn = append(drawn, palette[r.IntN(1+r.IntN(5))*size:][:size]...)
					}
					return drawn
				}
			}
			if len(loops.across) == 1 || how >= foldCount && fold != FoldMax && fold != FoldArgMax {
				continue
			}
			for in := range eachFencedPlane(memory, kind.Size(), loops.across[len(loops.across)-1].length, elements) {
				for along, n := range map[bool]int{true: in.Rows, false: in.Length} {
					clear(want)
					switch fold {
					case FoldMoments:
						copy(want[2*simd.FoldPlane:], exactElements(r, dtype.Float64, 1, 2, 3)(n))
					case FoldMax:
						copy(want, elements(n))
					case FoldProd:
						FillWith(unsafe.Pointer(&want[0]), dtype.FromFloat64(kind, 1), kind.Size(), n)
					}
					copy(got, want)
					loops.Run(along, unsafe.Pointer(&got[0]), in, &order)
					(&FoldLoops{along: loops.along[:1], across: loops.across[:1]}).Run(along, unsafe.Pointer(&want[0]), in, &order)
					require.True(t, bytes.Equal(want, got), "fold %d of %v, along: %v, %+v", how, kind, along, in)
				}
			}
		}
	}
}

func TestStripsOfColumnsGiveTheMomentsOfWholeRows(t *testing.T) {
	eachTable(t, func(t *testing.T, table *Table) {
		r, width := rand.New(rand.NewPCG(5, 6)), stripStateBytes/8
		for _, kind := range []dtype.Kind{dtype.Float16, dtype.Float32} {
			values, loops := exactElements(r, kind, -3.1, 0.2, 1.7, 7.3)(4*width*(stripRows+1)), &table.Folds[FoldMoments][kind]
			for _, length := range []int{2 * width, 2*width + 1, 4*width - 3} {
				in, want := Plane{unsafe.Pointer(&values[0]), length, stripRows + 1, 4 * width * kind.Size()}, make([]byte, 3*simd.FoldPlane)
				copy(want[2*simd.FoldPlane:], exactElements(r, dtype.Float64, 1, 2, 3)(length))
				got := slices.Clone(want)
				loops.Run(false, unsafe.Pointer(&got[0]), in, nil)
				loops.run(false, unsafe.Pointer(&want[0]), in, 0, nil)
				require.True(t, bytes.Equal(want, got), "%d of %v", length, kind)
			}
		}
	})
}

func TestVectorScansMatchTheirTwins(t *testing.T) {
	for _, set := range simd.Usable() {
		t.Run(set.Name, func(t *testing.T) { checkVectorScansMatchTheirTwins(t, set) })
	}
}

func checkVectorScansMatchTheirTwins(t *testing.T, set *simd.Set) {
	r, memory := rand.New(rand.NewPCG(3, 4)), fencedBytes(t, 1<<17)
	for kind, twins := range map[dtype.Kind]simd.ScanPair{
		dtype.Uint8: scansOf[int8, int8](), dtype.Int16: scansOf[int16, int16](), dtype.Uint32: scansOf[int32, int32](),
		dtype.Int64: scansOf[int64, int64](), dtype.Float32: scansOf[float32, float64](), dtype.Float64: {Along: compensatedAlong, Across: compensatedAcross},
	} {
		loops := set.Scans[storedKind(kind)]
		if loops.Along == nil && loops.Across == nil {
			continue
		}
		for _, floats := range [][]float64{{-3, 0, 1, 7}, {NegativeZero}, append(slices.Repeat([]float64{1}, 20), math.Inf(1))} {
			for in := range eachFencedPlane(memory, kind.Size(), set.Bytes/SumKind(kind).Size(), exactElements(r, kind, floats...)) {
				// It runs twice, to show what the loop leaves in the carries.
				results := func(loop simd.ScanLoop) []byte {
					const margin = 64
					out, sums := make([]byte, in.Rows*in.Length*kind.Size()+2*margin), new(Carries)
					sums.Reset(kind, in.Length)
					for range 2 {
						loop(unsafe.Pointer(&out[margin]), in.First, unsafe.Pointer(sums), in.Length, in.Rows, in.Pitch, 0)
					}
					return out
				}
				label := fmt.Sprintf("%v of %v, %+v", kind, floats, in)
				require.True(t, loops.Along == nil || bytes.Equal(results(twins.Along), results(loops.Along)), "along "+label)
				require.True(t, loops.Across == nil || bytes.Equal(results(twins.Across), results(loops.Across)), "across "+label)
			}
		}
	}
}

// The terms differ so much in size that another order of adding them would show.
func TestShortAndPairedLoopsKeepTheOrderOfTerms(t *testing.T) {
	sets := simd.Usable()
	if len(sets) == 0 {
		t.Skip("needs vector loops")
	}
	r, table := rand.New(rand.NewPCG(7, 8)), tableOf(sets)
	for _, kind := range []dtype.Kind{dtype.Float32, dtype.Float64} {
		in := unsafe.Pointer(&exactElements(r, kind, 1e17, -1e17, 3e16, -3e16, 1, 0.1, -7, NegativeZero)(200)[0])
		for length := 4; length <= 17; length++ {
			var want, got [11]uint64
			for range 2 {
				sets[0].Sums[kind].Along(unsafe.Pointer(&want), in, length, len(want), length*kind.Size(), 0, nil)
				table.Folds[FoldSum][kind].Run(true, unsafe.Pointer(&got), Plane{in, length, len(got), length * kind.Size()}, nil)
			}
			require.Equal(t, want, got, "sums of %d %v", length, kind)
		}
		for length := 1; length <= 200; length++ {
			results := func(loop simd.ScanLoop) (out [201]uint64) {
				carries := new(Carries)
				loop(unsafe.Pointer(&out), in, unsafe.Pointer(carries), length, 1, 0, 0)
				out[200] = carries[0][0]
				return out
			}
			require.Equal(t, results(sets[0].Scans[kind].Along), results(table.Scans[kind].Along), "scan of %d %v", length, kind)
		}
	}
}

func checkWeights[T float32 | float64](t *testing.T, table *Table, reach float64) {
	r, memory := rand.New(rand.NewPCG(5, 6)), dtype.Elements[T](fencedBytes(t, 1<<12))
	specials := []T{T(math.Inf(-1)), T(math.NaN()), -1e30, T(-20 * reach)}
	for n := 1; n <= 100; n++ {
		xs, peaks, got, want := memory[len(memory)-n:], memory[:n], make([]T, n+1), make([]T, n)
		for i := range xs {
			peaks[i] = T(math.Ldexp(r.NormFloat64(), r.IntN(30)-10))
			if xs[i] = peaks[i] - T(reach*r.Float64()); r.IntN(8) == 0 {
				xs[i] = min(specials[r.IntN(len(specials))]+peaks[i], peaks[i])
			}
		}
		table.Weights[dtype.Of[T]()](unsafe.Pointer(&got[0]), unsafe.Pointer(&xs[0]), unsafe.Pointer(&peaks[0]), unsafe.Pointer(&xs[0]), n)
		weigh(want, xs, peaks)
		require.Zero(t, got[n])
		ulp := map[uintptr]float64{4: 0x1p-23, 8: 0x1p-52}[unsafe.Sizeof(T(0))]
		for i := range want {
			require.InDelta(t, float64(want[i]), float64(got[i]), 3*ulp*float64(want[i]), "%v below %v", xs[i], peaks[i])
		}
	}
}

func TestVectorWeightsMatchTheirTwin(t *testing.T) { eachTable(t, checkVectorWeightsMatchTheirTwin) }

func checkVectorWeightsMatchTheirTwin(t *testing.T, table *Table) {
	checkWeights[float32](t, table, 110)
	checkWeights[float64](t, table, 700)
}
