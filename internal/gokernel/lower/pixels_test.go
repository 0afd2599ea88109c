package lower

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/gokernel/gocode"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// windowsOf returns a launch that copies windows of 3×2 in a loop. Their stride along the width is a register, and %x1 has the launch's value.
func windowsOf(register string) *Launch {
	at := gocode.HeaderBytes + 2*gocode.TensorBytes(4)
	module := gocode.Module{ParameterBytes: at + 8}
	text := module.Text(fmt.Sprintf(`	ld.param.s64 %%x1, [descriptor+%d];
	add.s64 %%x2, %%x1, 0;
$L1:
	tile.loadwindows.float16.64x64 %%w0, 1, %%x0, %%x0, 0, 0, 3, 2, 0, %s, 1, 0, 2, 0;
	tile.storepixels.float16.64x64 %%w0, 0, %%x0, %%x0;
	@%%q0 bra $L1;
	ret;
`, at, register), "")
	first := Tensor{Kind: dtype.Float16, Address: 1 << 20, Rank: 4, Sizes: [4]int{2, 64, 6, 6}, Strides: [4]int{2304, 36, 6, 1}}
	last := first
	last.Strides = [4]int{2304, 1, 384, 64}
	return &Launch{
		Code: &gocode.Function{Name: "windows", PTX: text}, Grid: [3]int{1, 1, 1}, Tensors: []Tensor{first, last},
		Values: [][]byte{{8, 7: 0}}, Tuning: Tuning{Once: true},
	}
}

func TestTheEngineTakesAWindowThatTheLaunchKnows(t *testing.T) {
	l := windowsOf("%x1")
	call := fit(t, l, 90)
	assert.Equal(t, []route{byEngine, byVectors}, call.routes())
	assert.Equal(t, [2]launch.Slide{{Lower: 0, Upper: -1, Step: 8}, {Lower: -1, Upper: -3, Step: 1}}, call.Maps[0].Slides)
	assert.EqualValues(t, 4, call.plan.accesses()[1].pixelRun, "36 pixels are no multiple of 8")

	l.Values[0][0] = 2
	assert.Equal(t, call.Key, fit(t, l, 90).Key)
	l.Values[0][0] = 9
	assert.Equal(t, []route{byVectors, byVectors}, fit(t, l, 90).routes())
	assert.Equal(t, []route{byVectors, byVectors}, fit(t, windowsOf("%x2"), 90).routes())
	assert.Equal(t, []route{byAsyncCopy, byVectors}, fit(t, windowsOf("%x1"), 86).routes())
}
