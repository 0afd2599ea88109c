//go:build unix

package driver

import "github.com/ebitengine/purego"

// Only the name with the version exists everywhere: WSL lacks libcuda.so.
func openLibrary() (uintptr, error) { return purego.Dlopen("libcuda.so.1", purego.RTLD_NOW) }

func findSymbol(library uintptr, name string) (uintptr, error) { return purego.Dlsym(library, name) }
