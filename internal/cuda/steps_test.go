package cuda_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/nn"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/random"
	"github.com/layouttensor/layouttensor/tensor"
)

// This file has programs of many small steps, whose time on a GPU is that of the host unless it is quick.

type (
	bf16   = tensor.BFloat16
	halves = *tensor.Tensor[bf16]
	floats = *tensor.Tensor[float32]
	ints   = *tensor.Tensor[int64]
)

const modelWidth, modelHeads, modelHidden, modelLength = 768, 12, 2048, 512

type layer struct{ norm1, query, output, norm2, gate, up, down halves }

func newLayers(dev *device.Device, count int) (layers []layer, cache []halves) {
	w := func(shape ...int) halves { return tensor.Zeros[bf16](dev, shape...) }
	for range count {
		layers = append(layers, layer{
			w(modelWidth), w(modelWidth, modelWidth), w(modelWidth, modelWidth), w(modelWidth),
			w(modelWidth, modelHidden), w(modelWidth, modelHidden), w(modelHidden, modelWidth),
		})
		cache = append(cache, w(modelHeads, modelLength, modelWidth/modelHeads))
	}
	return layers, cache
}

// rmsNorm casts its weight at once, unless that is a parameter.
func rmsNorm(x, weight halves) halves {
	wide := ops.Cast[float32](x)
	meanSquare := ops.Mean(ops.Mul(wide, wide), -1).Unsqueeze(-1)
	return ops.Cast[bf16](ops.Mul(ops.Div(wide, ops.Sqrt(ops.AddScalar(meanSquare, 1e-5))), ops.Cast[float32](weight)))
}

// decodeStep is decode_bf16 of package bench.
func decodeStep(dev *device.Device) func() error {
	return decodeWith(dev, func(x, weight halves) halves { return nn.RMSNorm(x, weight, 1e-5) })
}

// decodeWith takes its norm.
func decodeWith(dev *device.Device, rmsNorm func(x, weight halves) halves) func() error {
	layers, cache := newLayers(dev, 12)
	f, x := ops.Fuse(func(x halves) halves {
		for i, l := range layers {
			q := ops.MatMul(rmsNorm(x, l.norm1), l.query).Reshape(cache[i].Dim(0), 1, -1)
			x = ops.Add(x, ops.MatMul(nn.Attention(q, cache[i], cache[i], nn.AttentionOptions{Causal: true}).Reshape(1, -1), l.output))
			h := rmsNorm(x, l.norm2)
			g := ops.MatMul(h, l.gate)
			x = ops.Add(x, ops.MatMul(ops.Mul(ops.Mul(g, ops.Sigmoid(g)), ops.MatMul(h, l.up)), l.down))
		}
		return x
	}), tensor.Zeros[bf16](dev, 1, modelWidth)
	return func() error {
		f(x).Release()
		return nil
	}
}

func heatSteps(dev *device.Device) func() error {
	before, inside, after := tensor.Until(-2), tensor.Span(1, -1), tensor.From(2)
	f, u := ops.Fuse(func(u floats) error {
		for range 100 {
			sum := ops.Add(ops.Add(u.Slice(before, inside), u.Slice(after, inside)), ops.Add(u.Slice(inside, before), u.Slice(inside, after)))
			if err := ops.Assign(u.Slice(inside, inside), ops.MulScalar(sum, 0.25)); err != nil {
				return err
			}
		}
		return nil
	}), tensor.Zeros[float32](dev, 256, 256)
	return func() error { return f(u) }
}

// generateStep is a step of examples/llama: its position is a tensor, and it draws the next token.
func generateStep(dev *device.Device) func() error {
	layers, cache := newLayers(dev, 16)
	words, g := tensor.Zeros[bf16](dev, 1000, modelWidth), random.New(dev, 1)
	frequencies := tensor.Zeros[float32](dev, modelWidth/modelHeads)
	f := ops.Fuse(func(token, position, window ints, cache []halves) (ints, error) {
		visible := nn.AttentionOptions{Mask: ops.LessEqual(window, position.Unsqueeze(1))}
		angles := ops.Mul(ops.Cast[float32](position).Unsqueeze(1), frequencies)
		cos, sin := ops.Cos(angles), ops.Sin(angles)
		rotate := func(heads halves) halves {
			wide := ops.Cast[float32](heads)
			return ops.Cast[bf16](ops.Add(ops.Mul(wide, cos), ops.Mul(ops.Roll(wide, 32, -1), sin)))
		}
		x := ops.Take(words, token, 0)
		for i, l := range layers {
			heads := ops.MatMul(nn.RMSNorm(x, l.norm1, 1e-5), l.query.T()).Reshape(1, modelHeads, -1).Permute(1, 0, 2).Split(0, 6, 3, 3)
			kv := cache[i].Narrow(0, 0, 6)
			if err := ops.Put(kv, position, ops.Concat(0, rotate(heads[1]), heads[2]), 1); err != nil {
				return nil, err
			}
			seen := kv.Narrow(1, 0, window.Dim(0)).Split(0, 3, 3)
			attended := nn.Attention(rotate(heads[0]), seen[0], seen[1], visible).Permute(1, 0, 2).Reshape(1, -1)
			x = ops.Add(x, ops.MatMul(attended, l.output.Narrow(1, 0, modelWidth/2).T()))
			gateUp := ops.MatMul(nn.RMSNorm(x, l.norm2, 1e-5), l.down.T()).Split(1, modelHidden/2, modelHidden/2)
			x = ops.Add(x, ops.MatMul(ops.Mul(nn.SiLU(gateUp[0]), gateUp[1]), l.up.Narrow(1, 0, modelHidden/2).T()))
		}
		best, places := ops.TopK(ops.MatMulAs[float32](x.Select(0, -1), words.T()), 40, 0)
		next := ops.Take(places, random.Categorical(g, ops.Softmax(ops.DivScalar(best, 0.8), 0), 1), 0)
		return next, ops.Assign(position, ops.Minimum(ops.AddScalar(position, 1), tensor.Scalar[int64](modelLength-1)))
	})
	token, position, window := tensor.Zeros[int64](dev, 1), tensor.Zeros[int64](dev, 1), tensor.Arange[int64](dev, 256)
	return func() error {
		next, err := f(token, position, window, cache)
		token.Release()
		token = next
		return err
	}
}

// cursorStep has its position in a Go variable, so the views of its cache move and grow.
func cursorStep(dev *device.Device) func() error {
	layers, cache := newLayers(dev, 12)
	f, x := ops.Fuse(func(x halves, cache []halves, position int) (halves, error) {
		for i, l := range layers {
			q := ops.MatMul(nn.RMSNorm(x, l.norm1, 1e-5), l.query).Reshape(modelHeads, 1, -1)
			if err := ops.Assign(cache[i].Narrow(1, position, position+1), q); err != nil {
				return nil, err
			}
			seen := cache[i].Narrow(1, 0, position+1)
			x = ops.Add(x, ops.MatMul(nn.Attention(q, seen, seen, nn.AttentionOptions{}).Reshape(1, -1), l.output))
			h := nn.RMSNorm(x, l.norm2, 1e-5)
			x = ops.Add(x, ops.MatMul(ops.Mul(nn.SiLU(ops.MatMul(h, l.gate)), ops.MatMul(h, l.up)), l.down))
		}
		return x, nil
	}), tensor.Zeros[bf16](dev, 1, modelWidth)
	position := 0
	return func() error {
		y, err := f(x, cache, position%modelLength)
		y.Release()
		position++
		return err
	}
}

var smallSteps = []struct {
	name  string
	setUp func(*device.Device) func() error
}{{"decode", decodeStep}, {"casts", func(dev *device.Device) func() error { return decodeWith(dev, rmsNorm) }}, {"heat", heatSteps}, {"generate", generateStep}, {"cursor", cursorStep}}

// idleHopper returns a card that drops its launches.
func idleHopper() *fakeCard {
	card := newFakeCard(8 << 30)
	card.card.Major, card.card.Multiprocessors, card.card.SharedBytes, card.idle = 9, 132, 227<<10, true
	return card
}

// BenchmarkHostTime leaves out the driver's share, unless the default device is a GPU.
func BenchmarkHostTime(b *testing.B) {
	for _, p := range smallSteps {
		b.Run(p.name, func(b *testing.B) {
			dev, card := device.Default(), idleHopper()
			if dev == device.CPU() {
				dev = card.device(b)
			}
			step := p.setUp(dev)
			for range warmUp {
				require.NoError(b, step())
			}
			b.ReportAllocs()
			updates := card.count("Update")
			for b.Loop() {
				if err := step(); err != nil {
					b.Fatal(err)
				}
			}
			require.NoError(b, dev.Sync())
			b.ReportMetric(float64(updates.Load())/float64(b.N), "updates/op")
		})
	}
}

func TestASmallStepIsOneGraphAndWaitsForNothing(t *testing.T) {
	for _, p := range smallSteps {
		if p.name == "casts" { // whose casts of captured weights run at once
			continue
		}
		card := idleHopper()
		card.idle = false // so that no work has run unless someone has waited for it
		step := p.setUp(card.device(t))
		for range warmUp {
			require.NoError(t, step(), p.name)
		}
		others, graphs := card.count("Wait", "Sync", "Download", "Upload", "Alloc", "Free", "Load", "Launch", "NewGraph"), card.count("LaunchGraph")
		const steps = 40
		for range steps {
			require.NoError(t, step(), p.name)
		}
		assert.Zero(t, others.Load(), p.name)
		assert.EqualValues(t, steps, graphs.Load(), p.name)
	}
}

func TestAHostThatIsFarAheadLeavesTheCardWork(t *testing.T) {
	card := idleHopper()
	card.idle = false
	step := generateStep(card.device(t))
	for i := range 100 {
		before := card.inFlight
		require.NoError(t, step())
		require.True(t, i < warmUp || card.inFlight > before/3, "step %d leaves %d launches of %d", i, card.inFlight, before)
	}
}
