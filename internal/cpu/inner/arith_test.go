package inner

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

// functionUlps is how far the loops that approximate may be from their twins. In float32 those
// are correctly rounded, but in float64 they have errors of their own.
var functionUlps = map[op.Code]uint64{
	op.Exp: 1, op.Log: 1, op.Sin: 2, op.Cos: 2, op.Tanh: 2, op.Sigmoid: 2, op.Erf: 1, op.Pow: 1,
	op.Rsqrt: 1, op.Expm1: 2, op.Log1p: 2, op.Log2: 2, op.Log10: 2, op.LogAddExp: 2, op.Hypot: 1,
	op.Tan: 3, op.Asin: 2, op.Acos: 2, op.Atan: 2, op.Atan2: 2, op.Sinh: 2, op.Cosh: 2, op.Asinh: 2, op.Acosh: 2, op.Atanh: 2,
}

// A twinnedLoop is an op or a cast that has a vector loop.
type twinnedLoop struct {
	name         string
	vector, twin OpLoop
	step         int
	out          dtype.Kind
	inputs       []dtype.Kind
	ulps         uint64
}

func twinnedLoops(tb testing.TB) (loops []twinnedLoop) {
	tb.Helper()
	sets := simd.Usable()
	if len(sets) == 0 {
		tb.Skip("needs vector instructions")
	}
	narrower := map[string]OpLoop{}
	for i, set := range sets {
		for _, l := range loopsOf(set, tableOf(sets[:i+1]), tableOf(nil)) {
			// A later set must give the very bits of the loop that it replaces.
			if twin := narrower[l.name]; twin != nil {
				l.twin = twin
			}
			if i > 0 {
				l.ulps = 0
			}
			narrower[l.name] = l.vector
			l.name += "/" + set.Name
			loops = append(loops, l)
		}
	}
	return loops
}

func loopsOf(set *simd.Set, vector, twin *Table) (loops []twinnedLoop) {
	asOp := func(cast backend.Loop) OpLoop {
		return func(out, x, _, _ unsafe.Pointer, n int) { cast(out, x, nil, n) }
	}
	for kind := range dtype.Count {
		for code := range op.Count {
			l := twinnedLoop{
				fmt.Sprint(code, "_", kind), vector.Ops[code][kind], twin.Ops[code][kind], set.Ops[code][kind].Step,
				kind, slices.Repeat([]dtype.Kind{kind}, op.Table[code].Inputs), functionUlps[code],
			}
			switch {
			case code.Compares():
				l.out = dtype.Bool
			case code == op.Where:
				l.inputs[0] = dtype.Bool
			case l.ulps > 0 && kind == dtype.Float64:
				l.ulps++
			case kind.Size() == 2:
				l.ulps = min(l.ulps, 1)
			}
			loops = append(loops, l)
		}
		for to := range dtype.Count {
			loops = append(loops, twinnedLoop{
				fmt.Sprint(kind, "_to_", to), asOp(vector.Casts[kind][to]), asOp(twin.Casts[kind][to]), set.Casts[kind][to].Step,
				to, []dtype.Kind{kind}, 0,
			})
		}
	}
	return slices.DeleteFunc(loops, func(l twinnedLoop) bool { return l.step == 0 })
}

func callOn(loop OpLoop, out []byte, inputs [][]byte, n int) {
	var in [op.MaxInputs]unsafe.Pointer
	for i := range inputs {
		in[i] = unsafe.Pointer(unsafe.SliceData(inputs[i]))
	}
	loop(unsafe.Pointer(unsafe.SliceData(out)), in[0], in[1], in[2], n)
}

func elementBits(kind dtype.Kind, memory []byte, i int) uint64 {
	var word [8]byte
	copy(word[:kind.Size()], memory[i*kind.Size():])
	return binary.LittleEndian.Uint64(word[:])
}

func (l *twinnedLoop) awkwardInputs(r *rand.Rand, n int) (inputs [][]byte) {
	for _, kind := range l.inputs {
		inputs = append(inputs, awkwardElements(r, kind, n))
	}
	return inputs
}

var infinityBits = [dtype.Count]uint64{dtype.Float16: 0x7c00, dtype.BFloat16: 0x7f80, dtype.Float32: 0xff << 23, dtype.Float64: 0x7ff << 52}

// agree lets NaNs differ, except that a half type has only one of each sign.
func (l *twinnedLoop) agree(got, want uint64) bool {
	size := uint64(1)<<(8*l.out.Size()-1) - 1
	if infinity := infinityBits[l.out]; l.out.IsFloat() && max(got&size, want&size) > infinity {
		return min(got&size, want&size) > infinity && (l.out.Size() > 2 || got&size == want&size)
	}
	// Where the terms of LogAddExp cancel to less than the least subnormal, either zero is within an ulp.
	if strings.HasPrefix(l.name, "LogAddExp") && (got|want)&size == 0 {
		return true
	}
	return max(got, want)-min(got, want) <= l.ulps
}

func (l *twinnedLoop) requireAgreement(t *testing.T, inputs [][]byte, n int) {
	got, want := make([]byte, n*l.out.Size()), make([]byte, n*l.out.Size())
	callOn(l.vector, got, inputs, n)
	callOn(l.twin, want, inputs, n)
	for i := range n {
		if g, w := elementBits(l.out, got, i), elementBits(l.out, want, i); !l.agree(g, w) {
			var arguments []uint64
			for j, kind := range l.inputs {
				arguments = append(arguments, elementBits(kind, inputs[j], i))
			}
			require.Failf(t, l.name, "%#x gives %#x, and in Go %#x", arguments, g, w)
		}
	}
}

func TestVectorLoopsAgreeWithTheirTwins(t *testing.T) {
	n := 20_000
	if testing.Short() {
		n = 1000
	}
	r := rand.New(rand.NewPCG(1, 2))
	var samples [op.MaxInputs][dtype.Count][]byte
	for i := range samples {
		for kind := range dtype.Count {
			samples[i][kind] = awkwardElements(r, kind, n)
		}
	}
	for _, l := range twinnedLoops(t) {
		var inputs [][]byte
		for i, kind := range l.inputs {
			inputs = append(inputs, samples[i][kind])
		}
		l.requireAgreement(t, inputs, n)
	}
}

func TestVectorLoopsOnEveryInputOfSixteenBits(t *testing.T) {
	if testing.Short() {
		t.Skip("exhaustive")
	}
	const n = 1 << 16
	words, lows, highs := make([]uint16, n), make([]byte, n), make([]byte, n)
	for i := range n {
		words[i], lows[i], highs[i] = uint16(i), byte(i), byte(i>>8)
	}
	for _, l := range twinnedLoops(t) {
		if size := l.inputs[0].Size(); size == 2 && len(l.inputs) == 1 {
			l.requireAgreement(t, [][]byte{dtype.Bytes(words)}, n)
		} else if size == 1 && len(l.inputs) == 2 {
			l.requireAgreement(t, [][]byte{lows, highs}, n)
		}
	}
}

// Beside a multiple of the divisor, a quotient rounds to the integer that it has not reached.
func TestVectorRemaindersBesideMultiples(t *testing.T) {
	const n = 5000
	r, xs, ys := rand.New(rand.NewPCG(9, 10)), make([]float64, n), make([]float64, n)
	for _, l := range twinnedLoops(t) {
		if name, _, _ := strings.Cut(l.name, "_float"); name != "Rem" && name != "Mod" && name != "FloorDiv" || l.out.Size() < 4 {
			continue
		}
		for i := range n {
			ys[i] = math.Ldexp(r.NormFloat64(), r.IntN(20))
			xs[i] = ys[i] * float64(r.Int64N(2<<r.IntN(7*l.out.Size())))
		}
		inputs := l.awkwardInputs(r, n)
		for i, values := range [][]float64{xs, ys} {
			testCasts[dtype.Float64][l.out](unsafe.Pointer(&inputs[i][0]), unsafe.Pointer(&values[0]), nil, n)
		}
		l.requireAgreement(t, inputs, n)
	}
}

func TestVectorLoopsGiveTheSameBitsAnywhereAndWriteNowhereElse(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, l := range twinnedLoops(t) {
		total, size := 4*l.step, l.out.Size()
		inputs, whole := l.awkwardInputs(r, total), make([]byte, total*size)
		callOn(l.vector, whole, inputs, total)
		for n := range 2*l.step + 2 {
			if testing.Short() && (n+1)%l.step > 2 {
				continue
			}
			start := n * 5 % l.step
			// The results go to fresh memory, and then over each input of their size.
			for replaced := -1; replaced < len(inputs); replaced++ {
				out, parts := bytes.Repeat([]byte{0xa5}, total*size), make([][]byte, len(inputs))
				for i, kind := range l.inputs {
					parts[i] = inputs[i][start*kind.Size():]
				}
				if replaced >= 0 && l.inputs[replaced].Size() == size {
					copy(out, inputs[replaced])
					parts[replaced] = out[start*size:]
				}
				want := slices.Clone(out)
				copy(want[start*size:][:n*size], whole[start*size:])
				callOn(l.vector, out[start*size:], parts, n)
				if !bytes.Equal(want, out) {
					require.Equal(t, want, out, "%s on %d from %d, over input %d", l.name, n, start, replaced)
				}
			}
		}
	}
}

// A change to an expression in internal/ir/op could leave it without its loops unnoticed.
func TestEveryFloat32OpHasAVectorLoop(t *testing.T) {
	sets := simd.Usable()
	if len(sets) == 0 {
		t.Skip("needs vector instructions")
	}
	for code, def := range op.Table {
		require.Equal(t, def.Float.Go != "" || op.Code(code) == op.Where, sets[0].Ops[code][dtype.Float32].Run != nil, def.Name)
	}
}

// BenchmarkLoops times the loops on 1,024 elements in the first-level cache.
func BenchmarkLoops(b *testing.B) {
	const n = 1024
	r, values := rand.New(rand.NewPCG(5, 6)), make([]float64, n)
	for _, l := range twinnedLoops(b) {
		out, inputs := make([]byte, n*l.out.Size()), l.awkwardInputs(r, n)
		for i, kind := range l.inputs {
			for j := range values {
				values[j] = 1 + 9*r.Float64()
			}
			testCasts[dtype.Float64][kind](unsafe.Pointer(&inputs[i][0]), unsafe.Pointer(&values[0]), nil, n)
		}
		for i, loop := range []OpLoop{l.vector, l.twin} {
			b.Run(l.name+[]string{"/vector", "/go"}[i], func(b *testing.B) {
				for b.Loop() {
					callOn(loop, out, inputs, n)
				}
			})
		}
	}
}

func TestRepeatingLoopsGiveTheBitsOfThePlainOnes(t *testing.T) { eachTable(t, checkRepeatingLoops) }

func checkRepeatingLoops(t *testing.T, table *Table) {
	r := rand.New(rand.NewPCG(1, 2))
	check := func(kind dtype.Kind, repeating, plain OpLoop) {
		for n := 1; n < 200 && repeating != nil; n += 7 {
			xs, y := awkwardElements(r, kind, n), awkwardElements(r, kind, 1)
			want, got := make([]byte, len(xs)), make([]byte, len(xs))
			repeated := slices.Concat(bytes.Repeat(y, RepeatedBytes/len(y)), xs)
			callOn(plain, want, [][]byte{xs, bytes.Repeat(y, n)}, n)
			callOn(repeating, got, [][]byte{xs, repeated}, n)
			callOn(repeating, xs, [][]byte{xs, repeated}, n)
			require.Equal(t, [][]byte{want, want}, [][]byte{got, xs}, "%d of %v", n, kind)
		}
	}
	for kind := range dtype.Count {
		check(kind, table.RepeatingWeights[kind], table.Weights[kind])
		for code := range op.Count {
			check(kind, table.Repeating[code][kind], table.Ops[code][kind])
		}
	}
}
