package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/tools/go/packages"
)

// newOutside returns testdata/outside as a module, and the second module within it.
func newOutside(t *testing.T) (m, helpers userModule) {
	t.Setenv("LAYOUTTENSOR_DEVICE", "cpu")
	m = newModule(t, nil)
	require.NoError(t, os.CopyFS(m.dir, os.DirFS("testdata/outside")))
	helpers = userModule{t, m.path("helpers")}
	helpers.write("go.mod", strings.Replace(m.read("go.mod"), "example.com/outside", "example.com/helpers", 1))
	helpers.write("go.sum", m.read("go.sum"))
	m.mustGo("mod", "edit", "-require", "example.com/helpers@v0.0.0", "-replace", "example.com/helpers=./helpers")
	return m, helpers
}

func TestHelpersFromASecondModule(t *testing.T) {
	skipUnlessLong(t)
	const stats, limits = "package example.com/helpers/stats, ", "package example.com/helpers/internal/limits, "
	m, helpers := newOutside(t)
	stale := func(want string) {
		t.Helper()
		output, err := m.goCommand("run", "./app", "-standin")
		require.Error(t, err)
		require.Regexp(t, want, output)
	}

	// The user's package comes first, and what it gets does not depend on that.
	require.NoError(t, m.generate())
	stale("score: stale: .*run go generate.*\nclamp: stale: .*" + limits + "which has no generated file.*//go:generate go run")
	require.NoError(t, helpers.generate())
	require.NoError(t, m.check())

	helpers.edit("stats/stats.go", "\treturn sum", "\t// A comment is no edit.\n\n\treturn sum")
	require.Equal(t, "score: ok on cpu\nclamp: ok on cpu\n", m.mustGo("run", "./app"))
	m.mustGo("run", "./app", "-standin")

	undo := helpers.edit("internal/limits/limits.go", "5", "6")
	stale("score: ok.*\nclamp: stale: .*clamp uses " + limits + "which has changed.*run go generate")
	undo()

	helpers.edit("stats/stats.go", "sum +=", "sum -=")
	helpers.edit("internal/limits/doc.go", "Least = 2", "Least = 1")
	const both = "score: stale: .*score uses " + stats + "which has changed.*run go generate.*\nclamp: stale: .*clamp uses " + stats + "which has changed"
	stale(both)
	require.NoError(t, helpers.generate())
	stale(both)
	require.Error(t, m.check())
	require.NoError(t, m.generate())

	// The CPU runs the source as it is, but takes the block from the generated file.
	m.edit("app/gpu.go", "threads = 32", "threads = 64")
	stale("score: stale: .*the directives of score, or constants in them, have changed.*\nclamp: ok")
}

func TestHelpersMustBeMarked(t *testing.T) {
	skipUnlessLong(t)
	const user = "package p\nimport \"example.com/outside/lib\"\n" + mapMark + "\nfunc f(x int) int { return lib.Twice(lib.Pair{A: x}) + int(lib.Count(lib.K)) }\n"
	m := newModule(t, map[string]string{"p.go": user, "lib/lib.go": `package lib
type Pair struct{ A, B int }
func Twice(p Pair) int { return add(p.A, p.A) }
func add(a, b int) int { return a + b }
type Count int
`, "lib/other.go": "package lib\nconst K = 1\nfunc Other() string { return launchLater() }\n"})
	const advice = ", and an edit here must be noticed: put //layouttensor:helper directly above it, " +
		"give package example.com/outside/lib the line //go:generate go run " + modulePath + "/cmd/ltgen .*"
	require.Regexp(t, `^lib.lib.go:3:6: GPU code of another package uses Twice`+advice+`\nlib.lib.go:5:6: GPU code of another package uses Count`+advice+`$`, m.generate().Error())

	m.edit("lib/lib.go", "func Twice", helperMark+"\nfunc Twice")
	m.edit("lib/lib.go", "type Count", helperMark+"\ntype Count")
	require.NoError(t, m.generate())
	require.NotContains(t, m.read("lib/"+packageOutput), "other.go")

	for _, c := range []struct{ old, replacement, want string }{
		{"return a + b", "defer add(a, b); return a", `lib.lib.go:5:26: .*defer`},
		{"return a + b", "return len(make([]int, a))", `lib.lib.go:5:\d+: .* \(called from p.go:4\)`},
		{"func add", "func unused() {}\nfunc add", `lib.lib.go:5:6: .*holds more \(unused\)`},
	} {
		undo := m.edit("lib/lib.go", c.old, c.replacement)
		require.Regexp(t, "^"+c.want+".*$", m.generate().Error())
		undo()
	}
}

func TestAMethodThatHidesAPromotedOneInALibraryIsNoticed(t *testing.T) {
	skipUnlessLong(t)
	m := newModule(t, map[string]string{
		"lib/lib.go": "package lib\ntype base struct{}\ntype middle struct{ base }\n" + helperMark + "\ntype Layer struct{ middle }\n" +
			helperMark + "\ntype Sibling int\n" + helperMark + "\nfunc (base) Act(x int) int { return x + 1 }\n",
		"gpu.go":  "package main\nimport \"example.com/outside/lib\"\ntype both struct{ lib.Layer; lib.Sibling }\n" + mapMark + "\nfunc f(x int) int { return both{}.Act(x) }\n",
		"main.go": "package main\n" + mapsOnStandIn + "func main() { print(mapError()) }\n",
	})
	require.NoError(t, m.generate())
	for _, receiver := range []string{"Sibling", "middle"} {
		m.write("lib/more.go", "package lib\nfunc ("+receiver+") Act(x int) int { return 100 * x }\n")
		output, err := m.goCommand("vet", "./...")
		require.Error(t, err, receiver)
		require.Contains(t, output, "ambiguous selector")
	}
	require.NoError(t, run(m.dir, []string{"./lib"}, false))
	require.Contains(t, m.mustGo("run", "."), "example.com/outside/lib, which has changed")
}

// mapsOnStandIn declares mapError, which says whether a GPU would take the map function f.
const mapsOnStandIn = `import ("fmt"; "` + modulePath + `/explain"; "` + modulePath + `/ops"; "` + modulePath + `/tensor")
func mapError() string { return fmt.Sprint(ops.Map(tensor.Zeros[int](explain.GPU(), 1), f).Err()) }
`

// The module is at a fixed version in go.mod, and knows nothing of ltgen.
func TestHelpersFromAModuleAtAFixedVersion(t *testing.T) {
	skipUnlessLong(t)
	const module = "golang.org/x/image"
	const gpuCode = "import \"" + module + "/math/fixed\"\n" + mapMark + "\nfunc f(x int) int { return int(fixed.I(x).Mul(3)) }\n"
	m := newModule(t, map[string]string{
		"gpu.go":        "package main\n" + gpuCode,
		"p/gpu_test.go": "package p\n" + gpuCode,
		"main.go":       "package main\n" + mapsOnStandIn + "func main() { print(mapError()) }\n",
		"p/p_test.go":   "package p\nimport \"testing\"\n" + mapsOnStandIn + "func TestMap(t *testing.T) { t.Chdir(t.TempDir()); t.Log(mapError()) }\n",
	})
	require.NoError(t, m.generate())
	require.Equal(t, "<nil>", m.mustGo("run", "."))
	m.mustGo("test", "-c", "-o", "test.exe", "./p")
	test := func(dir string) string {
		command := exec.Command(m.path("test.exe"), "-test.v")
		command.Dir = dir
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	require.Contains(t, test(m.dir), "<nil>")
	require.Regexp(t, "f was compiled with package "+module+"/math/fixed of "+module+"@v.* h1:.*does not say which version it has", test(t.TempDir()))

	original := strings.TrimSpace(m.mustGo("list", "-f", "{{.Dir}}", module+"/math/fixed"))
	require.NoError(t, os.CopyFS(m.path(filepath.Join("copy", "math", "fixed")), os.DirFS(original)))
	m.write("copy/go.mod", "module "+module+"\ngo 1.24\n")
	m.mustGo("mod", "edit", "-replace", module+"=./copy")
	const replaced = "has a copy of " + module + " that can be edited: run go generate"
	require.Contains(t, m.mustGo("run", "."), replaced)
	require.Contains(t, test(m.dir), replaced)
	require.ErrorContains(t, m.generate(), "uses Int26_6.Mul, and an edit here must be noticed")
}

func TestAVersionDoesNotCoverConstantsThatABuildCanChange(t *testing.T) {
	module := &packages.Module{Path: "example.com/a"}
	importing := func(p *packages.Package) *packages.Package {
		return &packages.Package{Module: module, Imports: map[string]*packages.Package{"p": p}}
	}
	standard := &packages.Package{IgnoredFiles: []string{"sqrt_s390x.go"}}
	plain := &packages.Package{Module: module, IgnoredFiles: []string{"sizes_arm64.s", "slow_test.go"}}
	tagged := &packages.Package{Module: module, IgnoredFiles: []string{"sizes_wide.go"}}
	foreign := &packages.Package{Module: &packages.Module{Path: "example.com/b"}}
	for i, p := range []*packages.Package{plain, importing(plain), importing(standard)} {
		require.True(t, followsFromVersion(p, module), i)
	}
	for i, p := range []*packages.Package{standard, tagged, foreign, importing(tagged), importing(foreign)} {
		require.False(t, followsFromVersion(p, module), i)
	}
}

func TestAnotherTypeOfAConstantIsNoticed(t *testing.T) {
	if testing.Short() {
		t.Skip("builds programs")
	}
	const constants = `import "example.com/outside/units"` + "\n"
	m := newModule(t, map[string]string{
		"units/gpu.go": "package units\n" + helperMark + "\ntype Up int\n" + helperMark + "\nfunc (u Up) Step(x int) int { return x + int(u) }\n",
		"units/doc.go": "package units\ntype Down int\nfunc (d Down) Step(x int) int { return x - int(d) }\nconst Way Up = 1\nconst Loose = 2\nconst Typed int = 2\n",
		"lib/lib.go":   "package lib\n" + constants + helperMark + "\nfunc Half(x int) int { return int(float32(x) * float32(1.0/units.Loose)) }\n",
		"gpu.go": "package main\nimport \"example.com/outside/lib\"\n" + constants +
			mapMark + "\nfunc f(x int) int { return units.Way.Step(x) }\n" +
			mapMark + "\nfunc g(x int) int { return int(float32(x) * float32(1.0/units.Typed)) }\n" +
			mapMark + "\nfunc h(x int) int { return lib.Half(x) }\n",
		"main.go": "package main\n" + strings.Replace(mapsOnStandIn, "mapError()", "mapError(f func(int) int)", 1) +
			"func main() { println(mapError(f)); println(mapError(g)); println(mapError(h)) }\n",
	})
	require.NoError(t, m.generate())
	require.Equal(t, "<nil>\n<nil>\n<nil>\n", m.mustGo("run", "."))
	m.edit("units/doc.go", "Way Up = 1\nconst Loose = 2\nconst Typed int", "Way Down = 1\nconst Loose int = 2\nconst Typed")
	require.NoError(t, run(m.dir, []string{"./lib"}, false))
	require.Regexp(t, "units.Way, which has changed.*\n.*units.Typed, which has changed.*\n.*outside/lib, which has changed", m.mustGo("run", "."))
}
