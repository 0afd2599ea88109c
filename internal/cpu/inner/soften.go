package inner

import (
	"math"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// A Softening is a row's state in Table.Soften. Peak is its greatest score so far, and never -Inf. Total is that
// of its weights, relative to the peak. Decay is the factor that last brought the weights to a new peak.
type Softening[F dtype.Float] struct{ Peak, Total, Decay F }

func soften[F dtype.Float](scores, sums, states, scale unsafe.Pointer, scoresRow, sumsRow, rows, scoreBytes int) {
	size := int(unsafe.Sizeof(F(0)))
	for row := range rows {
		state, scores := &unsafe.Slice((*Softening[F])(states), rows)[row], RowAt[F](scores, row, scoresRow, scoreBytes/size)
		peak, total := state.Peak, 0.0
		for _, score := range scores {
			if score > peak {
				peak = score
			}
		}
		weigh := func(score F) F { return F(math.Exp(float64((score - peak) * *(*F)(scale)))) }
		for i, score := range scores {
			scores[i] = weigh(score)
			total += float64(scores[i])
		}
		decay := weigh(state.Peak)
		for i, sums := 0, RowAt[F](sums, row, sumsRow, sumsRow/size); i < len(sums) && decay != 1; i++ {
			sums[i] *= decay
		}
		*state = Softening[F]{peak, state.Total*decay + F(total), decay}
	}
}
