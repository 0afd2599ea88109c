package nn_test

import (
	"flag"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/cpu"
	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/nn"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

var long = flag.Bool("long", false, "run every case of Attention on the interpreter and a GPU, and many random ones")

var attentionCases = []attentionCase{
	{batch: 1, heads: 1, shared: 1, queries: 1, keys: 1, width: 1, valueWidth: 1},
	{batch: 2, heads: 4, shared: 2, queries: 7, keys: 19, width: 5, valueWidth: 3, causal: true, qForm: byToken, kvForm: shifted},
	{batch: 1, heads: 1, shared: 1, queries: 270, keys: 300, width: 16, valueWidth: 24, causal: true, kvForm: cached},
	{batch: 1, heads: 2, shared: 1, queries: 150, keys: 20, width: 8, valueWidth: 8, causal: true, scale: -0.5, kvForm: byColumn},
	{batch: 1, heads: 8, shared: 2, queries: 1, keys: 1100, width: 8, valueWidth: 8, causal: true, kvForm: byToken},
	{batch: 2, heads: 2, shared: 1, queries: 3, keys: 700, width: 8, valueWidth: 16, causal: true, mask: []int{2, 1, 1, 700}, kvForm: oneBatch},
	{batch: 2, heads: 2, shared: 2, queries: 34, keys: 2, width: 256, valueWidth: 130, mask: []int{2, 34, 2}, qForm: nested, kvForm: flipped},
	{batch: 3, heads: 3, shared: 1, queries: 4, keys: 6, width: 0, valueWidth: 4, mask: []int{4, 1}, qForm: oneBatch, kvForm: lazy},
	{batch: 1, heads: 1, shared: 1, queries: 2, keys: 257, width: 72, valueWidth: 30, causal: true, mask: []int{2, 257}, kvForm: cached},
	{batch: 1, heads: 1, shared: 1, queries: 1, keys: 130, width: 20, valueWidth: 30, kvForm: shifted},
	{batch: 1, heads: 2, shared: 1, queries: 3, keys: 0, width: 4, valueWidth: 4},
	{batch: 1, heads: 2, shared: 1, queries: 0, keys: 3, width: 4, valueWidth: 4},
}

// sweep returns cases that reach each size of tile with each kind of mask.
func sweep(onGPU bool) (cases []attentionCase) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, width := range []int{24, 64, 128, 200} {
		for _, queries := range []int{1, 5, 40, 260} {
			for masking := range 3 {
				c := attentionCase{
					batch: 1 + r.IntN(2), shared: 1 + r.IntN(2), queries: queries, keys: 1 + r.IntN(max(700/queries, 300)), width: width, valueWidth: width - 8*r.IntN(2),
					causal: r.IntN(3) > 0, qForm: form(r.IntN(int(forms))), kvForm: []form{dense, cached, byToken, form(r.IntN(int(forms)))}[r.IntN(4)],
				}
				if c.heads = c.shared * (1 + r.IntN(3)); queries > 128 {
					c.batch, c.heads = 1, c.shared
					if onGPU { // enough for the tallest tiles
						c.heads, c.keys = 24, c.keys/2+1
					}
				}
				c.mask = [][]int{nil, {c.keys}, {c.heads, queries, c.keys}}[masking]
				cases = append(cases, c)
			}
		}
	}
	return cases
}

// everywhere is eachType, and with -long runs on the interpreter too.
func everywhere(t *testing.T, tests ...typedTest) {
	if !*long {
		eachType(t, tests...)
		return
	}
	devicetest.Tiles(t, func(t *testing.T, dev *device.Device) { eachTypeOn(t, dev, tests...) })
	t.Run("sm_86", func(t *testing.T) { eachTypeOn(t, devicetest.Interpreted(86), tests...) })
}

func runCases[T tensor.Float](t *testing.T, dev *device.Device, rounding float64, cases []attentionCase) {
	for _, c := range cases {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			q, k, v, o := operandsOf[T](t, dev, c)
			expectAttention(t, q, k, v, o, rounding)
		})
	}
}

func isGPU(dev *device.Device) bool { return dev == device.Default() && dev != device.CPU() }

func isInterpreted(dev *device.Device) bool { return dev != device.CPU() && !isGPU(dev) }

// someOf draws a part of the cases, which differs from test to test.
func someOf[C any](t *testing.T, cases []C, part int) []C {
	cases = slices.Clone(cases)
	r := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(t.Name()))), 0))
	r.Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
	return cases[:max(len(cases)/part, 1)]
}

// shareOf is someOf for the interpreter, which is slow, and as a 7.5 card several times more so.
func shareOf[C any](t *testing.T, dev *device.Device, cases []C, part int) []C {
	if dev.String() == "sm_75" {
		part *= 3
	}
	return someOf(t, cases, part)
}

// casesFor adds those for a GPU. Its driver compiles one kernel at a time, so without -long only bfloat16 takes all.
func casesFor[T tensor.Float](t *testing.T, dev *device.Device, cases, onGPU []attentionCase) []attentionCase {
	if isInterpreted(dev) {
		return shareOf(t, dev, cases, 2)
	}
	if !isGPU(dev) {
		return cases
	}
	switch cases = slices.Concat(cases, onGPU); {
	case *long:
	case testing.Short():
		return someOf(t, cases, 8)
	case dtype.Of[T]() != dtype.BFloat16:
		return someOf(t, cases, 5)
	}
	return cases
}

// cardCases are large enough for the choices that a whole GPU makes. In the first, persistent blocks take several pairs of jobs.
var cardCases = []attentionCase{
	{batch: 2, heads: 60, shared: 4, queries: 260, keys: 270, width: 72, valueWidth: 8, causal: true},
	{batch: 1, heads: 24, shared: 6, queries: 260, keys: 260, width: 128, valueWidth: 128, causal: true, qForm: byToken, kvForm: byToken},
	{batch: 1, heads: 48, shared: 48, queries: 270, keys: 144, width: 64, valueWidth: 64, mask: []int{270, 144}},
	{batch: 1, heads: 36, shared: 1, queries: 130, keys: 200, width: 256, valueWidth: 256},
	{batch: 1, heads: 12, shared: 12, queries: 1, keys: 512, width: 64, valueWidth: 64},
	{batch: 1, heads: 4, shared: 1, queries: 3, keys: 1000, width: 48, valueWidth: 48, causal: true, kvForm: byToken},
	{batch: 1, heads: 32, shared: 8, queries: 1, keys: 256, width: 64, valueWidth: 64, mask: []int{1, 256}, kvForm: cached},
	{batch: 1, heads: 32, shared: 8, queries: 1, keys: 5000, width: 128, valueWidth: 128, mask: []int{1, 5000}, kvForm: cached},
}

func testAttention[T tensor.Float](t *testing.T, dev *device.Device, rounding float64) {
	runCases[T](t, dev, rounding, casesFor[T](t, dev, attentionCases, cardCases))
	switch {
	case !*long:
	case !isInterpreted(dev):
		runCases[T](t, dev, rounding, sweep(isGPU(dev)))
	default:
		runCases[T](t, dev, rounding, shareOf(t, dev, sweep(false), 8))
	}
}

func TestAttention(t *testing.T) {
	everywhere(t, testAttention[tensor.BFloat16], testAttention[tensor.Float16], testAttention[float32], testAttention[float64])
}

func TestAttentionOnTheInterpreter(t *testing.T) {
	t.Parallel()
	runCases[tensor.BFloat16](t, devicetest.Interpreted(90), 0x1p-8, []attentionCase{
		{batch: 1, heads: 2, shared: 1, queries: 130, keys: 130, width: 8, valueWidth: 8, causal: true, kvForm: cached},
	})
	runCases[tensor.Float16](t, devicetest.Interpreted(80), 0x1p-11, []attentionCase{
		{batch: 1, heads: 2, shared: 1, queries: 1, keys: 260, width: 8, valueWidth: 8, mask: []int{260}},
	})
	testCorners[tensor.BFloat16](t, devicetest.Interpreted(80), 0x1p-8)
}

// Only a card with many multiprocessors gives several queries their own blocks, or cuts keys into many parts.
func TestAttentionOnAWholeInterpretedCard(t *testing.T) {
	if !*long {
		t.Skip("needs -long")
	}
	card := devicetest.Card(90)
	card.Multiprocessors = 132
	dev := devicetest.InterpretedAs(card)
	runCases[tensor.BFloat16](t, dev, 0x1p-8, []attentionCase{
		{batch: 2, heads: 2, shared: 1, queries: 3, keys: 130, width: 8, valueWidth: 17, causal: true, mask: []int{2, 1, 3, 130}, kvForm: cached},
		{batch: 1, heads: 4, shared: 2, queries: 1, keys: 200, width: 72, valueWidth: 8, mask: []int{4, 1, 200}, kvForm: byToken},
		{batch: 1, heads: 2, shared: 1, queries: 2, keys: 1100, width: 8, valueWidth: 8, causal: true, mask: []int{2, 2, 1100}},
	})
	testCorners[tensor.BFloat16](t, dev, 0x1p-8)
}

func testHidden[T tensor.Float](t *testing.T, dev *device.Device, rounding float64) {
	cases := []attentionCase{
		{batch: 1, heads: 2, shared: 1, queries: 140, keys: 150, width: 8, valueWidth: 72, causal: true},
		{batch: 1, heads: 2, shared: 2, queries: 20, keys: 40, width: 8, valueWidth: 8, mask: []int{20, 40}},
		{batch: 1, heads: 4, shared: 2, queries: 1, keys: 1200, width: 8, valueWidth: 8, mask: []int{4, 1, 1200}},
		{batch: 1, heads: 1, shared: 1, queries: 2, keys: 30, width: 8, valueWidth: 8},
	}
	for _, c := range casesFor[T](t, dev, cases, cardCases[:1]) {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			q, k, v, o := operandsOf[T](t, dev, c)
			for column, x := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
				v.Set(tensor.Const[T](x), 0, 0, c.keys-3-7*column, c.valueWidth-1-column)
			}
			k.Set(tensor.Const[T](math.NaN()), 0, c.shared-1, c.keys-1, 2)
			expectAttention(t, q, k, v, o, rounding)
		})
	}
}

func TestHiddenKeysAndValuesDoNotLeak(t *testing.T) {
	everywhere(t, testHidden[tensor.BFloat16], testHidden[tensor.Float16], testHidden[float32], testHidden[float64])
}

// testExtremeValues puts the first key far from the last, so that they also meet across chunks and parts.
func testExtremeValues[T tensor.Float](t *testing.T, dev *device.Device, rounding float64) {
	inf, nan := math.Inf(1), math.NaN()
	most := map[dtype.Kind]float64{dtype.Float16: 65504, dtype.BFloat16: 0x1.fep127, dtype.Float32: math.MaxFloat32, dtype.Float64: math.MaxFloat64}[dtype.Of[T]()]
	// Each column has the first value, those between, the last, and the result.
	columns := [][4]float64{
		{inf, 1, 1, inf}, {1, 1, -inf, -inf}, {inf, 1, inf, inf}, {inf, 1, -inf, nan}, {nan, 1, inf, nan},
		{most, most, most, most}, {-most, -most, -most, -most}, {-inf, most, most, -inf}, {3, 3, 3, 3},
	}
	sizes := [][2]int{{1, 2}, {1, 1300}, {20, 130}, {5, 1300}, {140, 2}}
	lastScores := []float64{0, 0.3, 2000, -2000} // the last two round weights to 0
	if isInterpreted(dev) {
		sizes, lastScores = sizes[:3], shareOf(t, dev, lastScores, 2)
	}
	for _, size := range sizes {
		queries, keys := size[0], size[1]
		values := make([]float64, keys*len(columns))
		for i := range values {
			key := i / len(columns)
			values[i] = columns[i%len(columns)][min(key, 1)]
			if key == keys-1 {
				values[i] = columns[i%len(columns)][2]
			}
		}
		q, v := tensor.Ones[T](dev, 1, queries, 1), ops.Cast[T](tensor.FromSlice(dev, values, 1, keys, len(columns)))
		for _, lastScore := range lastScores {
			k := tensor.Zeros[T](dev, 1, keys, 1)
			k.Set(tensor.Const[T](lastScore), 0, keys-1, 0)
			for i, got := range wide(t, nn.Attention(q, k, v, nn.AttentionOptions{})) {
				want := columns[i%len(columns)][3]
				near := got == want || math.IsNaN(got) && math.IsNaN(want) || math.Abs(got/want-1) <= 2*rounding+128*min(rounding, 0x1p-24)
				require.True(t, near, "%v keys, a last score of %v: column %d is %v, and should be %v", keys, lastScore, i%len(columns), got, want)
			}
		}
	}
}

func TestAttentionOfInfiniteAndHugeValues(t *testing.T) {
	everywhere(t, testExtremeValues[tensor.BFloat16], testExtremeValues[tensor.Float16], testExtremeValues[float32], testExtremeValues[float64])
}

// A window leaves whole tiles hidden, before it and after it, and some queries with no key at all.
func testWindow[T tensor.Float](t *testing.T, dev *device.Device, rounding float64) {
	const queries, keys = 50, 700
	q, k, v, o := operandsOf[T](t, dev, attentionCase{batch: 1, heads: 2, shared: 1, queries: queries, keys: keys, width: 8, valueWidth: 8})
	mask := make([]bool, queries*keys)
	for i := range mask {
		start := 270 + i/keys*9
		mask[i] = i%keys >= start && i%keys < start+20
	}
	o.Mask = tensor.FromSlice(dev, mask, queries, keys)
	expectAttention(t, q, k, v, o, rounding)
	o.Mask = o.Mask.Flip(1)
	expectAttention(t, q, k, v, o, rounding)
}

// The masks hide and open whole tiles, with holes between them, and differ from a whole tile by single elements.
func testBlocksOfAMask[T tensor.Float](t *testing.T, dev *device.Device, rounding float64) {
	if isInterpreted(dev) && dtype.Of[T]() != dtype.BFloat16 {
		t.Skip("the interpreter is slow, and regions do not depend on the type")
	}
	const queries, keys = 130, 650
	q, k, v, o := operandsOf[T](t, dev, attentionCase{batch: 2, heads: 2, shared: 1, queries: queries, keys: keys, width: 8, valueWidth: 8})
	mask := make([]bool, 2*queries*keys)
	for i := range mask {
		matrix, query, key := i/keys/queries, i/keys%queries, i%keys
		mask[i] = (matrix+query/128+key/128)%3 == 0 != (query == 77 && (key == 127 || key == 256))
	}
	all := tensor.FromSlice(dev, mask, 2, 1, queries, keys)
	for _, o.Mask = range []*tensor.Tensor[bool]{all, all.Narrow(2, 77, 78).Permute(1, 0, 2, 3), all.Narrow(3, 127, 128)} {
		expectAttention(t, q, k, v, o, rounding)
		o.Causal = !o.Causal
	}
}

func TestAttentionUnderBlocksOfAMask(t *testing.T) {
	everywhere(t, testBlocksOfAMask[tensor.BFloat16], testBlocksOfAMask[tensor.Float16], testBlocksOfAMask[float32], testBlocksOfAMask[float64])
}

func TestAttentionInAWindow(t *testing.T) {
	everywhere(t, testWindow[tensor.BFloat16], testWindow[tensor.Float16], testWindow[float32], testWindow[float64])
}

// https://github.com/pytorch/pytorch/issues/103963, 101967 and 103082
func testCorners[T tensor.Float](t *testing.T, dev *device.Device, rounding float64) {
	column := func(values ...float64) *tensor.Tensor[T] {
		return ops.Cast[T](tensor.FromSlice(dev, values, 1, len(values), 1))
	}
	masked := nn.AttentionOptions{Mask: tensor.FromSlice(dev, []bool{true, true, false, false, false, false}, 2, 3)}
	for _, hidden := range []float64{0, math.NaN(), math.Inf(1)} {
		assert.Equal(t, []float64{3, 0}, wide(t, nn.Attention(column(0, 0), column(0, 0, hidden), column(2, 4, 9), masked)))
		assert.Equal(t, []float64{3, 0}, wide(t, nn.Attention(column(0, 0), column(0, 0, 0), column(2, 4, hidden), masked)))
	}
	assert.Equal(t, []float64{5}, wide(t, nn.Attention(column(0), column(0, 0, 0), column(2, 4, 9), nn.AttentionOptions{Causal: true})))
	// The scaled scores are so large that their rounding error alone would overflow a weight.
	for _, scale := range []float64{0.3, 7, 1e9, 1e30} {
		got := nn.Attention(column(50000, -50000), column(50000, 40000, 30000), column(2, 4, 9), nn.AttentionOptions{Scale: scale})
		assert.Equal(t, []float64{2, 9}, wide(t, got), "scale %v", scale)
	}
	// Only q kᵀ itself may overflow, and then does so on every device.
	if huge := wide(t, column(1.5e19))[0]; !math.IsInf(huge, 0) {
		assert.Equal(t, []float64{2, 4}, wide(t, nn.Attention(column(huge, -huge), column(huge, 0.9*huge), column(2, 4), nn.AttentionOptions{})))
		assert.Equal(t, []float64{2}, wide(t, nn.Attention(column(huge), column(1/huge, 0), column(2, 4), nn.AttentionOptions{Scale: 1e30})))
		got := nn.Attention(column(4*huge), column(huge, 0), column(2, 4), nn.AttentionOptions{Scale: 1e-30})
		assert.Equal(t, rounding > 0x1p-53, math.IsNaN(wide(t, got)[0]))
	}
}

func TestAttentionInCorners(t *testing.T) {
	everywhere(t, testCorners[tensor.BFloat16], testCorners[tensor.Float16], testCorners[float32], testCorners[float64])
}

// Enough queries take the dot products of AVX-512, which would flush a subnormal factor.
func TestAttentionOnTheCPUKeepsSubnormals(t *testing.T) {
	column := func(values ...float64) *tensor.Tensor[tensor.BFloat16] {
		return ops.Cast[tensor.BFloat16](tensor.FromSlice(device.CPU(), values, 1, len(values), 1))
	}
	for _, pair := range [][2]float64{{0x1p-130, 0x1p100}, {0x1p100, 0x1p-130}} {
		got := nn.Attention(column(pair[0]).BroadcastTo(1, 20, 1), column(pair[1], 0), column(2, 4), nn.AttentionOptions{Scale: 0x1p40})
		assert.Equal(t, slices.Repeat([]float64{2}, 20), wide(t, got))
	}
}

func TestAttentionOverSeveralBatchAxes(t *testing.T) {
	everywhere(t, func(t *testing.T, dev *device.Device, rounding float64) {
		const keys = 520 // enough for a survey, which each launch needs anew
		q, k := tensor.Randn[tensor.BFloat16](dev, 1, 2, 3, 2, 4, 8), tensor.Randn[tensor.BFloat16](dev, 2, 3, 1, keys, 8)
		allowed := make([]bool, 2*3*keys)
		for i := range allowed {
			allowed[i] = i/keys%5 == i%keys/128
		}
		mask := tensor.FromSlice(dev, allowed, 2, 3, 1, 1, keys)
		got := nn.Attention(q, k, k, nn.AttentionOptions{Mask: mask})
		for i := range 2 {
			want, _ := naiveAttention(t, q.Select(0, i), k, k, nn.AttentionOptions{Mask: mask.Select(0, i)})
			assert.InDeltaSlice(t, want, wide(t, got.Select(0, i)), 8*rounding)
		}
	})
}

func TestAttentionIsRecordedAndRepeats(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		q, k, v, o := operandsOf[float32](t, dev, attentionCases[5])
		both := func(q, k, v singles, mask *tensor.Tensor[bool]) singles {
			q = ops.Neg(q)
			return ops.Sub(nn.Attention(q, k, v, nn.AttentionOptions{Mask: mask}), nn.Attention(q, k, v, nn.AttentionOptions{Mask: mask, Scale: -2, Causal: true}))
		}
		want := devicetest.Elements(t, both(q, k, v, o.Mask))
		defer dev.Trace(func(l device.Launch) { assert.Empty(t, l.Stop) })()
		for cores := range 4 {
			before := runtime.GOMAXPROCS(1 + cores)
			got := ops.Fuse(both)(q, k, v, o.Mask)
			runtime.GOMAXPROCS(before)
			assert.Equal(t, want, devicetest.Elements(t, got))
		}
	})
}

func TestAttentionStoresNoScores(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		length := 1 << 15
		if dev == device.CPU() {
			length = 1 << 11
		}
		require.NoError(t, dev.FreeUnused())
		ones, before := tensor.Ones[float32](dev, 1, length, 8), dev.Memory()
		require.NoError(t, dev.SetMemoryLimit(before.InUse+before.Cached+length*length/4))
		defer func() { require.NoError(t, dev.SetMemoryLimit(before.Limit)) }()
		assert.InDeltaSlice(t, []float64{1}, wide(t, ops.Min(nn.Attention(ones, ones, ones, nn.AttentionOptions{Causal: true}))), 1e-3)
	})
}

func TestAttentionOnTheCPUNeedsRoomForOneCoresScratch(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	dev := (*device.Device)(cpu.New("own", inner.Tables()[0]))
	ones := tensor.Ones[float32](dev, 8, 256, 128)
	const resultBytes = 8 * 256 * 128 * 4
	require.NoError(t, dev.SetMemoryLimit(2*resultBytes+64<<10))
	require.ErrorIs(t, nn.Attention(ones, ones, ones, nn.AttentionOptions{}).Err(), device.ErrOutOfMemory)
	require.NoError(t, dev.SetMemoryLimit(2*resultBytes+1<<20))
	assert.Equal(t, slices.Repeat([]float32{1}, resultBytes/4), devicetest.Elements(t, nn.Attention(ones, ones, ones, nn.AttentionOptions{})))
}

func TestAttentionRefusesBadInput(t *testing.T) {
	zeros := func(shape ...int) singles { return tensor.Zeros[float32](device.CPU(), shape...) }
	good, none := zeros(4, 3, 8), nn.AttentionOptions{}
	masked := func(shape ...int) nn.AttentionOptions {
		return nn.AttentionOptions{Mask: ops.Cast[bool](zeros(shape...))}
	}
	for message, got := range map[string]singles{
		"k needs the axes":                   nn.Attention(good, zeros(3, 8), good, none),
		"q has a width of 8, and k of 7":     nn.Attention(good, zeros(4, 3, 7), good, none),
		"257 is more than the limit of 256":  nn.Attention(good, good, zeros(4, 3, 257), none),
		"3 keys and 2 values":                nn.Attention(good, good, zeros(4, 2, 8), none),
		"k has 4 heads, and v has 2":         nn.Attention(good, good, zeros(2, 3, 8), none),
		"3 heads of k and v do not divide":   nn.Attention(good, zeros(3, 3, 8), zeros(3, 3, 8), none),
		"the axes before the heads":          nn.Attention(zeros(2, 4, 3, 8), zeros(3, 4, 3, 8), good, none),
		"the mask (3,2) does not broadcast":  nn.Attention(good, good, good, masked(3, 2)),
		"the mask (2,1,1,3) does not broadc": nn.Attention(good, good, good, masked(2, 1, 1, 3)),
	} {
		require.ErrorIs(t, got.Err(), tensor.ErrShape, message)
		require.ErrorContains(t, got.Err(), message)
	}
	require.ErrorIs(t, nn.Attention(good, good, good, nn.AttentionOptions{Scale: math.NaN()}).Err(), tensor.ErrValue)
	require.ErrorIs(t, nn.Attention(good, nil, good, none).Err(), tensor.ErrNil)
}

// https://github.com/fla-org/flash-linear-attention/issues/1080. The CPU takes only the last queries.
func TestHugeAttention(t *testing.T) {
	devicetest.Huge(t)
	const batch, length, heads, width = 5, 131072, 32, 128
	dev := device.Default()
	numbers := ops.Cast[tensor.BFloat16](ops.AddScalar(tensor.Arange[float32](dev, batch), 1)).Reshape(batch, 1, 1, 1)
	v := numbers.BroadcastTo(batch, length, heads, width).Clone()
	zeros := tensor.ZerosLike(v)
	defer v.Release()
	defer zeros.Release()
	check := func(queries, keys int) {
		last := func(a *tensor.Tensor[tensor.BFloat16], n int) *tensor.Tensor[tensor.BFloat16] {
			return a.Narrow(1, length-n, length).Permute(0, 2, 1, 3)
		}
		out := nn.Attention(last(zeros, queries), last(zeros, keys), last(v, keys), nn.AttentionOptions{Causal: queries < keys})
		defer out.Release()
		assert.Equal(t, []float64{1, 2, 3, 4, 5}, wide(t, ops.Min(out, 1, 2, 3)))
		assert.Equal(t, []float64{1, 2, 3, 4, 5}, wide(t, ops.Max(out, 1, 2, 3)))
	}
	check(2, length)
	if dev != device.CPU() {
		check(200, length)
		check(length, 64)
	}
}
