package inner

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/fault"
)

// eachTable runs a test with the loops of each instruction set that the processor has.
func eachTable(t *testing.T, test func(t *testing.T, table *Table)) {
	for _, table := range Tables() {
		t.Run(table.Name, func(t *testing.T) { test(t, table) })
	}
}

// eachWayToMove is eachTable without those that have the moves of the next.
func eachWayToMove(t *testing.T, test func(t *testing.T, table *Table)) {
	tables := Tables()
	for i, table := range tables {
		if i == len(tables)-1 || table.moves != tables[i+1].moves {
			t.Run(table.Name, func(t *testing.T) { test(t, table) })
		}
	}
}

func TestTheEnvironmentChoosesATable(t *testing.T) {
	all, err := tablesFrom("")
	require.NoError(t, err)
	for i, table := range all {
		tables, err := tablesFrom(table.Name)
		require.NoError(t, err)
		require.Len(t, tables, len(all)-i)
		require.Equal(t, table.Name, tables[0].Name)
	}
	_, err = tablesFrom("sse2")
	require.ErrorIs(t, err, fault.ErrUnavailable)
	require.ErrorContains(t, err, `LAYOUTTENSOR_INSTRUCTIONS is "sse2"`)
}

func TestEveryTableDrawsTheSameNumbers(t *testing.T) {
	const n = 3 * UniformStep
	eachTable(t, func(t *testing.T, table *Table) {
		for _, counter := range []uint64{0, 1<<32 - 5, 1<<50 + 3, 1<<64 - 5} {
			gotWords, wantWords := make([]uint64, n+1), make([]uint64, n+1)
			table.Words(gotWords[:n], counter, 0xfedcba9876543210)
			drawWords(wantWords[:n], counter, 0xfedcba9876543210)
			require.Equal(t, wantWords, gotWords, "from counter %d", counter)
			for _, precision := range []int{8, 11, 24, 53} {
				got, want := make([]float64, n+1), make([]float64, n+1)
				table.Uniform(got[:n], counter, 0xfedcba9876543210, precision)
				drawUniform(want[:n], counter, 0xfedcba9876543210, precision)
				require.Equal(t, want, got, "%d bits from counter %d", precision, counter)
			}
		}
	})
}
