package layouttensor

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/cuda/driver"
	"github.com/layouttensor/layouttensor/internal/devicetest"
	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// The benchmarks run on the default device. An iteration is a round of calls and
// one Sync, and ns/op is one call of the median round: use -benchtime=5x.

func onCPU() bool { return device.Default() == device.CPU() }

func side() int {
	if onCPU() {
		return 4096
	}
	return 16384
}

func callsPerRound() int {
	if onCPU() {
		return 3
	}
	return 10
}

func BenchmarkCases(b *testing.B)      { runWorkloads(b, cases, side(), side()) }
func BenchmarkOddSizes(b *testing.B)   { runWorkloads(b, cases, side()-1, side()-3) }
func BenchmarkOtherCases(b *testing.B) { runWorkloads(b, otherCases, side()-1, side()-3) }

func runWorkloads(b *testing.B, workloads []namedWorkload, m, n int) {
	timeWorkloads(b, workloads, m, n, timeCalls)
}

// A timer returns the seconds of a call, which it makes so many times in a round.
type timer func(b *testing.B, calls int, call func() result) float64

func timeWorkloads(b *testing.B, workloads []namedWorkload, m, n int, timed timer) {
	rate := copyRate(b)
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			in := &inputs{dev: device.Default(), m: m, n: n}
			call, bytes := w.setUp(in)
			seconds := timed(b, callsPerRound(), call)
			b.ReportMetric(float64(bytes)/seconds/1e9, "GB/s")
			b.ReportMetric(seconds*rate/float64(bytes), "time/floor")
			for _, t := range in.made {
				t.Release()
			}
		})
	}
}

func BenchmarkTinyAdd(b *testing.B) { timeTinyAdd(b, timeCalls) }

func timeTinyAdd(b *testing.B, timed timer) {
	x, y := tensor.Rand[float32](device.Default(), 1, 1024), tensor.Rand[float32](device.Default(), 2, 1024)
	timed(b, 5000, func() result { return ops.Add(x, y) })
}

func BenchmarkMatMul(b *testing.B) {
	b.Run("default", timeProduct[float32])
	if onCPU() {
		b.Run("float64", timeProduct[float64])
		return
	}
	b.Setenv("LAYOUTTENSOR_CUBLAS", "off")
	b.Run("without_cuBLAS", timeProduct[float32])
}

func timeProduct[T tensor.Float](b *testing.B) {
	n := side() / 4
	x, y := tensor.Rand[T](device.Default(), 1, n, n), tensor.Rand[T](device.Default(), 2, n, n)
	seconds := timeCalls(b, callsPerRound(), func() result { return ops.MatMul(x, y) })
	b.ReportMetric(2*float64(n*n*n)/seconds/1e12, "TFLOP/s")
}

// BenchmarkScatterAdd adds a million rows of 8 to random bins.
func BenchmarkScatterAdd(b *testing.B) {
	const rows = 1 << 20
	dev := device.Default()
	for _, bins := range []int{16, rows} {
		b.Run(strconv.Itoa(bins)+"_bins", func(b *testing.B) {
			indices := ops.Cast[int64](ops.MulScalar(tensor.Rand[float64](dev, 1, rows), float64(bins)))
			sums, updates := tensor.Zeros[float32](dev, bins, 8), tensor.Rand[float32](dev, 2, rows, 8)
			timeCalls(b, callsPerRound(), func() result { return ops.ScatterAdd(sums, indices, updates, 0) })
		})
	}
}

// BenchmarkTransfer moves 1 GiB between Go's memory and a GPU.
func BenchmarkTransfer(b *testing.B) {
	if onCPU() {
		b.Skip("needs a GPU")
	}
	dev, host := device.Default(), tensor.Rand[float32](device.CPU(), 1, 1<<28)
	report := func(b *testing.B, seconds float64) { b.ReportMetric(float64(bytesOf(host))/seconds/1e9, "GB/s") }
	b.Run("upload", func(b *testing.B) { report(b, timeCalls(b, 1, func() result { return host.To(dev) })) })
	b.Run("upload_by_driver", func(b *testing.B) {
		ctx, address := rawMemory(b, bytesOf(host))
		memory := make([]byte, bytesOf(host))
		for i := range memory {
			memory[i] = byte(i)
		}
		report(b, devicetest.TimeRounds(b, b.Loop, 1, func() error { return ctx.Upload(address, memory) }, ctx.Sync))
	})
	b.Run("download", func(b *testing.B) {
		there := host.To(dev)
		defer there.Release()
		report(b, timeCalls(b, 1, func() result { return there.To(device.CPU()) }))
	})
}

// timeCalls returns the seconds of a call that allocates its result and releases it.
func timeCalls(b *testing.B, calls int, call func() result) float64 {
	return devicetest.TimeRounds(b, b.Loop, calls, func() error {
		out := call()
		defer out.Release()
		return out.Err()
	}, device.Default().Sync)
}

// copyRate returns the bytes that a large copy reads and writes in a second: the
// driver's own on a GPU, and one on all cores on the CPU.
func copyRate(b *testing.B) float64 {
	bytes, rounds := 4*side()*side(), 0
	another := func() bool { rounds++; return rounds <= 9 }
	if !onCPU() {
		ctx, address := rawMemory(b, 2*bytes)
		fill, err := tensor.Rand[float32](device.CPU(), 1, bytes/4).ToSlice()
		require.NoError(b, err)
		require.NoError(b, ctx.Upload(address, dtype.Bytes(fill)))
		require.NoError(b, ctx.Sync())
		runtime.KeepAlive(fill)
		duplicate := func() error { return ctx.Copy(address+uint64(bytes), address, bytes) }
		return float64(2*bytes) / devicetest.TimeRounds(b, another, callsPerRound(), duplicate, ctx.Sync)
	}
	src, dst := slices.Repeat([]byte{1}, bytes), make([]byte, bytes)
	duplicate := func() error {
		var copiers sync.WaitGroup
		for core, cores := 0, runtime.GOMAXPROCS(0); core < cores; core++ {
			copiers.Go(func() { copy(dst[core*bytes/cores:], src[core*bytes/cores:(core+1)*bytes/cores]) })
		}
		copiers.Wait()
		return nil
	}
	return float64(2*bytes) / devicetest.TimeRounds(b, another, callsPerRound(), duplicate, device.CPU().Sync)
}

// rawMemory allocates on the default GPU without the library.
func rawMemory(b *testing.B, bytes int) (driver.Context, uint64) {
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
