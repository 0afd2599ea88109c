// Package bench has the cases of the speed tables, and times them on the default device.
// The main benchmarks are in the module's root, and the others here.
//
// An iteration is a round of calls and one Sync, and ns/op is one call of the median round:
// use -benchtime=5x.
package bench

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/cuda/driver"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// OnCPU reports whether the default device is the CPU.
func OnCPU() bool { return device.Default() == device.CPU() }

// Side returns the side of the usual square input.
func Side() int {
	if OnCPU() {
		return 4096
	}
	return 16384
}

// CallsPerRound returns how many large ops a round has.
func CallsPerRound() int {
	if OnCPU() {
		return 3
	}
	return 10
}

// Run times some cases on inputs of about m×n elements, against their floors.
func Run(b *testing.B, workloads []Case, m, n int) {
	timeWorkloads(b, workloads, m, n, TimeCalls)
}

// A Timer returns the seconds of a call, which it makes so many times in a round.
type Timer func(b *testing.B, calls int, call func() Result) float64

func timeWorkloads(b *testing.B, workloads []Case, m, n int, timed Timer) {
	copyRate := copier(b)
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			in := &inputs{dev: device.Default(), m: m, n: n}
			call, bytes := w.setUp(in)
			before := copyRate()
			seconds := timed(b, CallsPerRound(), call)
			rate := max(before, copyRate())
			b.ReportMetric(float64(bytes)/seconds/1e9, "GB/s")
			b.ReportMetric(seconds*rate/float64(bytes), "time/floor")
			in.made.release()
		})
	}
}

// TimeTinyAdd times an add so small that the time is the library's own.
func TimeTinyAdd(b *testing.B, timed Timer) {
	x, y := tensor.Rand[float32](device.Default(), 1, 1024), tensor.Rand[float32](device.Default(), 2, 1024)
	timed(b, 5000, func() Result { return ops.Add(x, y) })
}

// TimeCalls returns the seconds of a call that allocates its result and releases it.
func TimeCalls(b *testing.B, calls int, call func() Result) float64 {
	return devicetest.TimeRounds(b, b.Loop, calls, func() error {
		out := call()
		defer out.Release()
		return out.Err()
	}, device.Default().Sync)
}

// CopyRate returns the bytes that a large copy reads and writes in a second: the
// driver's own on a GPU, and one on all cores on the CPU.
func CopyRate(b *testing.B) float64 { return copier(b)() }

// copier returns a function that gives CopyRate. On the CPU, where the rate drifts, each call measures it.
func copier(b *testing.B) func() float64 {
	bytes := 4 * Side() * Side()
	if !OnCPU() {
		rate := gpuCopyRate(b, bytes)
		return func() float64 { return rate }
	}
	// A tensor's memory has the huge pages that the cases get.
	memory, _, err := tensor.Full[uint8](device.CPU(), 1, 2*bytes).Data()
	require.NoError(b, err)
	src, dst := memory[:bytes], memory[bytes:]
	return func() float64 {
		var seconds [9]float64
		for i := range seconds {
			var copiers sync.WaitGroup
			start := time.Now()
			for core, cores := 0, runtime.GOMAXPROCS(0); core < cores; core++ {
				copiers.Go(func() { copy(dst[core*bytes/cores:], src[core*bytes/cores:(core+1)*bytes/cores]) })
			}
			copiers.Wait()
			seconds[i] = time.Since(start).Seconds()
		}
		slices.Sort(seconds[:])
		return float64(2*bytes) / seconds[len(seconds)/2]
	}
}

func gpuCopyRate(b *testing.B, bytes int) float64 {
	ctx, address := RawMemory(b, 2*bytes)
	fill, err := tensor.Rand[float32](device.CPU(), 1, bytes/4).ToSlice()
	require.NoError(b, err)
	require.NoError(b, ctx.Upload(address, dtype.Bytes(fill)))
	require.NoError(b, ctx.Sync())
	runtime.KeepAlive(fill)
	rounds := 0
	another := func() bool { rounds++; return rounds <= 9 }
	duplicate := func() error { return ctx.Copy(address+uint64(bytes), address, bytes) }
	return float64(2*bytes) / devicetest.TimeRounds(b, another, CallsPerRound(), duplicate, ctx.Sync)
}

// RawMemory allocates on the default GPU without the library.
func RawMemory(b *testing.B, bytes int) (driver.Context, uint64) {
	require.NoError(b, device.Default().Err())
	ordinal, err := strconv.Atoi(strings.TrimPrefix(device.Default().String(), "cuda:"))
	require.NoError(b, err)
	ctx, err := driver.Open(ordinal)
	require.NoError(b, err)
	address, err := ctx.Alloc(bytes)
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, ctx.Free(address)) })
	return ctx, address
}
