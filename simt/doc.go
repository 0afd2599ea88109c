// Package simt is for GPU kernels that are written in Go.
package simt
