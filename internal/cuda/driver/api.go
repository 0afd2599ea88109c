package driver

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// An entry is a function of the driver.
type entry struct {
	name    string
	address uintptr
	// optional lets an older driver lack the function, whose address is then zero.
	optional bool
}

var entries []*entry

func declare(name string) *entry {
	entries = append(entries, &entry{name: name})
	return entries[len(entries)-1]
}

func declareOptional(name string) *entry {
	e := declare(name)
	e.optional = true
	return e
}

// The names are exact. Without _v2 several are older functions with 32-bit sizes,
// and later suffixes change the arguments.
var (
	cuInit              = declare("cuInit")
	cuGetErrorString    = declare("cuGetErrorString")
	cuCtxSetCurrent     = declare("cuCtxSetCurrent")
	cuStreamSynchronize = declare("cuStreamSynchronize")
	cuMemAlloc          = declare("cuMemAlloc_v2")
	cuMemFree           = declare("cuMemFree_v2")
	cuMemHostAlloc      = declare("cuMemHostAlloc")
	cuMemcpyHtoDAsync   = declare("cuMemcpyHtoDAsync_v2")
	cuMemcpyDtoHAsync   = declare("cuMemcpyDtoHAsync_v2")
	cuMemcpyDtoDAsync   = declare("cuMemcpyDtoDAsync_v2")
	cuModuleLoadDataEx  = declare("cuModuleLoadDataEx")
	cuModuleUnload      = declare("cuModuleUnload")
	cuModuleGetFunction = declare("cuModuleGetFunction")
	cuLaunchKernel      = declare("cuLaunchKernel")
	cuEventCreate       = declare("cuEventCreate")
	cuEventRecord       = declare("cuEventRecord")
	cuEventSynchronize  = declare("cuEventSynchronize")
)

// Values from cuda.h.
const (
	attributeMultiprocessors = 16
	attributeMajor           = 75
	attributeMinor           = 76
	limitL2Fetch             = 5
	streamNonBlocking        = 1
	eventDisableTiming       = 2
	jitErrorLog              = 5
	jitErrorLogSize          = 6
)

var initialise = sync.OnceValue(func() error {
	library, err := openLibrary(driverLibrary)
	if err != nil {
		return fmt.Errorf("no NVIDIA driver could be loaded: %w", err)
	}
	for _, e := range entries {
		if e.address, err = findSymbol(library, e.name); err != nil && !e.optional {
			return fmt.Errorf("the NVIDIA driver lacks %s: %w", e.name, err)
		}
	}
	return cuInit.call(0)
})

// call keeps what its arguments point to alive and in place.
//
//go:uintptrescapes
func (e *entry) call(args ...uintptr) error {
	result, _, _ := purego.SyscallN(e.address, args...)
	if code := int32(result); code != 0 {
		return &Error{Call: e.name, Code: int(code), Text: describe(code)}
	}
	return nil
}

func describe(code int32) string {
	var text *byte
	if purego.SyscallN(cuGetErrorString.address, uintptr(code), uintptr(unsafe.Pointer(&text))); text == nil {
		return "unknown error"
	}
	return goString(text)
}

func goString(text *byte) string {
	length := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(text), length)) != 0 {
		length++
	}
	return string(unsafe.Slice(text, length))
}
