//go:build !cu

package tensorcu_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheTagImportsCu(t *testing.T) {
	dependencies := func(args ...string) string {
		list := exec.Command("go", append([]string{"list", "-deps"}, args...)...)
		list.Env = append(os.Environ(), "CGO_ENABLED=1")
		out, err := list.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return string(out)
	}
	assert.NotContains(t, dependencies("../../..."), "gorgonia.org")
	assert.Contains(t, dependencies("-tags=cu", "../../device"), "gorgonia.org/cu\n")
}
