package tensor_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

func ExampleTensor_Access2() {
	pascal := tensor.Ones[int](device.CPU(), 3, 5)
	m, err := pascal.Access2()
	if err != nil {
		panic(err)
	}
	rows, columns := m.Dims()
	for i := 1; i < rows; i++ {
		for j := 1; j < columns; j++ {
			m.Set(m.At(i-1, j)+m.At(i, j-1), i, j)
		}
	}
	fmt.Println(pascal)
	// Output:
	// [[ 1  1  1  1  1]
	//  [ 1  2  3  4  5]
	//  [ 1  3  6 10 15]]
}

// anyAccessor is the accessor of a tensor's rank.
type anyAccessor struct {
	shape []int
	at    func(c []int) int32
	set   func(v int32, c []int)
}

func accessorOf(a ints, rank int) (anyAccessor, error) {
	switch rank {
	case 1:
		m, err := a.Access1()
		return anyAccessor{[]int{m.Len()}, func(c []int) int32 { return m.At(c[0]) }, func(v int32, c []int) { m.Set(v, c[0]) }}, err
	case 2:
		m, err := a.Access2()
		rows, columns := m.Dims()
		return anyAccessor{
			[]int{rows, columns},
			func(c []int) int32 { return m.At(c[0], c[1]) }, func(v int32, c []int) { m.Set(v, c[0], c[1]) },
		}, err
	}
	m, err := a.Access3()
	planes, rows, columns := m.Dims()
	return anyAccessor{
		[]int{planes, rows, columns},
		func(c []int) int32 { return m.At(c[0], c[1], c[2]) }, func(v int32, c []int) { m.Set(v, c[0], c[1], c[2]) },
	}, err
}

func TestAccessorsAgreeWithAtAndSet(t *testing.T) {
	for _, text := range []string{
		"5:1", "5:-3", "4:0", "0:1", "(3,4):(4,1)", "(3,4):(-1,5)", "(3,4):(0,-2)", "(3,0):(1,1)", "(1,2):(9999999999,1)",
		"(2,3,4):(12,4,1)", "(2,3,4):(1,-9,2)", "(2,3,4):(-20,0,-3)", "(2,0,4):(1,1,1)",
	} {
		l := parseLayout(t, text)
		a, shape := tensor.Wrap(count(l.Cosize()), l), l.Shape()
		m, err := accessorOf(a, l.Rank())
		require.NoError(t, err, text)
		require.Equal(t, shape, m.shape, text)
		for i := range l.Size() {
			coords := coordinates(shape, i)
			require.Equal(t, a.At(coords...), m.at(coords), text)
			m.set(int32(-1-i), coords)
			require.Equal(t, int32(-1-i), a.At(coords...), text)
		}
		for axis, size := range shape {
			for _, outside := range []int{-1, size, math.MinInt, 1 << 32} {
				coords := make([]int, len(shape))
				coords[axis] = outside
				require.ErrorIs(t, panicOf(func() { m.set(0, coords) }), tensor.ErrIndex, text)
				err := panicOf(func() { m.at(coords) })
				require.ErrorIs(t, err, tensor.ErrIndex, text)
				require.ErrorContains(t, err, fmt.Sprint(coords))
			}
		}
	}
}

func TestAccessorsStepByTheirElement(t *testing.T) {
	a := tensor.Arange[tensor.Float16](cpu, 12).Reshape(3, 4).Slice(tensor.From(1), tensor.From(1)).T()
	m, err := a.Access2()
	require.NoError(t, err)
	assert.Equal(t, tensor.Const[tensor.Float16](11), m.At(2, 1))
}

func TestAccessorsRefuseWhatTheyCannotIndex(t *testing.T) {
	matrix, released := tensor.Ones[int32](cpu, 2, 2), tensor.Ones[int32](cpu, 2, 2)
	released.Release()
	refuses := func(t *testing.T, a ints, rank int, want error) {
		t.Helper()
		m, err := accessorOf(a, rank)
		require.ErrorIs(t, err, want)
		require.ErrorIs(t, panicOf(func() { m.at(make([]int, rank)) }), tensor.ErrIndex)
	}
	refuses(t, nil, 1, tensor.ErrNil)
	refuses(t, matrix.Select(5, 0), 1, tensor.ErrAxis)
	refuses(t, released, 2, tensor.ErrReleased)
	refuses(t, matrix, 1, tensor.ErrShape)
	refuses(t, matrix, 3, tensor.ErrShape)
	refuses(t, ops.Lazy(matrix), 2, tensor.ErrLazy)
	refuses(t, ops.Neg(ops.Lazy(matrix)), 2, tensor.ErrLazy)
	refuses(t, tensor.New[int32](cpu, parseLayout(t, "(2,(2,2)):(2,(1,4))")), 2, tensor.ErrLayout)
	refuses(t, matrix.BroadcastTo(1<<32, 2, 2), 3, tensor.ErrLayout)
	eachOtherDevice(t, func(t *testing.T, dev *device.Device) { refuses(t, matrix.To(dev), 2, tensor.ErrDevice) })

	long, err := tensor.Scalar[int32](7).BroadcastTo(1 << 40).Access1()
	require.NoError(t, err)
	assert.Equal(t, int32(7), long.At(1<<40-1))
}

func TestAnAccessorOutlivesARelease(t *testing.T) {
	a := tensor.Arange[int32](cpu, 100)
	m, err := a.Access1()
	require.NoError(t, err)
	a.Release()
	tensor.Full[int32](cpu, -1, 100).Release()
	assert.Equal(t, int32(99), m.At(99))
}

func TestAtAndSetDoNotAllocate(t *testing.T) {
	for _, text := range []string{"(4,6):(6,1)", "(4,6):(-1,4)", "(4,(2,3)):(2,(1,8))", "((2,2),(2,(1,3))):((1,4),(2,(0,8)))"} {
		a := tensor.New[float64](cpu, parseLayout(t, text))
		marked := ops.Lazy(a)
		assert.Zero(t, testing.AllocsPerRun(9, func() { a.Set(a.At(3, 5)+marked.At(3, 5)+1, 3, 5) }), text)
		assert.InDelta(t, 1023, a.At(3, 5), 0)
	}
}
