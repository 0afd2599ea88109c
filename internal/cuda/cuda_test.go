package cuda_test

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/cuda"
	"github.com/layouttensor/layouttensor/internal/cuda/driver"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

const mebibyte = 1 << 20

func TestOldCardsAndDriversAreRefusedWithTheReason(t *testing.T) {
	oldCard, oldDriver := newFakeCard(mebibyte), newFakeCard(mebibyte)
	oldCard.card.Major, oldDriver.card.DriverVersion = 7, 11080
	_, err := cuda.New("cuda:0", oldCard)
	require.ErrorContains(t, err, "compute capability 7.0")
	_, err = cuda.New("cuda:0", oldDriver)
	require.ErrorContains(t, err, "supports CUDA 11.8")
}

func TestReleasedMemoryIsReusedForNearSizes(t *testing.T) {
	card := newFakeCard(64 * mebibyte)
	dev := card.device(t)
	for size := range 100 {
		tensor.Zeros[uint8](dev, mebibyte-size).Release()
	}
	assert.Equal(t, 1, card.allocs)
	assert.Equal(t, 1, card.loads)
	assert.Equal(t, device.MemoryStats{Cached: mebibyte, Peak: mebibyte}, dev.Memory())
}

func TestDroppedTensorsAreReclaimedLongBeforeTheCardFills(t *testing.T) {
	dev := newFakeCard(256 * mebibyte).device(t)
	for range 1000 {
		require.NoError(t, tensor.Zeros[uint8](dev, mebibyte).Err())
	}
	runtime.GC()
	assert.Zero(t, dev.Memory().InUse)
	assert.Less(t, dev.Memory().Peak, 32*mebibyte)
}

func TestAFullCardGivesUpItsDroppedAndCachedMemory(t *testing.T) {
	card := newFakeCard(64 * mebibyte)
	dev := card.device(t)
	kept := tensor.Zeros[uint8](dev, 36*mebibyte)
	tensor.Zeros[uint8](dev, 10*mebibyte).Release()
	require.NoError(t, tensor.Zeros[uint8](dev, 12*mebibyte).Err())

	require.NoError(t, tensor.Zeros[uint8](dev, 28*mebibyte).Err())
	assert.False(t, card.freedWithWorkInFlight)
	require.NoError(t, kept.Err())
}

func TestGoroutinesThatDropTensorsOnANearlyFullCardNeverRunOut(t *testing.T) {
	dev := newFakeCard(80 * mebibyte).device(t)
	kept := tensor.Zeros[uint8](dev, 48*mebibyte)
	var (
		workers  sync.WaitGroup
		failures atomic.Int64
	)
	for worker := range 4 {
		workers.Go(func() {
			for i := range 1000 {
				if tensor.Zeros[uint8](dev, mebibyte+(i+worker)%8*mebibyte/8).Err() != nil {
					failures.Add(1)
				}
				dev.Memory() // reads the weak pointers, which must not spoil a collection
			}
		})
	}
	workers.Wait()
	assert.Zero(t, failures.Load())
	require.NoError(t, kept.Err())
}

func TestTheCacheMakesRoomForAKernelsCode(t *testing.T) {
	dev := newFakeCard(64 * mebibyte).device(t)
	a := tensor.Zeros[uint8](dev, 16*mebibyte)
	b, c := a.Clone(), tensor.Zeros[uint8](dev, 32*mebibyte)
	b.Release()
	c.Release()
	require.NoError(t, ops.Neg(a).Err())
}

func TestOutOfMemoryGivesTheFiguresAndTheNextOpWorks(t *testing.T) {
	dev := newFakeCard(64 * mebibyte).device(t)
	a := tensor.Zeros[uint8](dev, 40*mebibyte)
	err := ops.Neg(a).Err()
	require.ErrorIs(t, err, tensor.ErrOutOfMemory)
	require.ErrorContains(t, err, "cuda:7 cannot allocate 41943040 bytes with 41943040 in use")
	require.NoError(t, ops.Sum(a).Err())
}

func TestSizesThatNeverRepeatDoNotFillTheCard(t *testing.T) {
	card := newFakeCard(1024 * mebibyte)
	dev := card.device(t)
	for size := 1; size <= 64; size++ {
		tensor.Zeros[uint8](dev, size*mebibyte).Release()
		require.LessOrEqual(t, card.used, 3*64*mebibyte)
	}
}

func TestAFailedLaunchIsReportedAndFreesItsResult(t *testing.T) {
	card := newFakeCard(mebibyte)
	dev := card.device(t)
	card.launchErr = &driver.Error{Call: "cuLaunchKernel", Code: 222, Text: "unsupported PTX"}
	err := tensor.Ones[float32](dev, 8).Err()
	require.ErrorIs(t, err, device.ErrDriver)
	require.ErrorContains(t, err, "driver 535")
	assert.Zero(t, dev.Memory().InUse)
}

func TestTransfersWaitBeforeTheyReuseASlot(t *testing.T) {
	sent := make([]byte, 70*mebibyte+13)
	_, err := rand.NewChaCha8([32]byte{}).Read(sent)
	require.NoError(t, err)
	for name, pinErr := range map[string]error{"pinned": nil, "where pinning fails": errors.New("no")} {
		card := newFakeCard(128 * mebibyte)
		card.pinErr = pinErr
		source := slices.Clone(sent)
		there := tensor.FromSlice(card.device(t), source)
		clear(source)
		back, err := there.ToSlice()
		require.NoError(t, err)
		assert.True(t, slices.Equal(sent, back), name)
	}
}

// BenchmarkHostWork is what a small op costs apart from the driver.
func BenchmarkHostWork(b *testing.B) {
	dev := newFakeCard(mebibyte).device(b)
	x, y := tensor.Zeros[float32](dev, 1024), tensor.Zeros[float32](dev, 1024)
	b.ReportAllocs()
	for b.Loop() {
		ops.Add(x, y).Release()
		if err := dev.Sync(); err != nil {
			b.Fatal(err)
		}
	}
}
