package device_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

func TestTheEnvironmentTurnsOnATrace(t *testing.T) {
	if os.Getenv("RUN_TRACED_OPS") != "" {
		require.NoError(t, ops.Sum(ops.Neg(tensor.Ones[float32](device.Default(), 4))).Err())
		return
	}
	for setting, want := range map[string][]string{"1": {"Ones", "Neg", "Sum"}, "0": nil} {
		child, trace := exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$"), new(strings.Builder)
		child.Env, child.Stderr = append(os.Environ(), "RUN_TRACED_OPS=1", "LAYOUTTENSOR_TRACE="+setting), trace
		require.NoError(t, child.Run())
		pattern := "^"
		for _, op := range want {
			pattern += device.Default().String() + " " + op + `: kernel \w+, grid \(1,1,1\), block \(\d+,\d+,1\)\n`
		}
		assert.Regexp(t, pattern+"$", trace.String())
	}
}
