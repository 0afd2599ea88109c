package bench

import (
	_ "embed"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/nn"
	"github.com/layouttensor/layouttensor/ops"
)

// attentionJSON has the cases of BenchmarkAttention. scripts/attention.py reads it too.
//
//go:embed testdata/attention.json
var attentionJSON []byte

// BenchmarkAttention times nn.Attention in bfloat16 on a GPU.
func BenchmarkAttention(b *testing.B) {
	dev := devicetest.GPU(b)
	var cases []struct {
		Name string
		// Shared is the heads of the keys and the values.
		Batch, Heads, Shared, Queries, Keys, Width int
		Causal                                     bool
		// Window, unless 0, is how many keys a boolean mask leaves to each query.
		Window int
	}
	require.NoError(b, json.Unmarshal(attentionJSON, &cases))
	for _, c := range cases {
		b.Run(c.Name, func(b *testing.B) {
			in := &inputs{dev: dev}
			defer in.made.release()
			q := signed[bf16](in, c.Batch, c.Heads, c.Queries, c.Width)
			k, v := signed[bf16](in, c.Batch, c.Shared, c.Keys, c.Width), signed[bf16](in, c.Batch, c.Shared, c.Keys, c.Width)
			o := nn.AttentionOptions{Causal: c.Causal}
			if c.Window > 0 {
				lower := triangular(in, c.Keys)
				o.Mask = temporary(&in.made, ops.Triu(lower, 1-c.Window))
			}
			run := step(func() ([]output, error) {
				return []output{nn.Attention(q, k, v, o)}, nil
			})
			timeSteps(b, b.Loop, run.discard)
		})
	}
}
