package prim

import (
	"strings"

	"github.com/layouttensor/layouttensor/internal/backend"
)

// The limits of an epilogue that suits a tile kernel.
const (
	// Its code is copied for up to 128 elements of a thread, and tensor cores wait while it runs.
	MaxEpilogueWeight = 80
	// MaxFullInputs counts those with an element for each of the result's.
	MaxFullInputs = 2
)

// EpilogueName returns the name of an op's kernel that also runs an epilogue.
func EpilogueName(e *backend.Epilogue, op string) string {
	return strings.Replace(e.Name, "(", "("+op+" ", 1)
}
