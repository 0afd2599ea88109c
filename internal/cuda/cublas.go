package cuda

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/layouttensor/layouttensor/internal/cuda/driver"
	"github.com/layouttensor/layouttensor/internal/fault"
)

const cublasVariable = "LAYOUTTENSOR_CUBLAS"

// cublas remembers the library that each value of the variable led to.
type cublas struct {
	absent bool
	mu     sync.Mutex
	opened map[string]*driver.BLAS
}

// blas loads cuBLAS on first use. It returns nil if products are left to our kernels.
func (b *Backend) blas() (blas *driver.BLAS, err error) {
	setting := os.Getenv(cublasVariable)
	if setting == "off" || b.cublas.absent {
		return nil, nil
	}
	b.cublas.mu.Lock()
	defer b.cublas.mu.Unlock()
	if blas, ok := b.cublas.opened[setting]; ok {
		return blas, nil
	}
	err = b.withRoom(func() error {
		blas, err = openBLAS(b.ctx, setting)
		return err
	})
	if err == nil {
		b.cublas.opened[setting] = blas
	}
	return blas, err
}

func openBLAS(ctx driver.Context, path string) (*driver.BLAS, error) {
	if path != "" {
		blas, err := driver.OpenBLAS(ctx, path)
		if err != nil {
			return nil, fmt.Errorf("%s is %q, and must be off or the path of a cuBLAS that loads: %w", cublasVariable, path, err)
		}
		return blas, nil
	}
	for _, name := range driver.BLASLibraries {
		// A library may be missing, or too new for the driver. But a lack of memory
		// passes, and must not decide which kernels run from then on.
		if blas, err := driver.OpenBLAS(ctx, name); err == nil || errors.Is(err, fault.ErrOutOfMemory) {
			return blas, err
		}
	}
	return nil, nil
}
