package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASweepTilesWhereInputsDisagree(t *testing.T) {
	const side = 1000
	for _, c := range []struct {
		out            [2]int
		transposed     bool
		results, steps int
	}{
		{[2]int{0, 1}, false, 4, side},
		{[2]int{1, 0}, false, side, 4},
		{[2]int{0, 1}, true, tileSide, tileSide},
		{[2]int{1, 0}, true, tileSide, tileSide},
		{[2]int{0, 0}, true, 1, tileSide * tileSide},
	} {
		axes := []Axis{
			{side, [MaxOperands]int{Out: c.out[0], In: 1}},
			{side, [MaxOperands]int{Out: c.out[1], In: side}},
		}
		if c.transposed {
			axes[0].Strides[In+1], axes[1].Strides[In+1] = side, 1
		}
		s := Nest{Axes: axes}.Fold(nil).Sweep(Values{Size: 4, Vector: 4})
		assert.Equal(t, [2]int{c.results, c.steps}, [2]int{s.Kept.Elements, s.Reduced.Elements}, c)
		assert.Equal(t, c.out == [2]int{}, s.Reduced.Tiled, c)
	}
}
