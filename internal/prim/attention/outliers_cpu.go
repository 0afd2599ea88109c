package attention

import (
	"math"
	"slices"

	"github.com/layouttensor/layouttensor/internal/cpu/inner"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// An outlier is a value that would spoil a product with the weights. It is not finite, which no weight of 0
// hides, or so large that a sum could overflow where the mean does not. Where the sums show one, a block
// goes through its keys again, with the outliers taken out and added up apart.
type outlier[F dtype.Float] struct {
	key, column uint16
	value       F
}

// largest returns the greatest finite F, and the size from which a value is an outlier. That is also the unit of their sums.
func largest[F dtype.Float]() (finite, usual F) {
	if limit, root := math.MaxFloat64, 0x1p512; dtype.Of[F]() == dtype.Float64 {
		return F(limit), F(root)
	}
	return math.MaxFloat32, 0x1p64
}

// within is false for NaN.
func within[F dtype.Float](x, limit F) bool { return x < limit && x > -limit }

// spoiled reports whether some sum is not finite, or could overflow when parts are merged.
func (w *worker[F]) spoiled() bool {
	// Nearly always, even their squares add up to a finite number.
	w.table.Gemms[w.wide].Dots(first(w.scores), first(w.sums), first(w.sums), 0, 0, 0, 0, 0, 1, 1, w.rows*w.pitch, false)
	if inner.IsFinite(w.scores[0]) {
		return false
	}
	finite, _ := largest[F]()
	limit := finite / (2 * enoughBlocks)
	for row, state := range w.states[:w.rows] {
		if !inner.IsFinite(state.Total) {
			continue // the whole row is NaN
		}
		for _, sum := range w.sumsOf(row) {
			if !within(sum, limit) {
				return true
			}
		}
	}
	return false
}

// keepOutliersApart starts their sums.
func (w *worker[F]) keepOutliersApart() {
	w.outlierSums = w.outlierSums[:w.rows*w.valueWidth.Size]
	clear(w.outlierSums)
}

// takeOutliers lists those in n of valueRows, and leaves zeros in their place.
func (w *worker[F]) takeOutliers(n int) {
	_, usual := largest[F]()
	w.outliers = w.outliers[:0]
	for key := range n {
		values := w.valueRows[key*w.pitch:][:w.valueWidth.Size]
		for column, value := range values {
			if !within(value, usual) {
				w.outliers, values[column] = append(w.outliers, outlier[F]{uint16(key), uint16(column), value / usual}), 0
			}
		}
	}
}

// addOutliers takes a row's scores and its weights. In exact arithmetic only a score of -Inf has a weight of 0.
func (w *worker[F]) addOutliers(row int, scores, weights []F) {
	sums := w.outlierSums[row*w.valueWidth.Size:][:w.valueWidth.Size]
	for i, sum := range sums {
		sums[i] = decayed(sum, w.states[row].Decay)
	}
	for _, o := range w.outliers {
		switch {
		case int(o.key) >= len(scores):
			return
		case inner.IsFinite(o.value):
			sums[o.column] += weights[o.key] * o.value
		case !math.IsInf(float64(scores[o.key]), -1):
			sums[o.column] += o.value
		}
	}
}

// decayed keeps an infinity, even if the factor has rounded to 0.
func decayed[F dtype.Float](sum, decay F) F {
	if inner.IsFinite(sum) {
		return sum * decay
	}
	return sum
}

// mergeOutliers adds the sums that other keys gave a row to its own, each after its decay.
func (w *worker[F]) mergeOutliers(row int, own, other F, sums []F) {
	if len(w.outlierSums) == 0 {
		if !slices.ContainsFunc(sums, func(x F) bool { return x != 0 }) {
			return
		}
		w.keepOutliersApart()
	}
	for i, sum := range sums {
		at := &w.outlierSums[row*len(sums)+i]
		*at = decayed(*at, own) + decayed(sum, other)
	}
}

// includeOutliers completes a row's means. One of finite values is finite, however it has been rounded.
func (w *worker[F]) includeOutliers(row int, means []F, total F) {
	finite, usual := largest[F]()
	for i, sum := range w.outlierSums[row*len(means):][:len(means)] {
		if means[i] += sum / total * usual; inner.IsFinite(sum) {
			means[i] = max(min(means[i], finite), -finite)
		}
	}
}
