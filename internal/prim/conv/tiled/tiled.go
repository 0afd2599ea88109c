// Package tiled is the source of the tile kernel behind Conv2D. No program links it: package conv
// embeds the generated file, and reads the kernel's portable form from that.
//
// The kernel stores the kind that it adds up in. A launch gives it a result of any kind, to which the store then casts.
package tiled

//go:generate go run github.com/layouttensor/layouttensor/cmd/ltgen
