package main

import (
	"slices"

	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/random"
	"github.com/layouttensor/layouttensor/tensor"
)

// A sampler draws one of the k best words.
type sampler struct {
	g           *random.Generator
	k           int
	temperature float32
}

func (s sampler) draw(logits floats) ints {
	best, words := ops.TopK(logits, min(s.k, logits.Dim(0)), 0)
	chances := ops.Softmax(ops.DivScalar(best, s.temperature), 0)
	return ops.Take(words, random.Categorical(s.g, chances, 1), 0)
}

// step feeds some tokens and draws the next, which stays on the device.
func (m *model[T]) step(tokens, positions ints, at int, cache []*tensor.Tensor[T], s sampler) (ints, error) {
	x, err := m.forward(tokens, positions, at, cache)
	if err != nil {
		return nil, err
	}
	return s.draw(m.logits(x.Select(0, -1))), nil
}

// generate continues the prompt by count tokens, or until one that ends a text, and gives each to emit.
func (m *model[T]) generate(prompt []int64, count int, s sampler, emit func(token int64)) error {
	dev, n := m.embedding.Device(), len(prompt)
	tokens, positions, cache := tensor.FromSlice(dev, prompt, n), tensor.Arange[int64](dev, n+count), m.newCache(n+count)
	step, at := ops.Fuse(m.step), 0
	// The host reads a token only once it has queued the step that takes it, so a GPU always has work.
	for i := range count + 1 {
		previous := tokens
		if i < count {
			next, err := step(tokens, positions.Narrow(0, at, n+i), at, cache, s)
			if err != nil {
				return err
			}
			tokens, at = next, n+i
		}
		if i > 0 {
			token, err := previous.Item()
			if err != nil {
				return err
			}
			emit(token)
			if slices.Contains(m.Ends, token) {
				break
			}
		}
		previous.Release()
	}
	return nil
}

// score returns the logits after each token of a prompt.
func (m *model[T]) score(prompt []int64) (floats, error) {
	dev, n := m.embedding.Device(), len(prompt)
	return ops.Fuse(m.feed)(tensor.FromSlice(dev, prompt, n), tensor.Arange[int64](dev, n), 0, m.newCache(n))
}

// feed is forward with the logits as its result.
func (m *model[T]) feed(tokens, positions ints, at int, cache []*tensor.Tensor[T]) (floats, error) {
	x, err := m.forward(tokens, positions, at, cache)
	return m.logits(x), err
}
