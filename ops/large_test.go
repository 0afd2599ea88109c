package ops_test

import (
	flags "flag"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/layout"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

var (
	largeTime = flags.Duration("large", time.Second, "how long to try random programs on large tensors")
	largeSeed = flags.Uint64("large-seed", 0, "the seed of the first of them")
)

// The CPU streams, prefetches and stages only large tensors. The values are small whole numbers, so sums are exact.
func TestRandomProgramsOnLargeTensors(t *testing.T) {
	noise, source := make([]uint8, 1<<20+7), rand.New(rand.NewPCG(1, 2))
	for i := range noise {
		noise[i] = uint8(source.UintN(4))
	}
	for seed, start := *largeSeed, time.Now(); time.Since(start) < *largeTime && !t.Failed(); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := &largeCase{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), noise: noise}
			switch c.IntN(8) {
			case 0:
				tryLarge(c, 1, tryLargeSums[int64, uint8])
			case 1:
				tryLarge(c, 2, tryLargeSums[int64, int16])
			case 2, 3, 4:
				tryLarge(c, 4, tryLargeFloats[float32])
			default:
				tryLarge(c, 8, tryLargeFloats[float64])
			}
		})
	}
}

type largeCase struct {
	*testing.T
	*rand.Rand
	noise []uint8
	shape []int
	size  int
	// dense makes most inputs row-major.
	dense bool
}

type largeNumber interface {
	uint8 | int16 | float32 | float64
}

// A largeValue has the elements that plain loops give for a tensor.
type largeValue[T largeNumber] struct {
	*tensor.Tensor[T]
	want []T
}

func (c *largeCase) drawShape(elements int) {
	sides := []int{2, 3, 4, 5, 8, 16, 17, 31, 64, 100, 257, 512, 1000, 1024, 2049, 4096, 5001, 70001}
	c.shape, c.size = nil, 1
	for range c.IntN(4) {
		if side := sides[c.IntN(len(sides))]; c.size*side <= elements {
			c.shape, c.size = append(c.shape, side), c.size*side
		}
	}
	rest := elements/c.size + 1
	c.shape, c.size = slices.Insert(c.shape, c.IntN(len(c.shape)+1), rest), c.size*rest
}

// around returns how many elements the axes before one have, its own size, and the elements of those after it.
func (c *largeCase) around(axis int) (before, n, after int) {
	before = 1
	for _, side := range c.shape[:axis] {
		before *= side
	}
	return before, c.shape[axis], c.size / before / c.shape[axis]
}

// largeInput returns a view in any order, with gaps, flips and repeats, that may start inside a cache line.
func largeInput[T largeNumber](c *largeCase, mayRepeat bool) largeValue[T] {
	rank, odd := len(c.shape), !c.dense || c.IntN(8) == 0
	order, strides, extent := c.Perm(rank), make([]int, rank), 1
	if !odd || c.IntN(2) == 0 {
		slices.Sort(order)
	}
	for i, axis := range slices.Backward(order) {
		if odd && mayRepeat && c.IntN(5) == 0 {
			continue
		}
		if odd && i >= rank-2 && c.IntN(6) == 0 {
			extent += 1 + c.IntN(min(extent, 4))
		}
		strides[axis], extent = extent, extent*c.shape[axis]
	}
	data := make([]T, extent+8)[c.IntN(9):][:extent]
	for rest := data; len(rest) > 0; {
		noise := c.noise[c.IntN(len(c.noise)):]
		noise = noise[:min(len(noise), len(rest))]
		for i, x := range noise {
			rest[i] = T(x)
		}
		rest = rest[len(noise):]
	}
	v, origin := largeValue[T]{tensor.Wrap(data, layout.Must(layout.Strided(c.shape, strides))), make([]T, 0, c.size)}, 0
	for axis := range rank {
		if odd && c.IntN(6) == 0 {
			v.Tensor, origin, strides[axis] = v.Flip(axis), origin+(c.shape[axis]-1)*strides[axis], -strides[axis]
		}
	}
	var walk func(axis, at int)
	walk = func(axis, at int) {
		for i := range c.shape[axis] {
			if axis == rank-1 {
				v.want = append(v.want, data[at+i*strides[axis]])
			} else {
				walk(axis+1, at+i*strides[axis])
			}
		}
	}
	walk(0, origin)
	c.Logf("input %T %v", data[0], strides)
	return v
}

func largeCast[T, U largeNumber](c *largeCase) largeValue[T] {
	from, want := largeInput[U](c, true), make([]T, c.size)
	for i, x := range from.want {
		want[i] = T(x)
	}
	return largeValue[T]{ops.Cast[T](ops.Lazy(from.Tensor)), want}
}

// largeProgram returns a lazy expression of some depth, which may read a shared value several times.
func largeProgram[T largeNumber](c *largeCase, depth int, shared largeValue[T]) largeValue[T] {
	if depth == 0 {
		switch c.IntN(8) {
		case 0:
			return largeCast[T, uint8](c)
		case 1:
			return largeCast[T, float32](c)
		case 2, 3, 4:
			c.Log("shared")
			return largeValue[T]{ops.Lazy(shared.Tensor), slices.Clone(shared.want)}
		}
		v := largeInput[T](c, true)
		return largeValue[T]{ops.Lazy(v.Tensor), v.want}
	}
	names := strings.Fields("Add Add Sub Mul Mul Where Neg AddScalar Map Tril Triu")
	a, name := largeProgram(c, depth-1, shared), names[c.IntN(len(names))]
	defer c.Log(name)
	each := func(result *tensor.Tensor[T], f func(i int, x T) T) largeValue[T] {
		for i, x := range a.want {
			a.want[i] = f(i, x)
		}
		return largeValue[T]{result, a.want}
	}
	switch rank := len(c.shape); {
	case name == "Neg":
		return each(ops.Neg(a.Tensor), func(_ int, x T) T { return -x })
	case name == "AddScalar":
		return each(ops.AddScalar(a.Tensor, 2), func(_ int, x T) T { return x + 2 })
	case name == "Map":
		return each(ops.Map(a.Tensor, func(x T) T { return 3 - x }), func(_ int, x T) T { return 3 - x })
	case strings.HasPrefix(name, "Tri") && rank > 1:
		rows, columns := c.shape[rank-2], c.shape[rank-1]
		k, sign, triangle := c.IntN(rows+columns)/2-rows/2, 1, ops.Tril[T]
		if name == "Triu" {
			sign, triangle = -1, ops.Triu[T]
		}
		return each(triangle(a.Tensor, k), func(i int, x T) T {
			if sign*(i%columns-i/columns%rows-k) > 0 {
				return 0
			}
			return x
		})
	}
	b := largeProgram(c, c.IntN(depth), shared)
	switch name {
	case "Sub":
		return each(ops.Sub(a.Tensor, b.Tensor), func(i int, x T) T { return x - b.want[i] })
	case "Mul":
		return each(ops.Mul(a.Tensor, b.Tensor), func(i int, x T) T { return x * b.want[i] })
	case "Where":
		return each(ops.Where(ops.Less(a.Tensor, b.Tensor), b.Tensor, a.Tensor), func(i int, x T) T { return max(x, b.want[i]) })
	}
	return each(ops.Add(a.Tensor, b.Tensor), func(i int, x T) T { return x + b.want[i] })
}

func largeElements[T tensor.Element](c *largeCase, a *tensor.Tensor[T]) []T {
	got, err := a.ToSlice()
	require.NoError(c.T, err)
	return got
}

func requireLarge[T largeNumber | int64](c *largeCase, name string, want []T, a *tensor.Tensor[T], tolerance float64) {
	got := largeElements(c, a)
	require.Len(c.T, got, len(want), name)
	for i, x := range want {
		if got[i] != x && !(math.Abs(float64(got[i])-float64(x)) <= tolerance*math.Abs(float64(x))+tolerance*1e-25) {
			c.Fatalf("%s: element %d is %v, not %v", name, i, got[i], x)
		}
	}
}

// eachLargeLine visits the lines along an axis. It gives their numbers, and where their first elements are and how far apart.
func eachLargeLine[T largeNumber](c *largeCase, values []T, axis int, visit func(line []T, number, first, step int)) {
	before, n, after := c.around(axis)
	line := make([]T, n)
	for number := range before * after {
		first := number/after*n*after + number%after
		for i := range line {
			line[i] = values[first+i*after]
		}
		visit(line, number, first, after)
	}
}

func tryLarge[T largeNumber](c *largeCase, size int, sums func(*largeCase, largeValue[T], int)) {
	bytes := []int{inner.PrefetchedBytes / 2, inner.PrefetchedBytes, inner.StreamedBytes}[c.IntN(3)]
	c.drawShape((bytes + c.IntN(bytes/4)) / size)
	c.dense = c.IntN(2) == 0
	c.Log("shape", c.shape)
	dst := largeInput[T](c, false)
	v, axis := largeProgram(c, c.IntN(4), dst), c.IntN(len(c.shape))
	c.Log("axis", axis)
	requireLarge(c, "Eval", v.want, ops.Eval(v.Tensor), 0)

	lines := c.size / c.shape[axis]
	peaks, places := make([]T, lines), make([]int64, lines)
	eachLargeLine(c, v.want, axis, func(line []T, number, _, _ int) {
		peaks[number] = slices.Max(line)
		places[number] = int64(slices.Index(line, peaks[number]))
	})
	requireLarge(c, "Max", peaks, ops.Max(v.Tensor, axis), 0)
	requireLarge(c, "ArgMax", places, ops.ArgMax(v.Tensor, axis), 0)
	sums(c, v, axis)
	require.NoError(c.T, ops.Assign(dst.Tensor, v.Tensor))
	requireLarge(c, "Assign", v.want, dst.Tensor, 0)
}

// tryLargeSums adds in S, which the sums must fit.
func tryLargeSums[S int64 | float32 | float64, T largeNumber](c *largeCase, v largeValue[T], axis int) {
	sums, running, total := make([]S, c.size/c.shape[axis]), make([]S, c.size), int64(0)
	eachLargeLine(c, v.want, axis, func(line []T, number, first, step int) {
		var sum int64
		for i, x := range line {
			sum += int64(x)
			running[first+i*step] = S(sum)
		}
		sums[number], total = S(sum), total+sum
	})
	requireLarge(c, "Sum of all", []S{S(total)}, ops.SumAs[S](v.Tensor), 0)
	requireLarge(c, "Sum", sums, ops.SumAs[S](v.Tensor, axis), 0)
	requireLarge(c, "CumSum", running, ops.CumSum(ops.Cast[S](v.Tensor), axis), 0)
}

func tryLargeFloats[T float32 | float64](c *largeCase, v largeValue[T], axis int) {
	tryLargeSums[T](c, v, axis)
	lines := c.size / c.shape[axis]
	means, variances, weights := make([]T, lines), make([]T, lines), make([]T, c.size)
	var terms []float64
	eachLargeLine(c, v.want, axis, func(line []T, number, first, step int) {
		var sum, squares, weight float64
		n, peak := float64(len(line)), slices.Max(line)
		terms = terms[:0]
		for _, x := range line {
			terms = append(terms, math.Exp(float64(x-peak)))
			sum, weight = sum+float64(x), weight+terms[len(terms)-1]
		}
		for i, x := range line {
			squares += (float64(x) - sum/n) * (float64(x) - sum/n)
			weights[first+i*step] = T(terms[i] / weight)
		}
		means[number], variances[number] = T(sum/n), T(squares/n)
	})
	requireLarge(c, "Mean", means, ops.Mean(v.Tensor, axis), 0)
	requireLarge(c, "Var", variances, ops.Var(v.Tensor, axis), 1e-6)
	requireLarge(c, "Var of stored values", variances, ops.Var(ops.Eval(v.Tensor), axis), 1e-6)
	requireLarge(c, "Softmax", weights, ops.Softmax(v.Tensor, axis), 1e-6)

	// These sums round, so they show the order of their terms.
	rounding := func() *tensor.Tensor[T] { return ops.Sum(ops.DivScalar(v.Tensor, 7), axis) }
	want := largeElements(c, rounding())
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	requireLarge(c, "Sum on one core", want, rounding(), 0)
}
