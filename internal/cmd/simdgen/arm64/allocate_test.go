package arm64

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// assemble returns the text of a function, whose body gets a pointer.
func assemble(body func(f *Function, at Address)) (string, error) {
	var file File
	f := file.Function("f", 8)
	pointer := f.Word()
	f.Go("MOVD p+0(FP), R%d", pointer)
	body(f, Address{Base: pointer})
	f.Return()
	text, err := file.Assembly()
	return string(text), err
}

func TestWordsLeaveGosRegistersAlone(t *testing.T) {
	holding := func(count int) (string, error) {
		return assemble(func(f *Function, at Address) {
			held := []Register{at.Base}
			for range count - 1 {
				held = append(held, f.Word())
				f.Go("MOVD $1, R%d", held[len(held)-1])
			}
			for _, r := range held {
				f.Go("CMP $0, R%d", 0, r)
			}
		})
	}
	text, err := holding(26)
	require.NoError(t, err)
	require.NotRegexp(t, `R(18|2[789]|3\d)\b`, text)
	_, err = holding(27)
	require.ErrorIs(t, err, ErrRegisters)
}

func TestAValueLastsThroughALoop(t *testing.T) {
	text, err := assemble(func(f *Function, at Address) {
		kept := f.Load(16, at)
		f.Label("again")
		f.Store(16, f.Do("fabs", 4, f.Do("fneg", 4, kept)), at)
		f.Branch("CBNZ R%d,", "again", at.Base)
	})
	require.NoError(t, err)
	require.Contains(t, text, "fneg v1.4s, v0.4s")
	require.Contains(t, text, "fabs v1.4s, v1.4s")
}

func TestASumIsCopiedOnlyIfItIsNeededAgain(t *testing.T) {
	for copies := range 2 {
		text, err := assemble(func(f *Function, at Address) {
			sum := f.Load(16, at)
			f.Label("again")
			next := f.Do("fmla", 4, sum, f.Load(16, at), f.Spread(4, at))
			if copies == 0 {
				f.Copy(sum, next)
			}
			f.Store(16, next, at)
			f.Branch("CBNZ R%d,", "again", at.Base)
		})
		require.NoError(t, err)
		require.Equal(t, copies, strings.Count(text, "mov "), text)
		require.Regexp(t, `fmla .*\.s\[0\]`, text)
	}
}

func TestConstantsThatDoNotFitAreLoadedInTheLoop(t *testing.T) {
	const constants = 40
	text, err := assemble(func(f *Function, at Address) {
		f.Label("again")
		x := f.Load(16, at)
		for i := range uint64(constants) {
			x = f.Do("add", 8, x, f.Constant(i+1, 0))
		}
		f.Store(16, x, at)
		f.Branch("CBNZ R%d,", "again", at.Base)
	})
	require.NoError(t, err)
	_, loop, _ := strings.Cut(text, "again:")
	// One register has x, and one takes the loads.
	require.Len(t, regexp.MustCompile(`ldr q`).FindAllString(loop, -1), 1+constants-30, loop)
}
