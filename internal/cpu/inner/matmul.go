package inner

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// A GemmLoop is explained in package simd.
type GemmLoop = simd.GemmLoop

// The micro-kernel's part of the result.
const (
	StripRows  = simd.StripRows
	PanelBytes = simd.PanelBytes
)

func (t *Table) setGemms() {
	t.Gemms[dtype.Float32] = simd.Gemm{Tiles: multiplyTiles[float32, float32], Dots: multiplyDots[float32, float32]}
	t.Gemms[dtype.Float64] = simd.Gemm{Tiles: multiplyTiles[float64, float64], Dots: multiplyDots[float64, float64]}
	t.IntegerGemms[dtype.Float32] = simd.Gemm{Tiles: multiplyTiles[float32, int32], Dots: multiplyDots[float32, int32]}
	t.IntegerGemms[dtype.Int8] = t.widening(dtype.Int8, t.IntegerGemms[dtype.Float32])
	for _, kind := range []dtype.Kind{dtype.Float16, dtype.BFloat16, dtype.Int8} {
		t.Gemms[kind] = t.widening(kind, t.Gemms[dtype.Float32])
		t.Panels[kind] = t.panelsOf(kind)
	}
	t.Panels[dtype.Float32], t.Panels[dtype.Float64] = t.panelsOf(dtype.Float32), t.panelsOf(dtype.Float64)
}

// useProducts takes the loops that a set has, and the processor can run.
func (t *Table) useProducts(p *simd.ProductLoops) {
	if p.Panels[dtype.Float32] == nil {
		return
	}
	t.ProductLoops = *p
	if !simd.HasPairs {
		t.Pairs, t.ExactPairs = simd.GroupLoops{}, nil
	}
	if !simd.HasQuads {
		t.Quads = simd.GroupLoops{}
	}
}

// panelRow is PanelBytes long. It is a struct because Go copies an array with a call.
type panelRow struct{ A, B, C, D complex128 }

func (t *Table) panelsOf(kind dtype.Kind) simd.PanelLoop {
	wide := Wide(kind)
	return func(to, from unsafe.Pointer, toTerm, toNext, fromTerm, columns, terms int) {
		width := PanelBytes / wide.Size()
		if toNext == PanelBytes {
			width = columns
		}
		for term := range terms {
			for panel, column := 0, 0; column < columns; panel, column = panel+1, column+width {
				to, from := unsafe.Add(to, term*toTerm+panel*toNext), unsafe.Add(from, term*fromTerm+column*kind.Size())
				switch n := min(width, columns-column); {
				case kind != wide:
					t.Casts[kind][wide](to, from, nil, n)
				case n*wide.Size() == PanelBytes:
					*(*panelRow)(to) = *(*panelRow)(from)
				default:
					CopyBytes(to, from, n*wide.Size())
				}
			}
		}
	}
}

// widening returns the loops for a narrow b, which give it piece by piece to those for float32.
func (t *Table) widening(kind dtype.Kind, wide simd.Gemm) simd.Gemm {
	const size, pieceColumns, pieceTerms = 4, 32, len(Chunks{}) * ChunkElements * dtype.MaxSize / 4 / 32
	return simd.Gemm{
		Tiles: func(out, a, b unsafe.Pointer, outRow, aRow, aTerm, bTerm, _, rows, columns, terms int, add bool) {
			room := IdleChunks.Get().(*Chunks)
			defer IdleChunks.Put(room)
			for column := 0; column < columns; column += pieceColumns {
				for term := 0; term < terms; term += pieceTerms {
					columns, terms := min(pieceColumns, columns-column), min(pieceTerms, terms-term)
					t.Panels[kind](unsafe.Pointer(room), unsafe.Add(b, term*bTerm+column*kind.Size()), pieceColumns*size, PanelBytes, bTerm, columns, terms)
					wide.Tiles(unsafe.Add(out, column*size), unsafe.Add(a, term*aTerm), unsafe.Pointer(room), outRow, aRow, aTerm, pieceColumns*size, PanelBytes, rows, columns, terms, add || term > 0)
				}
			}
		},
		Dots: func(out, a, b unsafe.Pointer, outRow, aRow, _, _, bNext, rows, columns, terms int, add bool) {
			room := IdleChunks.Get().(*Chunks)
			defer IdleChunks.Put(room)
			for column := range columns {
				for term := 0; term < terms; term += ChunkElements {
					terms := min(ChunkElements, terms-term)
					t.Casts[kind][dtype.Float32](unsafe.Pointer(room), unsafe.Add(b, column*bNext+term*kind.Size()), nil, terms)
					wide.Dots(unsafe.Add(out, column*size), unsafe.Add(a, term*size), unsafe.Pointer(room), outRow, aRow, size, size, 0, rows, 1, terms, add || term > 0)
				}
			}
		},
	}
}

// multiplyTiles keeps 3 × 4 sums in registers. At an edge it repeats the last row or column.
func multiplyTiles[T dtype.Float, S dtype.Float | int32](out, a, b unsafe.Pointer, outRow, aRow, aTerm, bTerm, bNext, rows, columns, terms int, add bool) {
	size := int(unsafe.Sizeof(T(0)))
	for column := 0; column < columns; column += 4 {
		width := min(4, columns-column)
		b0 := unsafe.Add(b, column*size/PanelBytes*bNext+column*size%PanelBytes)
		b1, b2, b3 := unsafe.Add(b0, min(1, width-1)*size), unsafe.Add(b0, min(2, width-1)*size), unsafe.Add(b0, (width-1)*size)
		for row := 0; row < rows; row += 3 {
			height := min(3, rows-row)
			a0 := unsafe.Add(a, row*aRow)
			a1, a2 := unsafe.Add(a0, min(1, height-1)*aRow), unsafe.Add(a0, (height-1)*aRow)
			var s00, s01, s02, s03, s10, s11, s12, s13, s20, s21, s22, s23 T
			for i, j, left := 0, 0, terms; left > 0; i, j, left = i+aTerm, j+bTerm, left-1 {
				y0, y1, y2, y3 := floatAt[T](b0, j), floatAt[T](b1, j), floatAt[T](b2, j), floatAt[T](b3, j)
				x0, x1, x2 := floatAt[T](a0, i), floatAt[T](a1, i), floatAt[T](a2, i)
				s00, s01, s02, s03 = s00+x0*y0, s01+x0*y1, s02+x0*y2, s03+x0*y3
				s10, s11, s12, s13 = s10+x1*y0, s11+x1*y1, s12+x1*y2, s13+x1*y3
				s20, s21, s22, s23 = s20+x2*y0, s21+x2*y1, s22+x2*y2, s23+x2*y3
			}
			sums := [3][4]T{{s00, s01, s02, s03}, {s10, s11, s12, s13}, {s20, s21, s22, s23}}
			for i := range height {
				settleSums[S](unsafe.Add(out, (row+i)*outRow+column*size), sums[i][:width], add)
			}
		}
	}
}

// multiplyDots sums every fourth term on its own, so that an addition need not wait for the last.
func multiplyDots[T dtype.Float, S dtype.Float | int32](out, a, b unsafe.Pointer, outRow, aRow, _, _, bNext, rows, columns, terms int, add bool) {
	for column := range columns {
		for row := range rows {
			xs, ys := unsafe.Slice((*T)(unsafe.Add(a, row*aRow)), terms), unsafe.Slice((*T)(unsafe.Add(b, column*bNext)), terms)
			var s0, s1, s2, s3 T
			for ; len(xs) >= 4 && len(ys) >= 4; xs, ys = xs[4:], ys[4:] {
				s0, s1, s2, s3 = s0+xs[0]*ys[0], s1+xs[1]*ys[1], s2+xs[2]*ys[2], s3+xs[3]*ys[3]
			}
			for i, x := range xs {
				s0 += x * ys[i]
			}
			settleSums[S](unsafe.Add(out, row*outRow+column*int(unsafe.Sizeof(s0))), []S{(S(s0) + S(s1)) + (S(s2) + S(s3))}, add)
		}
	}
}

func floatAt[T dtype.Float](first unsafe.Pointer, bytes int) T {
	return *(*T)(unsafe.Add(first, bytes))
}

func settleSums[S, T dtype.Float | int32](out unsafe.Pointer, sums []T, add bool) {
	results := unsafe.Slice((*S)(out), len(sums))
	for i, sum := range sums {
		if add {
			results[i] += S(sum)
		} else {
			results[i] = S(sum)
		}
	}
}
