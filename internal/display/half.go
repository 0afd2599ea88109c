package display

import (
	"fmt"

	"github.com/layouttensor/layouttensor/internal/dtype"
)

// HalfString returns the shortest decimal that rounds to x in a 16-bit kind.
func HalfString(kind dtype.Kind, x float32) string { return fmt.Sprint(shortest(kind, float64(x))) }

// FormatHalf writes x as fmt writes a float32, except that the shortest digits
// are those of a 16-bit kind.
func FormatHalf(state fmt.State, verb rune, kind dtype.Kind, x float32) {
	directive := fmt.FormatString(state, verb)
	switch _, hasPrecision := state.Precision(); {
	case verb == 's' || verb == 'q':
		fmt.Fprintf(state, directive, HalfString(kind, x))
	case !hasPrecision && (verb == 'v' || verb == 'g' || verb == 'G'):
		fmt.Fprintf(state, directive, shortest(kind, float64(x)))
	default:
		fmt.Fprintf(state, directive, x)
	}
}
