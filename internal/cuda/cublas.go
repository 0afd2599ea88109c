package cuda

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cuda/driver"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/fault"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

const cublasVariable = "LAYOUTTENSOR_CUBLAS"

// lowerPrecision has the variables that make cuBLAS compute a kind in TF32, or emulate it,
// whatever the math mode that it is given.
var lowerPrecision = [...]struct {
	variable string
	kind     dtype.Kind
}{
	{"NVIDIA_TF32_OVERRIDE", dtype.Float32},
	{"CUBLAS_EMULATE_SINGLE_PRECISION", dtype.Float32},
	{"CUBLAS_EMULATE_DOUBLE_PRECISION", dtype.Float64},
}

// inexact has the kinds for which such a variable has been seen. cuBLAS may have read it, so
// unsetting it does not help.
var inexact [dtype.Count]atomic.Bool

func cublasIsExact(kind dtype.Kind) bool {
	for _, lower := range lowerPrecision {
		if value := os.Getenv(lower.variable); value != "" && value != "0" {
			inexact[lower.kind].Store(true)
		}
	}
	return !inexact[kind].Load()
}

// cublas remembers the library that each value of the variable led to. Each stream has its own, since
// a handle's workspace serves one product at a time.
type cublas struct {
	mu     sync.Mutex
	opened map[string]*driver.BLAS
	// search paces the looks for a library, while none has started.
	search backoff
}

// BLAS loads cuBLAS on first use. It returns nil if a product is left to our kernels.
func (q *Queue) BLAS(kind dtype.Kind) (*driver.BLAS, error) {
	blas, err := q.chooseBLAS(kind)
	if q.batch != nil && q.batch.script != nil {
		q.batch.script.noteBLAS(kind, blas)
	}
	return blas, err
}

func (q *Queue) chooseBLAS(kind dtype.Kind) (*driver.BLAS, error) {
	setting := os.Getenv(cublasVariable)
	if setting == "off" || q.card.standIn || setting == "" && q.matchesBLAS(kind) {
		return nil, nil
	}
	blas, err := q.loadBLAS(setting)
	if err != nil || !cublasIsExact(kind) {
		return nil, err
	}
	return blas, nil
}

// matchesBLAS reports whether our kernels are known to be as fast as cuBLAS. They then come first,
// since they also take a product's neighbours under Fuse, and are faster at odd sizes.
func (q *Queue) matchesBLAS(kind dtype.Kind) bool {
	return q.card.goCapability == launch.Hopper && kind.Size() < dtype.Float32.Size()
}

func (q *Queue) loadBLAS(setting string) (blas *driver.BLAS, err error) {
	c := &q.stream.cublas
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.opened[setting] != nil || setting == "" && !c.search.due() {
		return c.opened[setting], nil
	}
	err = q.card.withRoom(func() error {
		blas, err = openBLAS(q.stream.ctx, setting)
		return err
	})
	if err != nil {
		c.search = backoff{}
		return nil, err
	}
	c.opened[setting] = blas
	return blas, nil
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
		// must not decide which kernels run, and with that how results are rounded.
		if blas, err := driver.OpenBLAS(ctx, name); err == nil || errors.Is(err, fault.ErrOutOfMemory) {
			return blas, err
		}
	}
	return nil, nil
}

// Gemm queues a call of cuBLAS, for the op of that name.
func (q *Queue) Gemm(name string, blas *driver.BLAS, call *driver.Gemm) error {
	q.Trace(func() backend.Trace {
		return backend.Trace{Op: name, Kernel: call.Function(), Grid: [3]int{call.Count, 1, 1}, Block: [3]int{call.M, call.N, 1}}
	})
	// A card does some tens of multiplications in the time that it moves a byte.
	work := call.Count * (call.M*call.N*call.K/32 + (call.M+call.N)*call.K*call.Kind.Size())
	if err := q.expect(work); err != nil {
		return err
	}
	// Code that shares the context could not wait for it while a call is being captured.
	if q.batch != nil && !q.card.streams.shared.Load() {
		step := q.batch.hold(nil)
		step.BLAS, step.Gemm = blas, new(*call)
		return nil
	}
	if err := q.flush(); err != nil {
		return err
	}
	return q.card.withRoom(func() error { return blas.Multiply(call) })
}
