package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	for _, set := range sets {
		for family := range families {
			t.Run(set.name+"/"+family, func(t *testing.T) {
				t.Parallel()
				files, err := generate(set, family)
				require.NoError(t, err)
				for file, want := range files {
					got, err := os.ReadFile(filepath.Join("../../cpu/simd", file))
					require.NoError(t, err)
					require.True(t, bytes.Equal(want, got), "%s is out of date: run go generate ./internal/cpu/simd", file)
				}
			})
		}
	}
}
