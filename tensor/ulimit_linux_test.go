// The race detector maps memory of its own for each allocation.
//go:build !race

package tensor_test

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/tensor"
)

const (
	ulimitVariable = "LAYOUTTENSOR_TEST_ULIMIT"
	ulimitRoom     = 512 << 20
)

func TestAProcessLimitGivesErrOutOfMemory(t *testing.T) {
	cases := map[string]func(*testing.T){"large": allocateLarge, "small": allocateSmall, "concurrent": allocateConcurrently}
	resources := map[string]int{"VmSize": syscall.RLIMIT_AS, "VmData": syscall.RLIMIT_DATA}
	for figure, resource := range resources {
		for name, allocate := range cases {
			t.Run(figure+"-"+name, func(t *testing.T) {
				if os.Getenv(ulimitVariable) != "" {
					limitProcess(t, resource, figure)
					allocate(t)
					return
				}
				child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
				// Threads take address space too, which is not what is tested.
				child.Env = append(os.Environ(), ulimitVariable+"=1", "GOMAXPROCS=2", "MALLOC_ARENA_MAX=1", "LAYOUTTENSOR_DEVICE=cpu")
				output, err := child.CombinedOutput()
				require.NoError(t, err, "%.2000s", output)
				if strings.Contains(string(output), "--- SKIP: "+t.Name()) {
					t.Skipf("%s", output)
				}
				assert.Contains(t, string(output), "--- PASS: "+t.Name())
			})
		}
	}
}

// limitProcess leaves ulimitRoom above what a figure of the process's status is now.
func limitProcess(t *testing.T, resource int, figure string) {
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(t, err)
	match := regexp.MustCompile(figure + `:\s*(\d+) kB`).FindSubmatch(status)
	require.NotNil(t, match)
	kibibytes, err := strconv.ParseUint(string(match[1]), 10, 64)
	require.NoError(t, err)
	limit := kibibytes<<10 + ulimitRoom
	require.NoError(t, syscall.Setrlimit(resource, &syscall.Rlimit{Cur: limit, Max: limit}))
	var now syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(resource, &now))
	if now.Cur != limit {
		t.Skip("the system ignores the limit, as qemu-user does")
	}
}

func bytesOnCPU(n int) *tensor.Tensor[uint8] { return tensor.Ones[uint8](device.CPU(), n) }

func allocateLarge(t *testing.T) {
	err := bytesOnCPU(2 * ulimitRoom).Err()
	require.ErrorIs(t, err, device.ErrOutOfMemory)
	require.ErrorContains(t, err, "ulimit")
	first := bytesOnCPU(ulimitRoom * 5 / 8)
	require.NoError(t, first.Err())
	require.ErrorIs(t, bytesOnCPU(ulimitRoom/2).Err(), device.ErrOutOfMemory)
	first.Release()
	// The heap cannot grow for these, so each needs the room that the one before left.
	for sixteenths := 7; sixteenths > 4; sixteenths-- {
		require.NoError(t, bytesOnCPU(ulimitRoom/16*sixteenths).Err())
	}
}

func allocateSmall(t *testing.T) {
	const size = 64 << 10
	var kept []*tensor.Tensor[uint8]
	for a := bytesOnCPU(size); a.Err() == nil; a = bytesOnCPU(size) {
		kept = append(kept, a)
	}
	require.ErrorIs(t, bytesOnCPU(size).Err(), device.ErrOutOfMemory)
	assert.Greater(t, len(kept)*size, ulimitRoom/2)
	runtime.KeepAlive(kept)
	require.NoError(t, bytesOnCPU(size).Err(), "after the others were dropped")
}

func allocateConcurrently(t *testing.T) {
	results := make([]*tensor.Tensor[uint8], 8)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() { results[i] = bytesOnCPU(ulimitRoom * 5 / 8) })
	}
	group.Wait()
	granted := 0
	for _, a := range results {
		if a.Err() == nil {
			granted++
		} else {
			require.ErrorIs(t, a.Err(), device.ErrOutOfMemory)
		}
	}
	assert.Equal(t, 1, granted)
}
