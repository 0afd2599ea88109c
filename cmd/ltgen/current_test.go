package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// generatedCode matches a function's name and PTX in a generated file.
var generatedCode = regexp.MustCompile("compiled\\.New\\(\\d+, \"(.*?)\"[^`]*`([^`]*)`")

// The variable PTXAS names NVIDIA's assembler, which needs no GPU.
func TestGeneratedFilesOfThisModule(t *testing.T) {
	outputs, err := generate(checkout, []string{"./..."})
	require.NoError(t, err)
	for _, o := range outputs {
		require.NoError(t, o.check())
	}
	t.Run("ptxas", func(t *testing.T) {
		ptxas := os.Getenv("PTXAS")
		if ptxas == "" {
			t.Skip("PTXAS is not set")
		}
		for _, o := range outputs {
			functions := generatedCode.FindAllSubmatch(o.content, -1)
			require.Equal(t, o.content == nil, functions == nil, o.path)
			for _, f := range functions {
				t.Run(filepath.Base(filepath.Dir(o.path))+"."+string(f[1]), func(t *testing.T) {
					t.Parallel()
					file := filepath.Join(t.TempDir(), "function.ptx")
					require.NoError(t, os.WriteFile(file, f[2], 0o666))
					output, err := exec.Command(ptxas, "-arch=sm_75", "-c", file, "-o", file+".o").CombinedOutput()
					require.NoError(t, err, "%s", output)
				})
			}
		}
	})
}
