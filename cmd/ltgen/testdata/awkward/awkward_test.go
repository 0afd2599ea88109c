package awkward

import (
	"testing"

	"github.com/layouttensor/layouttensor/device"
	gpu "github.com/layouttensor/layouttensor/simt"
	tensors "github.com/layouttensor/layouttensor/tensor"
)

//layouttensor:kernel
func raise(t *gpu.Thread, a vector) { a.Set(0, larger(a.At(0), 100)) }

func TestLaunchers(t *testing.T) {
	a := tensors.Zeros[metres](device.CPU(), 1)
	one := gpu.Grid(1).Block(1)
	if err := LaunchFill(one, a, 2, 4, 8, 16, gpu.Dim3{}, options{steps: [2]int8{0, 32}}); err != nil || a.At(0) != 63 {
		t.Error(a, err)
	}
	if err := launchRaise(one, a); err != nil || a.At(0) != 100 || early == nil {
		t.Error(a, err)
	}
}
