//go:build !race && !poison

package cpu

func poison([]byte) {}
