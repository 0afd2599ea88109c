package tensorio

import (
	"errors"
	"fmt"
	"io"
)

var (
	// ErrFormat reports input in another format, a damaged header, or a shape
	// that no tensor can have.
	ErrFormat = errors.New("bad file format")
	// ErrType reports an element type that is not the one asked for, or that
	// tensors and the format do not share.
	ErrType = errors.New("wrong element type")
	// ErrTruncated reports input that ends before the array does. If it has no
	// bytes at all, as after the last array of a stream, the error also matches
	// io.EOF.
	ErrTruncated = errors.New("truncated input")
)

// endedEarly reports whether io.ReadFull ran out of input.
func endedEarly(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// onPath names a call in an error.
func onPath(op, path string) string { return fmt.Sprintf("%s(%q)", op, path) }
