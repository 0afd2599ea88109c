package compiled

import "github.com/layouttensor/layouttensor/internal/gocode"

// Function is a kernel or a map function, as cmd/ltgen compiled it.
type Function gocode.Function
