package cuda_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cuda"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/nn"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

// A drift is a function with every kind of task, and all that can differ between its calls without a new plan.
type drift struct {
	dev    *device.Device
	random *rand.Rand
	// other may be x itself. weights is captured.
	x, other, weights, cache halves
	packed                   *tensor.Tensor[int8]
	gain, bias               float64
	options                  nn.AttentionOptions
	position, first, row     int
	// held has results that keep their memory for a while.
	held []halves
}

const driftRows, driftWidth, driftLength = 16, 64, 24

func newDrift(dev *device.Device, seed uint64) *drift {
	d := &drift{dev: dev, random: rand.New(rand.NewPCG(seed, 1)), gain: 1}
	d.x, d.weights, d.cache = d.draw(driftRows, driftWidth), d.draw(2*driftWidth, driftWidth), d.draw(driftRows, driftLength, driftWidth)
	d.other, d.packed = d.x, d.drawPacked()
	return d
}

func (d *drift) draw(shape ...int) halves {
	size := 1
	for _, n := range shape {
		size *= n
	}
	host := make([]bf16, size)
	for i := range host {
		host[i] = tensor.Const[bf16](float64(d.random.IntN(9)-4) / 8)
	}
	return tensor.FromSlice(d.dev, host, shape...)
}

func (d *drift) drawPacked() *tensor.Tensor[int8] {
	host := make([]int8, driftWidth*driftWidth)
	for i := range host {
		host[i] = int8(d.random.IntN(3) - 1)
	}
	return tensor.FromSlice(d.dev, host, driftWidth, driftWidth)
}

func (d *drift) step(x, other, cache halves, packed *tensor.Tensor[int8]) (halves, error) {
	q := ops.AddScalar(ops.MatMul(x, d.weights.Narrow(0, d.row, d.row+driftWidth)), tensor.Const[bf16](d.bias)).Unsqueeze(1)
	if err := ops.Assign(cache.Narrow(1, d.position, d.position+1), ops.MulScalar(q, tensor.Const[bf16](d.gain/4))); err != nil {
		return nil, err
	}
	seen := cache.Narrow(1, d.first, d.first+d.position/2+1)
	attended := nn.Attention(q, seen, seen, d.options).Reshape(driftRows, -1)
	thin := ops.MulScalar(ops.MatMul(attended.Narrow(0, 0, 1), d.weights.Narrow(0, d.row, d.row+driftWidth)), tensor.Const[bf16](d.gain/16))
	return ops.Add(nn.RMSNorm(ops.Add(ops.MatMul(attended, ops.Cast[bf16](packed)), thin), nil, 1), other), nil
}

// change alters one thing, or often nothing.
func (d *drift) change() {
	replace := func(t *halves) {
		old := *t
		*t = d.draw(old.Shape()...)
		d.held = append(d.held, old)
	}
	switch d.random.IntN(24) {
	case 0:
		replace(&d.x)
		d.other = d.x
	case 1:
		replace(&d.weights)
	case 2:
		replace(&d.cache)
	case 3:
		defer d.packed.Release()
		d.packed = d.drawPacked()
	case 4:
		d.other = d.draw(driftRows, driftWidth)
	case 5:
		d.gain = -d.gain
	case 6:
		d.bias += 0.125
	case 7:
		d.options.Scale = 0.25 + d.random.Float64()
	case 8:
		d.first = d.random.IntN(driftLength / 2)
	case 9:
		d.position = d.random.IntN(driftLength)
	case 10:
		d.row = d.random.IntN(driftWidth)
	case 11:
		d.held = append(d.held, d.draw(driftRows, driftWidth)) // in the place of a temporary
	case 12:
		for _, t := range d.held {
			t.Release()
		}
		d.held = nil
	}
}

// run returns the elements of each call's result.
func (d *drift) run(t *testing.T, calls int, wrap func(f stepFunc) stepFunc) (results [][]bf16) {
	step := wrap(d.step)
	for call := range calls {
		d.change()
		y, err := step(d.x, d.other, d.cache, d.packed)
		elements, unread := y.ToSlice()
		if err = errors.Join(err, unread); err != nil {
			t.Error(err) // which another goroutine may call
			return nil
		}
		if results = append(results, elements); call%7 == 0 {
			d.held = append(d.held, y)
		} else {
			y.Release()
		}
	}
	return results
}

type stepFunc = func(x, other, cache halves, packed *tensor.Tensor[int8]) (halves, error)

// A listener keeps every task from being repeated, so the card that has one shows what the launches must be.
func TestRepeatedTasksLaunchWhatPlannedOnesDo(t *testing.T) {
	launches := func(planned bool) (all []string) {
		card := idleHopper()
		card.launched = func(kernel string, grid [3]int, parameter []byte) {
			all = append(all, fmt.Sprintf("%s %v %x", kernel, grid, parameter))
		}
		dev := card.device(t)
		cuda.SetCollector((*backend.Device)(dev), func() {})
		if planned {
			defer dev.Trace(func(device.Launch) {})()
		}
		newDrift(dev, 1).run(t, 400, ops.Fuse)
		assert.Empty(t, card.misuse)
		return all
	}
	want, got := launches(true), launches(false)
	require.Len(t, got, len(want))
	for i := range want {
		require.Equal(t, want[i], got[i], "launch %d", i)
	}
}

func TestCallsThatDriftGiveWhatTheyGiveWithoutFuse(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		var running sync.WaitGroup
		for seed := range uint64(3) {
			running.Go(func() {
				const calls = 60
				want := newDrift(dev, seed).run(t, calls, func(f stepFunc) stepFunc { return f })
				for call, got := range newDrift(dev, seed).run(t, calls, ops.Fuse) {
					for i := range got {
						if !assert.InDelta(t, want[call][i].Float32(), got[i].Float32(), 0.04, "seed %d, call %d, element %d", seed, call, i) {
							return
						}
					}
				}
			})
		}
		running.Wait()
	})
}

func TestARepeatedTaskNeverHasAnEvictedKernel(t *testing.T) {
	w := onFake(t)
	w.card.launched = func(string, [3]int, []byte) {}
	step, x := heatSteps((*device.Device)(w.dev)), w.filled(1, 0)
	for round := range 2 {
		for range warmUp {
			require.NoError(t, step())
		}
		for variant := range cuda.MaxJITKernels {
			w.ok(w.queue().Run(&cuda.Adding{Dst: x, Src: x, Variant: round*cuda.MaxJITKernels + variant}))
		}
	}
	assert.Greater(t, w.card.unloads, cuda.MaxJITKernels)
}

func TestARepeatedTaskSeesANewSettingOfCuBLAS(t *testing.T) {
	t.Setenv("LAYOUTTENSOR_CUBLAS", "off")
	dev := idleHopper().device(t)
	f, x := ops.Fuse(ops.MatMul[float32]), tensor.Zeros[float32](dev, 64, 64)
	for range warmUp {
		y := f(x, x)
		require.NoError(t, y.Err())
		y.Release()
	}
	t.Setenv("LAYOUTTENSOR_CUBLAS", "no such library")
	assert.ErrorContains(t, f(x, x).Err(), "no such library")
}

func TestARepeatedTaskKeepsToTheMemoryLimit(t *testing.T) {
	dev := idleHopper().device(t)
	f := ops.Fuse(func(x floats) floats { return ops.Sum(ops.MatMul(x, x.T())) })
	x := tensor.Zeros[float32](dev, 1024, 8)
	for range warmUp {
		f(x).Release()
	}
	inUse := dev.Memory().InUse
	require.NoError(t, dev.SetMemoryLimit(mebibyte))
	require.ErrorIs(t, f(x).Err(), device.ErrOutOfMemory)
	assert.Equal(t, inUse, dev.Memory().InUse)
	require.NoError(t, dev.SetMemoryLimit(64*mebibyte))
	require.NoError(t, f(x).Err())
}

func TestScriptsOfUnequalLengthsKeepToTheirBound(t *testing.T) {
	dev := idleHopper().device(t)
	x := tensor.Zeros[float32](dev, 2, 2)
	chain := ops.Fuse(func(y floats, products int) floats {
		for range products {
			y = ops.MatMul(y, x)
		}
		return y
	})
	for _, products := range []int{cuda.MaxKeptSteps - 2, 3, 4, 5} {
		require.NoError(t, chain(x, products).Err())
	}
	assert.Equal(t, 3+4+5, cuda.ScriptedTasks((*backend.Device)(dev)))
}
