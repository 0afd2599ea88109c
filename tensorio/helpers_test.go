package tensorio_test

import (
	"bytes"
	"embed"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/tensorio"
)

// The scripts in testdata write the fixtures with NumPy and the safetensors package.
//
//go:embed testdata
var fixtures embed.FS

func fixture(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := fixtures.ReadFile("testdata/" + name)
	require.NoError(tb, err)
	return data
}

func tempFile(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "array.npy")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func contents(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// withHeader returns a version 1.0 file with any text for its header.
func withHeader(text string, payload ...byte) []byte {
	file := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(text)))
	return append(append(file, text...), payload...)
}

func withShape(shape string, payload ...byte) []byte {
	return withHeader("{'descr': '<f4', 'fortran_order': False, 'shape': "+shape+", }\n", payload...)
}

// stream hides the length of data.
func stream(data []byte) io.Reader { return struct{ io.Reader }{bytes.NewReader(data)} }

func decoded[T tensor.Element](t require.TestingT, dev *device.Device, data []byte) *tensor.Tensor[T] {
	a, err := tensorio.ReadNPY[T](dev, bytes.NewReader(data))
	require.NoError(t, err)
	return a
}

func encoded[T tensor.Element](t require.TestingT, a *tensor.Tensor[T]) []byte {
	var file bytes.Buffer
	require.NoError(t, tensorio.WriteNPY(&file, a))
	return file.Bytes()
}

func counting(dev *device.Device, shape ...int) *tensor.Tensor[float32] {
	size := 1
	for _, n := range shape {
		size *= n
	}
	return tensor.Arange[float32](dev, size).Reshape(shape...)
}

func bytesAllocatedBy(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }
