package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/gokernel/fingerprint"
)

func TestFromAnotherModule(t *testing.T) {
	skipUnlessLong(t)
	m, _ := newOutside(t)
	m.mustGo("mod", "tidy")
	m.mustGo("generate")
	m.mustGo("mod", "tidy", "-diff")
	require.Equal(t, "softplus: ok on cpu\namplify: ok on cpu\n", m.mustGo("run", "."))
	require.NotContains(t, m.mustGo("list", "-deps"), "golang.org/x/tools")

	generated := m.read(packageOutput)
	m.edit("main.go", "func main() {", "// This is new.\nfunc main() {\n\tfmt.Print()")
	m.edit("main.go", "37, 53", "53, 37")
	m.edit("line.go", "{ return l.slope*x + l.intercept }", "{\r\n\treturn l.slope*x + // A comment.\r\n\t\tl.intercept\r\n}")
	m.mustGo("run", ".", "-standin")
	require.NoError(t, m.generate())
	require.Equal(t, generated, m.read(packageOutput))

	const (
		staleMap    = "softplus: stale: .*softplus.*run go generate.*\namplify: ok"
		staleKernel = "softplus: ok.*\namplify: stale: .*amplify.*run go generate"
	)
	for _, edit := range []struct{ file, old, replacement, want string }{
		{"main.go", "math.Log1p", "math.Log", staleMap},
		{"main.go", "= 10", "= 11", staleKernel},
		{"line.go", "slope, intercept", "intercept, slope", staleKernel},
		{"units/units.go", "= 3", "= 4", staleKernel},
		{"units/units.go", "= 3", "= 3.0", staleKernel},
	} {
		undo := m.edit(edit.file, edit.old, edit.replacement)
		output, err := m.goCommand("run", ".", "-standin")
		require.Error(t, err, edit)
		require.Regexp(t, edit.want, output)
		undo()
	}

	m.write("min.go", "package main\n\nfunc min(a, b float32) float32 { return a }\n")
	_, err := m.goCommand("build")
	require.Error(t, err, "a min in a file that is not embedded")
	m.mustGo("generate")
	m.mustGo("run", ".", "-standin")
}

func TestAMethodThatHidesAPromotedOneStopsTheBuild(t *testing.T) {
	skipUnlessLong(t)
	m := newModule(t, map[string]string{"p.go": `package p
type base struct{}
func (base) act(x int) int { return x + 1 }
type middle[T any] struct{ base }
type sibling int
type layer struct{ middle[int]; sibling }
func through[A interface{ act(int) int }](a A, x int) int { return a.act(x) }
` + mapMark + "\nfunc f(x int) int { return through(layer{}, x) }\n"})
	for _, receiver := range []string{"layer", "middle[T]", "sibling"} {
		m.write("more.go", "package p\n")
		require.NoError(t, m.generate())
		m.mustGo("vet")
		m.write("more.go", "package p\nfunc ("+receiver+") act(x int) int { return 100 * x }\n")
		output, err := m.goCommand("build")
		require.Error(t, err, receiver)
		require.Contains(t, output, "ambiguous selector")
		require.NoError(t, m.generate())
		m.mustGo("build")
	}
}

var freeze = flag.Bool("freeze", false, "write the folder in testdata for the current format, which must not exist")

// testdata/format1 and so on are what users of those formats have committed. They must never be generated
// again, so the marked functions in testdata/outside must stay as they are. scripts/gpu.sh runs them on a GPU.
func TestAFileOfEachFormatStillWorks(t *testing.T) {
	if testing.Short() {
		t.Skip("builds programs")
	}
	if *freeze {
		freezeFormat(t)
	}
	for format := 1; format <= fingerprint.FormatWithoutTiles; format++ {
		m, _ := newOutside(t)
		require.NoError(t, os.CopyFS(m.dir, os.DirFS(fmt.Sprint("testdata/format", format))))
		if format == 1 { // which had no such directive
			m.edit("main.go", fingerprint.EmbedDirective, "")
		}
		require.Equal(t, "softplus: ok on cpu\namplify: ok on cpu\n", m.mustGo("run", "."))
		m.mustGo("run", ".", "-standin")
		if format >= 3 {
			require.Equal(t, "score: ok on cpu\nclamp: ok on cpu\n", m.mustGo("run", "./app"))
			m.mustGo("run", "./app", "-standin")
		}
	}
}

func TestEachMarkOfFormat3StillWorks(t *testing.T) {
	if testing.Short() {
		t.Skip("builds and runs tests")
	}
	userModule{t, "."}.mustGo("test", "./testdata/marks3")
}

func TestEachTileInstructionStillWorks(t *testing.T) {
	if testing.Short() {
		t.Skip("builds and runs tests")
	}
	userModule{t, "."}.mustGo("test", "./testdata/format4", "./testdata/format5")
}

func freezeFormat(t *testing.T) {
	m, helpers := newOutside(t)
	require.NoError(t, errors.Join(m.generate(), helpers.generate()))
	frozen := userModule{t, fmt.Sprint("testdata/format", fingerprint.FormatWithoutTiles)}
	require.NoDirExists(t, frozen.dir)
	for _, folder := range []string{".", "app", "helpers/stats", "helpers/internal/limits"} {
		name := filepath.Join(folder, packageOutput)
		frozen.write(name, m.read(name))
	}
}

func TestOpsOrSimtAloneKeepsTheGeneratorRunnable(t *testing.T) {
	if testing.Short() {
		t.Skip("builds programs")
	}
	for _, library := range []string{"ops", "simt"} {
		m := newModule(t, map[string]string{
			"p.go":   negation,
			"use.go": "package p\n\n//go:generate go run " + modulePath + "/cmd/ltgen\n\nimport _ \"" + modulePath + "/" + library + "\"\n",
		})
		m.mustGo("mod", "tidy")
		require.NotContains(t, m.mustGo("list", "-deps"), "go/parser")
		m.mustGo("generate")
		m.mustGo("build")
	}
}

func TestKernelsMayHaveTheNamesOfALaunchersParameters(t *testing.T) {
	if testing.Short() {
		t.Skip("builds programs")
	}
	const rest = "(_ *simt.Thread, a simt.Tensor1[int]) { a.Set(0, 1) }"
	m := newModule(t, map[string]string{"p.go": "package p\nimport \"" + modulePath + "/simt\"\n" + asKernel("launch"+rest) + asKernel("t"+rest)})
	require.NoError(t, m.generate())
	m.mustGo("build")
}
