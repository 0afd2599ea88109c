package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/gokernel/fingerprint"
)

func TestAFileWithMoreThanGPUCodeIsRefused(t *testing.T) {
	const head, usesK = "package p\n", mapMark + "\nfunc f(x int) int { return x * k }\n"
	cases := []struct{ source, other, want string }{
		{source: negation + "func main() {}\nvar key = 1\n", want: `p.go:5:6: .* holds more \(main, key\): .* the GPU code \(negate\) .*//layouttensor:embed`},
		{source: head + usesK + "const k, secret = 2, `x`", want: `\(secret\): .*\(f, k\)`},
		{source: head + usesK + "const (\nk = iota\nother\nsecret = `x`\n)", want: `\(secret\)`},
		{source: head + usesK + "const k = iota\nconst other = iota", want: `\(other\)`},
		{source: head + usesK, other: head + "const k = 2\nconst secret = `x`", want: `other.go:3:7: .*\(secret\): .*\(k\)`},
		{source: head + inMap("x = int(v(x))") + "type v int\nfunc (v) String() string { return `` }", want: `\(v.String\)`},
		{source: negation + "func init() {}\nvar _ = 1", want: `\(init, _\)`},
		{source: negation + "var a, b, c, d, e, f, g, h, i int", want: `\(a, b, c, d, e, f, and 3 more\)`},
		{source: negation + "\n// func old() {}\n", want: `p.go:6:1: .*\(the comment on line 6\)`},
		{source: "// Package p is under licence from a customer.\n" + negation, want: `the comment on line 1`},
		{source: negation + "\n//go:generate upload -key 1234\n", want: `the comment on line 6`},
		{source: negation + "\n//line /home/me/p.y:1\n", want: `the comment on line 6`},

		{source: negation + "func main() {}\n\n// A note.\n//\n" + fingerprint.EmbedDirective},
		{source: head + usesK + "const (\n_ = iota\nk // used\nother\n)"},
		{source: "// Copyright 2026\n\n//go:build !other\n\n" + head + "//go:generate go run " + modulePath + "/cmd/ltgen\n\n// f doubles.\n//\n" +
			usesK + "// k is a factor.\nconst k = 2 // or so\n", other: head + "func main() {}"},
	}
	files := map[string]string{"tests/p_test.go": negation + "func helper() {}"}
	for i, c := range cases {
		files[fmt.Sprintf("case%d/p.go", i)] = c.source
		files[fmt.Sprintf("case%d/other.go", i)] = head + strings.TrimPrefix(c.other, head)
	}
	err := newModule(t, files).generate()
	require.Error(t, err)
	found := map[string]string{}
	for line := range strings.Lines(err.Error()) {
		folder, _, _ := strings.Cut(line, string(filepath.Separator))
		found[folder] += line
	}
	assert.Empty(t, found["tests"])
	for i, c := range cases {
		if refusal := found[fmt.Sprint("case", i)]; c.want == "" {
			assert.Empty(t, refusal, c.source)
		} else {
			assert.Regexp(t, `^[^\n]*`+c.want+`[^\n]*\n?$`, refusal, c.source)
		}
	}
}

func TestOnlyGPUCodeGetsIntoABinary(t *testing.T) {
	skipUnlessLong(t)
	const (
		marker  = "the marker 7f3a9c"
		program = "\n// A comment with " + marker + ".\nconst unused = `" + marker + "`\n\nfunc main() { println(negate(-5)) }\n"
	)
	kernel := strings.Replace(negation, "package p", "package main", 1)
	m := newModule(t, map[string]string{"gpu.go": kernel + program})
	build := func() (binary, output string, err error) {
		m.mustGo("build", "-o", "program.exe")
		printed, err := exec.Command(m.path("program.exe")).CombinedOutput()
		return m.read("program.exe"), string(printed), err
	}
	// The binary is too large for the message of a failed Contains.
	holds := func(text string) bool {
		binary, output, err := build()
		require.NoError(t, err, output)
		require.Equal(t, "5\n", output)
		return strings.Contains(binary, text)
	}
	require.ErrorContains(t, m.generate(), "(unused, main)")
	require.NoFileExists(t, m.path(packageOutput))

	m.write("gpu.go", kernel)
	m.write("main.go", "package main\n"+program)
	require.NoError(t, m.generate())
	require.False(t, holds(marker))
	require.NotContains(t, m.read(packageOutput), filepath.Base(filepath.Dir(m.dir)), "a path of the author's machine")

	// Work on the GPU code goes on without ltgen.
	m.write("gpu.go", strings.Replace(kernel, "-x", "factor(x).times(x)", 1)+
		"\ntype factor int\nfunc (factor) times(x int) int { return x * minusOne }\nconst minusOne = -1\n"+mapMark+"\nfunc later(x int) int { return x }\n")
	require.True(t, holds("func later"))

	m.write("gpu.go", kernel+"\nconst added = `"+marker+"`\n")
	_, output, err := build()
	require.Error(t, err)
	require.Regexp(t, `gpu.go:6:7: added is not GPU code.*move it.*//layouttensor:embed`, output)
	require.ErrorContains(t, m.check(), "(added)")

	m.edit("gpu.go", "const added", fingerprint.EmbedDirective+"\nconst added")
	require.True(t, holds(marker))
	require.NoError(t, m.check())
}
