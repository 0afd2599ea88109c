package main

import (
	"fmt"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/nn"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

type (
	floats = *tensor.Tensor[float32]
	ints   = *tensor.Tensor[int64]
)

// A model is a Llama with weights of the type T. A matrix has a row for each output.
type model[T tensor.Float] struct {
	config
	embedding, norm, head *tensor.Tensor[T]
	layers                []layer[T]
	frequencies           floats
}

// In a layer, matrices that have the same input are joined, so that one product serves them.
type layer[T tensor.Float] struct {
	attentionNorm, queryKeyValue, output *tensor.Tensor[T]
	mlpNorm, gateUp, down                *tensor.Tensor[T]
}

// newModel asks for each weight by the name that transformers gives it.
func newModel[T tensor.Float](dev *device.Device, c config, weight func(name string, shape ...int) *tensor.Tensor[T]) *model[T] {
	m := &model[T]{
		config:      c,
		embedding:   weight(embeddingName, c.Words, c.Width),
		norm:        weight("model.norm.weight", c.Width),
		frequencies: tensor.FromSlice(dev, c.Rope.frequencies(c.HeadWidth), c.HeadWidth),
	}
	m.head = m.embedding
	if !c.Tied {
		m.head = weight(headName, c.Words, c.Width)
	}
	queries, keys := c.Heads*c.HeadWidth, c.KeyHeads*c.HeadWidth
	for i := range c.Layers {
		w := func(name string, shape ...int) *tensor.Tensor[T] {
			return weight(fmt.Sprintf("model.layers.%d.%s.weight", i, name), shape...)
		}
		m.layers = append(m.layers, layer[T]{
			attentionNorm: w("input_layernorm", c.Width),
			queryKeyValue: join(w("self_attn.q_proj", queries, c.Width), w("self_attn.k_proj", keys, c.Width), w("self_attn.v_proj", keys, c.Width)),
			output:        w("self_attn.o_proj", c.Width, queries),
			mlpNorm:       w("post_attention_layernorm", c.Width),
			gateUp:        join(w("mlp.gate_proj", c.Hidden, c.Width), w("mlp.up_proj", c.Hidden, c.Width)),
			down:          w("mlp.down_proj", c.Width, c.Hidden),
		})
	}
	return m
}

// join stacks the rows of matrices, and releases them.
func join[T tensor.Float](matrices ...*tensor.Tensor[T]) *tensor.Tensor[T] {
	for _, matrix := range matrices {
		defer matrix.Release()
	}
	return ops.Concat(0, matrices...)
}

// newCache returns, for each layer, room for the heads of the keys and then those of the values.
func (m *model[T]) newCache(length int) []*tensor.Tensor[T] {
	cache := make([]*tensor.Tensor[T], m.Layers)
	for i := range cache {
		cache[i] = tensor.Zeros[T](m.embedding.Device(), 2*m.KeyHeads, length, m.HeadWidth)
	}
	return cache
}

// forward takes tokens at their positions, of which at is the first, and adds their keys and values to
// the cache. It returns a row of features for each. Call it under ops.Fuse, where one plan serves all positions.
func (m *model[T]) forward(tokens, positions ints, at int, cache []*tensor.Tensor[T]) (*tensor.Tensor[T], error) {
	n := tokens.Dim(0)
	angles := ops.Mul(ops.Cast[float32](positions).Unsqueeze(1), m.frequencies)
	cos, sin := ops.Cos(angles), ops.Sin(angles)
	rotate := func(heads *tensor.Tensor[T]) *tensor.Tensor[T] {
		wide := ops.Cast[float32](heads)
		return ops.Cast[T](ops.Add(ops.Mul(wide, cos), ops.Mul(ops.Roll(wide, m.HeadWidth/2, -1), sin)))
	}

	x := ops.Take(m.embedding, tokens, 0)
	for i, l := range m.layers {
		heads := ops.MatMul(nn.RMSNorm(x, l.attentionNorm, m.Eps), l.queryKeyValue.T()).Reshape(n, -1, m.HeadWidth)
		qkv := heads.Permute(1, 0, 2).Split(0, m.Heads, m.KeyHeads, m.KeyHeads)
		if err := ops.Assign(cache[i].Narrow(1, at, at+n), ops.Concat(0, rotate(qkv[1]), qkv[2])); err != nil {
			return nil, err
		}
		kv := cache[i].Narrow(1, 0, at+n).Split(0, m.KeyHeads, m.KeyHeads)
		attended := nn.Attention(rotate(qkv[0]), kv[0], kv[1], nn.AttentionOptions{Causal: true}).Permute(1, 0, 2).Reshape(n, -1)
		x = ops.Add(x, ops.MatMul(attended, l.output.T()))

		gateUp := ops.MatMul(nn.RMSNorm(x, l.mlpNorm, m.Eps), l.gateUp.T()).Split(1, m.Hidden, m.Hidden)
		x = ops.Add(x, ops.MatMul(ops.Mul(nn.SiLU(gateUp[0]), gateUp[1]), l.down.T()))
	}
	return x, nil
}

// logits scores every word as the one that follows each row of features.
func (m *model[T]) logits(x *tensor.Tensor[T]) floats {
	return ops.MatMulAs[float32](nn.RMSNorm(x, m.norm, m.Eps), m.head.T())
}
