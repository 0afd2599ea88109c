package tilecode

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/cuda/ptx"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

func moduleOf(body string) string {
	return ptx.Header + ".visible .entry run(.param .align 8 .b8 descriptor[160])\n{\n" + body + "}\n"
}

const product = `	mov.u32 %w0, %ctaid.x;
	cvt.u64.u32 %x0, %w0;
	mov.u32 %w1, %ctaid.y;
	cvt.u64.u32 %x1, %w1;
	tile.map.float32.64x32 %w2;
	mov.u32 %w3, 0;
	tile.yield %w3;
	mov.u32 %w4, %w2;
	mov.s64 %x2, 0;
$L1:
	setp.lt.s64 %q0, %x2, 9;
	@!%q0 bra $L2;
	tile.load.float16.64x16 %w5, 1, 0, 1, %x1, %x2;
	tile.load.float16.16x32 %w6, 2, 0, 1, %x2, %x0;
	tile.dot.float32.64x32 %w7, %w5, %w6, %w4;
	mov.u32 %w4, %w7;
	add.s64 %x2, %x2, 1;
	bra $L1;
$L2:
	tile.store.float32.64x32 %w4, 0, 0, 1, %x1, %x0;
	ret;
`

func find(p *Program, op Op) int {
	return slices.IndexFunc(p.Code, func(i Instruction) bool { return i.Op == op })
}

func TestAProductIsRead(t *testing.T) {
	p, err := Parse(moduleOf(product))
	require.NoError(t, err)
	assert.Equal(t, Type{dtype.Float32, 64, 32}, p.Types["%w4"])
	left, dot, store := p.Code[find(p, Load)], p.Code[find(p, Dot)], p.Code[find(p, Store)]
	assert.Equal(t, Place{Tensor: 1, Axes: [2]int{0, 1}, At: []string{"%x1", "%x2"}}, left.Place)
	assert.True(t, left.InLoop && dot.InLoop && left.Run == dot.Run)
	assert.False(t, store.InLoop || store.Run == dot.Run)
	assert.False(t, left.ReadsAny(p.Varying(0)))
	assert.True(t, left.ReadsAny(p.Varying(1)))
}

func TestASumHasOneSetOfRegistersUnlessAnOlderValueIsNeeded(t *testing.T) {
	p, err := Parse(moduleOf(product))
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"%w4", "%w7"}, slices.Collect(maps.Keys(p.Accumulator(find(p, Dot)))))

	older := strings.NewReplacer("\tmov.u32 %w4, %w7;", "\tmov.u32 %w8, %w4;\n\tmov.u32 %w4, %w7;", "64x32 %w4, 0", "64x32 %w8, 0")
	p, err = Parse(moduleOf(older.Replace(product)))
	require.NoError(t, err)
	assert.Nil(t, p.Accumulator(find(p, Dot)))
}

func TestDamagedCodeIsAnError(t *testing.T) {
	for _, c := range []struct{ old, damaged, want string }{
		{"tile.dot", "tile.cross", "no such instruction"},
		{"load.float16.64x16", "load.float8.64x16", "no such type"},
		{"load.float16.64x16", "load.float16.48x16", "a tile cannot be 48×16"},
		{"load.float16.64x16", "load.bfloat16.64x16", "have no product"},
		{"%w5, 1, 0, 1,", "%w5, 1, 0, 2,", "no such axes"},
		{"%w5, 1, 0, 1,", "%w5, 1, -1, 1,", "no such axes"},
		{"tile.load.", "tile.loadwindows.", "too few operands"},
		{"tile.store.", "tile.storepixels.", "too many"},
		{"%w7, %w5, %w6", "%w7, %w5, %w9", "%w9 is no tile"},
		{"64x32 %w7,", "64x32 %w5,", "made twice"},
		{"mov.u32 %w4, %w7", "add.u32 %w4, %w7, 1", "uses a tile as a number"},
		{"mov.u32 %w4, %w7", "mov.u32 %w4, %w6", "do not fit"},
		{"\ttile.yield %w3;\n", "", "cannot hold"},
		{"tile.yield %w3", "tile.yield %w3, %w3", "do not fit"},
		{"mov.u32 %w3, 0", "tile.element %w3, 0, 0", "do not fit"},
		{"\ttile.store", "\t@%q0 tile.store", "has no guard"},
	} {
		require.Contains(t, product, c.old)
		_, err := Parse(moduleOf(strings.Replace(product, c.old, c.damaged, 1)))
		assert.ErrorContains(t, err, c.want, c.damaged)
	}
}
