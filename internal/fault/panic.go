package fault

import "fmt"

// Panicked returns the error for a user's function that did not return. cause is what
// recover gave, which is nil after runtime.Goexit.
func Panicked(cause any) error {
	switch cause := cause.(type) {
	case nil:
		return fmt.Errorf("%w: it ended its goroutine with runtime.Goexit", ErrPanic)
	case error:
		return fmt.Errorf("%w: %w", ErrPanic, cause)
	default:
		return fmt.Errorf("%w: %v", ErrPanic, cause)
	}
}
