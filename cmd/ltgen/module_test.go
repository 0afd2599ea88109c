package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const checkout = "../.."

// userModule is a module outside the checkout that uses the library in it.
type userModule struct {
	*testing.T
	dir string
}

// newModule starts with the library's own requirements, so that nothing is downloaded.
func newModule(t *testing.T, files map[string]string) userModule {
	t.Helper()
	t.Setenv("GOWORK", "off")
	root, err := filepath.Abs(checkout)
	require.NoError(t, err)
	library, m := userModule{t, root}, userModule{t, t.TempDir()}
	m.write("go.mod", strings.Replace(library.read("go.mod"), modulePath, "example.com/outside", 1))
	m.write("go.sum", library.read("go.sum"))
	m.mustGo("mod", "edit", "-require", modulePath+"@v0.0.0", "-replace", modulePath+"="+root)
	for name, content := range files {
		m.write(name, content)
	}
	return m
}

func (m userModule) path(name string) string { return filepath.Join(m.dir, name) }

func (m userModule) read(name string) string {
	m.Helper()
	content, err := os.ReadFile(m.path(name))
	require.NoError(m, err)
	return string(content)
}

func (m userModule) write(name, content string) {
	m.Helper()
	require.NoError(m, os.MkdirAll(filepath.Dir(m.path(name)), 0o777))
	require.NoError(m, os.WriteFile(m.path(name), []byte(content), 0o666))
}

// edit replaces text in a file, and returns what puts it back.
func (m userModule) edit(name, old, replacement string) (undo func()) {
	m.Helper()
	before := m.read(name)
	require.Contains(m, before, old)
	m.write(name, strings.ReplaceAll(before, old, replacement))
	return func() { m.write(name, before) }
}

func (m userModule) goCommand(args ...string) (string, error) {
	command := exec.Command("go", args...)
	command.Dir = m.dir
	output, err := command.CombinedOutput()
	return string(output), err
}

func (m userModule) mustGo(args ...string) string {
	m.Helper()
	output, err := m.goCommand(args...)
	require.NoError(m, err, "go %s:\n%s", args, output)
	return output
}

func (m userModule) generate() error { return run(m.dir, []string{"./..."}, false) }

func (m userModule) check() error { return run(m.dir, []string{"./..."}, true) }
