package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/internal/op"
	"github.com/layouttensor/layouttensor/internal/plan"
	"github.com/layouttensor/layouttensor/kernels"
)

var kindOfEachSize = []dtype.Kind{dtype.Uint8, dtype.Float16, dtype.Float32, dtype.Float64}

// arraysOf puts every allocation at address 0, so that an address gives an offset.
func arraysOf(in, out dtype.Kind) *[plan.MaxOperands]plan.Array {
	return &[plan.MaxOperands]plan.Array{plan.Out: {Kind: out}, plan.In: {Kind: in}, plan.In + 1: {Kind: in}}
}

func requireLaunchable(t require.TestingT, l plan.Launch) {
	require.Positive(t, l.Grid)
	require.Less(t, l.Grid, 1<<31)
	require.Positive(t, l.Block[0]*l.Block[1])
	require.LessOrEqual(t, l.Block[0]*l.Block[1], kernels.Threads)
	require.LessOrEqual(t, l.Shared, 48<<10)
}

func TestTraversalFollowsTheLayouts(t *testing.T) {
	for _, c := range []struct {
		out, in, kernel string
		access          kernels.Access
	}{
		{"(512,512):(512,1)", "(512,512):(512,1)", "copy_rows_4", kernels.Direct},
		{"(512,510):(510,1)", "(512,510):(512,1)", "copy_rows_4", kernels.Direct},
		{"(512,512):(512,1)", "(512,1):(1,1)", "copy_rows_4", kernels.Direct},
		{"(512,4):(4,1)", "4:1", "copy_rows_4", kernels.Direct},
		{"(512,3):(3,1)", "3:1", "copy_short_4", kernels.Indexed},
		{"(512,3):(3,1)", "(512,3):(1,512)", "copy_short_4", kernels.Indexed},
		{"(512,512):(512,1)", "(512,512):(1,512)", "copy_tiles_4", kernels.Staged},
		{"(512,512):(1,512)", "(512,512):(1,512)", "copy_rows_4", kernels.Direct},
		{"(3,512):(512,1)", "(3,512):(1,3)", "copy_tiles_4", kernels.Interleaved},
		{"(2,512):(512,1)", "(2,512):(1,3)", "copy_tiles_4", kernels.Interleaved},
		{"(512,8,8):(64,8,1)", "(512,8,8):(64,1,8)", "copy_short_4", kernels.Indexed},
	} {
		var d kernels.Elementwise
		nest := loops(t, views{plan.Out: parse(t, c.out), plan.In: parse(t, c.in)}, plan.Out)
		launch := plan.Elementwise(op.Copy, nest, arraysOf(dtype.Float32, dtype.Float32), &d)
		assert.Equal(t, c.kernel, launch.Kernel.String(), "%s from %s", c.out, c.in)
		assert.Equal(t, c.access, d.In[0].Access, "%s from %s", c.out, c.in)
	}
}

func TestElementwiseLaunchesVisitEveryElementOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v, code := drawViews(t), op.Add
		in := rapid.SampledFrom(kindOfEachSize).Draw(t, "in")
		out := in
		if rapid.Bool().Draw(t, "cast") {
			code, out, v[plan.In+1] = op.Cast, rapid.SampledFrom(kindOfEachSize).Draw(t, "out"), plan.View{}
		}
		m := model{t: t, inSize: in.Size(), outSize: out.Size(), lanes: kernels.VectorBytes / max(in.Size(), out.Size())}
		launch := plan.Elementwise(code, loops(t, v, plan.Out), arraysOf(in, out), &m.d)
		requireLaunchable(t, launch)
		m.run(launch, kernels.Batch/op.Table[code].Inputs)
		requireSameSteps(t, everyCoordinate(v), m.visited)
	})
}

// A model follows a descriptor as the kernels in kernels/elementwise.cuh do.
type model struct {
	t                      *rapid.T
	d                      kernels.Elementwise
	inSize, outSize, lanes int
	visited                []offsets
}

func (m *model) run(l plan.Launch, slotsEach int) {
	d := &m.d
	switch l.Kernel.Traversal {
	case kernels.Rows:
		for index := range min(l.Grid*kernels.Threads*slotsEach, int(d.Slots)) {
			at := m.coordinate(index)
			m.slot(at, at[0], func(int) {})
		}
	case kernels.Short:
		back := int(d.Out.Address&uint64(d.Align)) / m.outSize
		for index := range min(l.Grid*kernels.Threads*kernels.ShortSlots*m.lanes-back, int(d.Length)) {
			m.visited = append(m.visited, m.offsets(m.coordinate(index)))
		}
	default:
		for block := range l.Grid {
			m.tile(m.coordinate(block))
		}
	}
}

func (m *model) tile(at []int) {
	tile := m.d.Tile
	width, height := int(tile.Width.Value), int(tile.Height.Value)
	firstSlot, top := at[0]*width, at[1]*height
	left := firstSlot*m.lanes - int(tile.Halo)
	depth := kernels.VectorBytes / m.inSize
	for y := range min(height, int(tile.Rows)-top) {
		at[1] = top + y
		line := y/depth*int(tile.GroupPitch) + y%depth*int(tile.Pitch)
		for slot := range width {
			m.slot(at, firstSlot+slot, func(x int) {
				if x < left || x >= left+int(tile.Columns) || line+(x-left)*m.inSize >= int(tile.Bytes) {
					m.t.Fatalf("column %d of row %d is not in the staged tile %+v", x, y, tile)
				}
			})
		}
	}
}

func (m *model) slot(at []int, slot int, check func(x int)) {
	at[0] = 0
	first := slot*m.lanes - m.offsets(at)[plan.Out]*m.outSize&int(m.d.Align)/m.outSize
	for x := max(first, 0); x < min(first+m.lanes, int(m.d.Length)); x++ {
		check(x)
		at[0] = x
		m.visited = append(m.visited, m.offsets(at))
	}
}

func (m *model) coordinate(index int) []int { return split(index, m.d.Axes[:m.d.Rank]) }

func split(index int, axes []kernels.Divisor) []int {
	at := make([]int, len(axes))
	for i, axis := range axes {
		at[i], index = index%int(axis.Value), index/int(axis.Value)
	}
	return at
}

func dot(at []int, strides *[kernels.MaxAxes]int32) (offset int) {
	for i, c := range at {
		offset += c * int(strides[i])
	}
	return offset
}

func (m *model) offsets(at []int) offsets {
	of := func(o *kernels.Operand, size int) int { return int(o.Address)/size + dot(at, &o.Strides) }
	return offsets{plan.Out: of(&m.d.Out, m.outSize), plan.In: of(&m.d.In[0], m.inSize), plan.In + 1: of(&m.d.In[1], m.inSize)}
}
