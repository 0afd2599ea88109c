package bridge_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyAnExampleImportsGonumPlot(t *testing.T) {
	const importers = `{{range .Deps}}{{if eq . "gonum.org/v1/plot"}}{{$.ImportPath}}{{end}}{{end}}`
	out, err := exec.Command("go", "list", "-f", importers, "../../...").Output()
	require.NoError(t, err)
	assert.Equal(t, []string{"github.com/layouttensor/layouttensor/examples/pca"}, strings.Fields(string(out)))
}
