package main

import (
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/random"
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/tensorio"
)

// testdata/save.py has transformers write these models, and their logits for testPrompt.
const (
	llama2 = "testdata/llama2" // in one file
	llama3 = "testdata/llama3" // in three, with grouped heads, tied embeddings and scaled frequencies
)

func testPrompt(length int) []int64 {
	prompt := make([]int64, length)
	for i := range prompt {
		prompt[i] = int64(i * 37 % 96)
	}
	return prompt
}

func loaded[T tensor.Float](t *testing.T, dev *device.Device, folder string) *model[T] {
	c, err := readConfig(folder)
	require.NoError(t, err)
	m, err := loadModel[T](io.Discard, dev, c, folder)
	require.NoError(t, err)
	return m
}

func scored[T tensor.Float](t *testing.T, m *model[T], prompt []int64) floats {
	logits, err := m.score(prompt)
	require.NoError(t, err)
	return logits
}

func reference(t *testing.T, dev *device.Device, folder string) floats {
	logits, err := tensorio.LoadNPY[float32](dev, folder+".npy")
	require.NoError(t, err)
	return logits
}

func distance(t *testing.T, a, b floats) float32 {
	require.Equal(t, a.Shape(), b.Shape())
	greatest, err := ops.Max(ops.Abs(ops.Sub(a, b))).Item()
	require.NoError(t, err)
	return greatest
}

func generated[T tensor.Float](t *testing.T, m *model[T], prompt []int64, count, k int, seed uint64) (tokens []int64) {
	s := sampler{random.New(m.embedding.Device(), seed), k, 2}
	require.NoError(t, m.generate(prompt, count, s, func(token int64) { tokens = append(tokens, token) }))
	return tokens
}

func TestLogitsAreThoseOfTransformers(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		for _, folder := range []string{llama2, llama3} {
			got := scored(t, loaded[float32](t, dev, folder), testPrompt(40))
			assert.Less(t, distance(t, got, reference(t, dev, folder)), float32(1e-4), folder)
		}
	})
}

func decodesAsTransformers[T tensor.Float](t *testing.T, dev *device.Device, tolerance float32) {
	m, want := loaded[T](t, dev, llama3), reference(t, dev, llama3)
	text, positions := tensor.FromSlice(dev, testPrompt(40), 40), tensor.Arange[int64](dev, 40)
	cache, feed := m.newCache(64), ops.Fuse(m.feed)
	for start, stop := 0, 7; stop <= 40; start, stop = stop, stop+1 {
		got, err := feed(text.Narrow(0, start, stop), positions.Narrow(0, start, stop), start, cache)
		require.NoError(t, err)
		assert.Less(t, distance(t, got, want.Narrow(0, start, stop)), tolerance, "at %d", start)
	}
}

func TestDecodingWithTheCacheGivesTheLogitsOfTheWholePrompt(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		decodesAsTransformers[float32](t, dev, 1e-4)
		decodesAsTransformers[tensor.BFloat16](t, dev, 0.4) // the logits are between -6 and 6
	})
}

func TestEachTokenIsAmongTheBestForItsText(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		const count = 30
		m, prompt := loaded[float32](t, dev, llama3), testPrompt(247)
		m.Ends = nil
		for _, k := range []int{1, 3} {
			tokens := generated(t, m, prompt, count, k, 1)
			require.Len(t, tokens, count)
			_, best := ops.TopK(scored(t, m, slices.Concat(prompt, tokens)), k, 1)
			ranks := map[int]bool{}
			for i, token := range tokens {
				ranks[slices.Index(devicetest.Elements(t, best.Select(0, len(prompt)-1+i)), token)] = true
			}
			assert.NotContains(t, ranks, -1)
			assert.Len(t, ranks, k, "each step draws anew")
		}
	})
}

func TestASeedRepeatsItsTextUntilAnEnd(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		m, prompt := loaded[float32](t, dev, llama3), testPrompt(7)
		m.Ends = nil
		tokens := generated(t, m, prompt, 12, 1000, 1)
		assert.NotEqual(t, tokens, generated(t, m, prompt, 12, 1000, 2))
		m.Ends = tokens[5:6]
		assert.Equal(t, tokens[:slices.Index(tokens, tokens[5])+1], generated(t, m, prompt, 40, 1000, 1))
	})
}

func TestAStepOnAGPUDoesNotWaitForTheHost(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		if dev == device.CPU() {
			t.Skip("the CPU is the host")
		}
		m := loaded[tensor.BFloat16](t, dev, llama3)
		defer dev.Trace(func(l device.Launch) { assert.Empty(t, l.Stop) })()
		assert.NotEmpty(t, generated(t, m, testPrompt(7), 8, 3, 1))
	})
}
