package ops_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// blockedShapes are (M,K,N) that make the CPU pack, stream and cut its factors in each of its ways.
var blockedShapes = [][3]int{
	{103, 259, 263}, {13, 513, 131}, {12, 1027, 9}, {5, 521, 1100}, {1, 19, 9001}, {1101, 1029, 3},
	{14, 1, 9001}, {14, 9, 4200}, {13, 17, 3900}, {13, 16400, 17}, {1, 66000, 2},
}

func TestMatMulAroundTheEdgesOfBlocks(t *testing.T) {
	eachProductPath(t, func(t *testing.T, dev *device.Device) {
		report := reporter(t)
		for _, s := range blockedShapes {
			for i, a := range matrixViews(s[0], s[1])[2:] {
				for j, b := range matrixViews(s[1], s[2])[2:] {
					if report(checkProduct[float32](dev, a, b, nil)); i == j {
						report(checkProduct[float64](dev, a, b, nil))
					}
				}
			}
		}
		report(checkProduct[float32](dev, packed(2, 1, 61, 300), packed(3, 300, 270), nil))
	})
}

func TestMatMulGivesTheSameBitsOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, s := range blockedShapes {
		a, b := tensor.Randn[float32](device.CPU(), 1, s[0], s[1]), tensor.Randn[float32](device.CPU(), 2, s[1], s[2])
		for _, b := range []*tensor.Tensor[float32]{b, b.Reshape(s[2], s[1]).T()} {
			runtime.GOMAXPROCS(1)
			alone, err := ops.MatMul(a, b).ToSlice()
			require.NoError(t, err)
			want := expectation{label: "MatMul", shape: dims(s[0], s[2]), bits: mapped(alone, bitsOf[float32])}
			for _, cores := range dims(2, 7, 32) {
				runtime.GOMAXPROCS(cores)
				require.NoError(t, compareResult(device.CPU(), ops.MatMul(a, b), want), "%v on %d cores", s, cores)
			}
		}
	}
}
