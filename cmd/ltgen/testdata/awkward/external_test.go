package awkward_test

import (
	"testing"

	"github.com/layouttensor/layouttensor/explain"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/simt"
	"github.com/layouttensor/layouttensor/tensor"

	awkward "example.com/outside"
)

//layouttensor:kernel
func raise(t *simt.Thread, a simt.Tensor1[float64]) { a.Set(0, 1) }

func TestCodeIsCurrent(t *testing.T) {
	a := tensor.Zeros[float64](explain.GPU(), 1)
	if err := ops.Map(a, awkward.Größe).Err(); err != nil {
		t.Error(err)
	}
	if err := launchRaise(simt.Cover(a), a); err != nil {
		t.Error(err)
	}
}
