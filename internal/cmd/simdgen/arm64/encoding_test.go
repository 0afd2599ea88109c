package arm64

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	encodedLine   = regexp.MustCompile(`WORD \$0x(\w{8}) // (.*)`)
	assembledLine = regexp.MustCompile(`encoding: \[0x(..),0x(..),0x(..),0x(..)\]`)
)

// requireEncodings has LLVM assemble the comment beside each word, for plain ARMv8.0.
func requireEncodings(t *testing.T, assembly string) {
	lines := encodedLine.FindAllStringSubmatch(assembly, -1)
	require.NotEmpty(t, lines)
	require.Len(t, lines, strings.Count(assembly, "WORD"))
	assembler := os.Getenv("LLVM_MC")
	if _, err := exec.LookPath("llvm-mc"); assembler == "" && err != nil {
		t.Skipf("%d encodings are not checked: put llvm-mc on the path, or name it in LLVM_MC", len(lines))
	}
	var source, messages strings.Builder
	for _, line := range lines {
		fmt.Fprintln(&source, line[2])
	}
	command := exec.CommandContext(t.Context(), cmp.Or(assembler, "llvm-mc"), "-triple=aarch64", "-show-encoding")
	command.Stdin, command.Stderr = strings.NewReader(source.String()), &messages
	output, err := command.Output()
	require.NoError(t, err, "%.2000s", &messages)
	assembled := assembledLine.FindAllStringSubmatch(string(output), -1)
	require.Len(t, assembled, len(lines))
	for i, bytes := range assembled {
		require.Equal(t, bytes[4]+bytes[3]+bytes[2]+bytes[1], lines[i][1], lines[i][2])
	}
}

func TestEveryWordOfTheLibraryIsWhatAnAssemblerGives(t *testing.T) {
	names, err := filepath.Glob("../../../cpu/simd/*_arm64.s")
	require.NoError(t, err)
	var all strings.Builder
	for _, name := range names {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		all.Write(text)
	}
	requireEncodings(t, all.String())
}
