// Command kernelgen writes the kernels' generated headers, and compiles the images
// whose sources have changed. Run it with go generate ./kernels.
//
// It needs the pinned nvcc, and a host compiler that nvcc accepts (GCC 12 at most).
// The variable NVCC names it. Otherwise micromamba installs it from conda-forge,
// once, in the user's cache folder.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
	"sync"

	"github.com/layouttensor/layouttensor/kernels"
)

func main() {
	if err := run("."); err != nil {
		log.Fatal("kernelgen: ", err)
	}
}

func run(dir string) error {
	for name, text := range headers() {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	var (
		failures [kernels.FamilyCount]error
		builds   sync.WaitGroup
	)
	for family := range kernels.FamilyCount {
		builds.Go(func() { failures[family] = image{dir, family}.refresh() })
	}
	builds.Wait()
	return errors.Join(failures[:]...)
}
