package cuda

import (
	"sync"

	"github.com/layouttensor/layouttensor/internal/cuda/driver"
	"github.com/layouttensor/layouttensor/kernels"
)

// library loads each image and finds each kernel on first use.
type library struct {
	ctx       driver.Context
	mu        sync.Mutex
	modules   map[kernels.Family]driver.Module
	functions map[kernels.Kernel]driver.Function
}

func newLibrary(ctx driver.Context) *library {
	return &library{ctx: ctx, modules: map[kernels.Family]driver.Module{}, functions: map[kernels.Kernel]driver.Function{}}
}

func (l *library) function(kernel kernels.Kernel) (driver.Function, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if f, ok := l.functions[kernel]; ok {
		return f, nil
	}
	module, err := l.module(kernel.Family)
	if err != nil {
		return 0, err
	}
	f, err := l.ctx.Function(module, kernel.String())
	if err == nil {
		l.functions[kernel] = f
	}
	return f, err
}

func (l *library) module(family kernels.Family) (driver.Module, error) {
	if module, ok := l.modules[family]; ok {
		return module, nil
	}
	image, err := family.Image()
	if err != nil {
		return 0, err
	}
	module, err := l.ctx.Load(image)
	if err == nil {
		l.modules[family] = module
	}
	return module, err
}
