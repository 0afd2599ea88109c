// Package gocode holds Go functions as cmd/ltgen compiled them, and fits their PTX to a
// launch or to a fused kernel.
package gocode

import "sync"

// Source is the Go source of a function, as it is in this binary.
type Source interface {
	// Current returns an error if that is not what was compiled.
	Current() error
	// Where returns the file:line of a site that the PTX names.
	Where(site string) string
}

// Function is a map function or a kernel.
type Function struct {
	Name   string
	PTX    string
	Source Source
}

// Writes reports whether a kernel may write to its i-th tensor.
func (f *Function) Writes(i int) bool { return false }

// maps has the map functions, by the address of their Go code.
var maps sync.Map

// RegisterMap makes a function known to MapAt.
func RegisterMap(code uintptr, f *Function) { maps.Store(code, f) }

// MapAt returns nil for a function that was not compiled.
func MapAt(code uintptr) *Function {
	found, _ := maps.Load(code)
	f, _ := found.(*Function)
	return f
}
