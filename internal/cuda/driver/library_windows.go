package driver

import "syscall"

func openLibrary() (uintptr, error) {
	library, err := syscall.LoadLibrary("nvcuda.dll")
	return uintptr(library), err
}

func findSymbol(library uintptr, name string) (uintptr, error) {
	return syscall.GetProcAddress(syscall.Handle(library), name)
}
