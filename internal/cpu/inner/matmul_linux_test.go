package inner

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

// A fencedOperand is memory that ends where reading faults.
type fencedOperand struct {
	memory []byte
	kind   dtype.Kind
	// values are those of the elements at its end.
	values []float64
}

// draw gives its last elements small whole numbers, whose sums are exact in any order.
func (f *fencedOperand) draw(table *Table, r *rand.Rand, kind dtype.Kind, count int) unsafe.Pointer {
	f.kind, f.values = kind, slices.Grow(f.values[:0], count)[:count]
	for i := range f.values {
		f.values[i] = float64(r.IntN(17) - 8)
	}
	table.Casts[dtype.Float64][kind](f.first(), unsafe.Pointer(&f.values[0]), nil, count)
	return f.first()
}

func (f *fencedOperand) first() unsafe.Pointer {
	return unsafe.Pointer(&f.memory[len(f.memory)-len(f.values)*f.kind.Size()])
}

func (f *fencedOperand) read(table *Table) []float64 {
	now := make([]float64, len(f.values))
	table.Casts[f.kind][dtype.Float64](unsafe.Pointer(&now[0]), f.first(), nil, len(now))
	return now
}

func fencedOperands(t *testing.T) (out, a, b *fencedOperand) {
	return &fencedOperand{memory: fencedBytes(t, 64<<10)}, &fencedOperand{memory: fencedBytes(t, 64<<10)}, &fencedOperand{memory: fencedBytes(t, 64<<10)}
}

func TestProductLoopsMatchANaiveProductAndStayInBounds(t *testing.T) {
	eachTable(t, func(t *testing.T, table *Table) {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		for kind := range dtype.Count {
			for sum, gemm := range map[dtype.Kind]simd.Gemm{Wide(kind): table.Gemms[kind], dtype.Int32: table.IntegerGemms[kind]} {
				if gemm.Tiles != nil {
					checkProductLoops(t, table, gemm, Wide(kind), kind, sum)
				}
			}
		}
		checkProductLoops(t, table, simd.Gemm{Dots: table.Quads.Dots}, dtype.Int8, dtype.Int8, dtype.Int32)
	})
}

func checkProductLoops(t *testing.T, table *Table, gemm simd.Gemm, leftKind, kind, sum dtype.Kind) {
	out, a, b := fencedOperands(t)
	r, size := rand.New(rand.NewPCG(1, 2)), sum.Size()
	for shape := range StripRows * 2 * 70 {
		rows, dots, long, add := 1+shape%StripRows, shape/StripRows%2 == 1, 1+shape/StripRows/2, r.IntN(2) == 0
		loop, columns, terms := gemm.Tiles, long+64*r.IntN(2), 1+r.IntN(4)
		aRow, aTerm, bTerm, bColumn, bNext := 1, rows, columns, 1, PanelBytes
		if dots {
			loop, columns, terms = gemm.Dots, 1+r.IntN(9), long
			aRow, aTerm, bTerm, bColumn, bNext = terms, 1, 1, terms, terms*kind.Size()
		}
		if loop == nil {
			continue
		}
		outRow := columns + 1
		sums, x, y := out.draw(table, r, sum, rows*outRow), a.draw(table, r, leftKind, rows*terms), b.draw(table, r, kind, terms*columns)
		for i := range rows * columns {
			row, column := i/columns, i%columns
			want := &out.values[1+row*outRow+column]
			if !add {
				*want = 0
			}
			for term := range terms {
				*want += a.values[row*aRow+term*aTerm] * b.values[term*bTerm+column*bColumn]
			}
		}
		loop(unsafe.Add(sums, size), x, y, outRow*size, aRow*leftKind.Size(), aTerm*leftKind.Size(), bTerm*kind.Size(), bNext, rows, columns, terms, add)
		require.True(t, slices.Equal(out.values, out.read(table)), "%v to %v, dots %v, on %d × %d × %d", kind, sum, dots, rows, terms, columns)
	}
}

// A packing is a kind that factors are packed as, with its loop and the kinds that it may be made from.
type packing struct {
	as    dtype.Kind
	tiles GemmLoop
	from  []dtype.Kind
}

func TestPackedFactorsGiveTheirProduct(t *testing.T) {
	eachTable(t, func(t *testing.T, table *Table) {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		for _, p := range []packing{
			{dtype.Float32, table.Gemms[dtype.Float32].Tiles, []dtype.Kind{dtype.Float32, dtype.Float16, dtype.BFloat16, dtype.Int8}},
			{dtype.Float64, table.Gemms[dtype.Float64].Tiles, []dtype.Kind{dtype.Float64}},
			{dtype.BFloat16, table.Pairs.Tiles, []dtype.Kind{dtype.BFloat16, dtype.Int8}},
			{dtype.BFloat16, table.ExactPairs, []dtype.Kind{dtype.BFloat16}},
			{dtype.Int8, table.Quads.Tiles, []dtype.Kind{dtype.Int8}},
		} {
			if p.tiles != nil {
				checkPacking(t, table, p)
			}
		}
	})
}

func checkPacking(t *testing.T, table *Table, p packing) {
	out, a, b := fencedOperands(t)
	r, room := rand.New(rand.NewPCG(1, 2)), fencedBytes(t, 256<<10)
	// The terms are adjacent, or the side is, or neither and the terms run backwards.
	draw := func(operand *fencedOperand, kind dtype.Kind, sides, terms int) (Factor, func(side, term int) float64) {
		form := [][3]int{{0, terms, 1}, {0, 1, sides}, {2 * (terms - 1), 2*terms + 1, -2}}[r.IntN(3)]
		origin, side, term, size := form[0], form[1], form[2], kind.Size()
		first := operand.draw(table, r, kind, 1+origin+(sides-1)*side+max((terms-1)*term, 0))
		return Factor{unsafe.Add(first, origin*size), kind, side * size, term * size}, func(i, j int) float64 { return operand.values[origin+i*side+j*term] }
	}
	group, bytes := Group(p.as)
	for shape := range 150 * len(p.from) {
		kind, rows, columns, terms := p.from[shape%len(p.from)], 1+r.IntN(StripRows), 1+r.IntN(140), 1+r.IntN(20)
		switch shape % 7 {
		case 0: // past a piece of the staging
			columns, terms = 1+r.IntN(9), 250+r.IntN(20)
		case 1:
			columns, terms = 250+r.IntN(20), 1+r.IntN(9)
		}
		x, left := draw(a, kind, rows, terms)
		y, right := draw(b, kind, columns, terms)
		groups, pitch := ints.CeilDiv(terms, group), LineBytes(p.as, terms)
		used := room[len(room)-rows*pitch-ints.CeilDiv(columns*bytes, PanelBytes)*groups*PanelBytes:]
		for i := range used {
			used[i] = 0xff
		}
		lines, panels := unsafe.Pointer(&used[0]), Panels{unsafe.Pointer(&used[rows*pitch]), p.as, PanelBytes, groups * PanelBytes}
		table.PackPanels(panels, y, columns, terms)
		table.PackLines(lines, pitch, p.as, x, rows, terms)
		sum, bias := p.as.Partial(), 0.0
		if p.as == dtype.Int8 {
			sum, bias = dtype.Int32, 128
		}
		p.tiles(out.draw(table, r, sum, rows*columns), lines, panels.First, columns*bytes, pitch, bytes, panels.Term, panels.Next, rows, columns, groups, false)
		for i, got := range out.read(table) {
			want := 0.0
			for term := range terms {
				want += (left(i/columns, term) + bias) * right(i%columns, term)
			}
			if got != want {
				t.Fatalf("%+v by %+v as %v, on %d × %d × %d: result %d is %v, want %v", x, y, p.as, rows, terms, columns, i, got, want)
			}
		}
	}
}

func TestPairsAreExactWithoutTinyNumbers(t *testing.T) {
	table := Tables()[0]
	if table.Pairs.Tiles == nil {
		t.Skip("needs AVX-512's bfloat16")
	}
	const rows, columns, pairs = StripRows, 117, 40
	r := rand.New(rand.NewPCG(1, 2))
	for _, exponents := range [][2]int{{-56, -54}, {-56, 0}, {-4, 4}, {58, 64}} {
		a, b := make([]uint16, 2*pairs*rows), make([]uint16, 2*pairs*columns)
		for _, factor := range [][]uint16{a, b} {
			for i := range factor {
				factor[i] = uint16(r.Uint32())&0x807f | uint16(127+exponents[0]+r.IntN(exponents[1]-exponents[0]))<<7
			}
			require.Zero(t, table.CountTiny(unsafe.Pointer(&factor[0]), 0, 1, len(factor)/2))
		}
		product := func(tiles GemmLoop) string {
			out := make([]float32, rows*columns)
			tiles(unsafe.Pointer(&out[0]), unsafe.Pointer(&a[0]), unsafe.Pointer(&b[0]), 4*columns, 4*pairs, 4, 4*columns, PanelBytes, rows, columns, pairs, false)
			return fmt.Sprint(out)
		}
		require.Equal(t, product(table.ExactPairs), product(table.Pairs.Tiles), "exponents %v", exponents)
	}
	halves := dtype.Elements[uint16](fencedBytes(t, 1))
	for pairs := 1; pairs < 40; pairs++ {
		lines := halves[len(halves)-4*pairs:]
		for _, x := range []float32{0, 0x1p-133, 0x1.fep-57, 0x1p-56, float32(math.NaN())} {
			clear(lines)
			lines[r.IntN(len(lines))] = uint16(math.Float32bits(x)>>16) | uint16(r.IntN(2))<<15
			require.Equal(t, x > 0 && x < 0x1p-56, table.CountTiny(unsafe.Pointer(&lines[0]), 4*pairs, 2, pairs) > 0, "%v among %d pairs", x, pairs)
		}
	}
}
