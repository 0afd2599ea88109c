package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

const manual = "../../docs/kernels.md"

func TestTheManualQuotesTheseFiles(t *testing.T) {
	paths, err := filepath.Glob("*.go")
	require.NoError(t, err)
	var source string
	for _, path := range paths {
		source += read(t, path)
	}
	unindented := func(code string) string { return strings.ReplaceAll(code, "\t", "") }
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read(t, manual), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		for excerpt := range strings.SplitSeq(block[1], "\n\n") {
			if !strings.Contains(unindented(source), unindented(excerpt)) {
				t.Errorf("no file has:\n%s", excerpt)
			}
		}
	}
}
