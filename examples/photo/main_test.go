package main

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/explain"
	"github.com/layouttensor/layouttensor/internal/test/devicetest"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/tensorio"
)

var small = image.Rect(0, 0, 37, 23)

func painted(img draw.Image, alpha uint16) image.Image {
	for i := range small.Dx() * small.Dy() {
		img.Set(i%small.Dx(), i/small.Dx(), color.NRGBA64{R: uint16(77 * i), G: uint16(1234 * i), B: 40000, A: alpha | uint16(999*i)})
	}
	return img
}

func asPNG(t *testing.T, img image.Image) []byte {
	var file bytes.Buffer
	require.NoError(t, png.Encode(&file, img))
	return file.Bytes()
}

func asJPEG(t *testing.T, img image.Image) []byte {
	var file bytes.Buffer
	require.NoError(t, jpeg.Encode(&file, img, nil))
	return file.Bytes()
}

func saved(t *testing.T, contents []byte) []string {
	path := filepath.Join(t.TempDir(), "photo")
	require.NoError(t, os.WriteFile(path, contents, 0o600))
	return []string{path}
}

func TestEveryKindOfPhotoTakesOneLaunch(t *testing.T) {
	const opaque = 0xffff
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		for _, c := range []struct {
			file []byte
			want string
		}{
			{asJPEG(t, painted(image.NewRGBA(small), opaque)), "RGB uint8 (23,37,3)"},
			{asJPEG(t, painted(image.NewGray(small), opaque)), "Gray uint8 (23,37,1)"},
			{asPNG(t, painted(image.NewRGBA(small), opaque)), "RGB uint8 (23,37,3)"},
			{asPNG(t, painted(image.NewNRGBA(small), 0)), "NRGBA uint8 (23,37,4)"},
			{asPNG(t, painted(image.NewGray16(small), opaque)), "Gray uint16 (23,37,1)"},
			{asPNG(t, painted(image.NewRGBA64(small), opaque)), "RGB uint16 (23,37,3)"},
			{asPNG(t, painted(image.NewNRGBA64(small), 0)), "NRGBA uint16 (23,37,4)"},
			{asPNG(t, painted(image.NewPaletted(small, color.Palette{color.Transparent, color.NRGBA{9, 99, 199, 200}}), 0)), "NRGBA uint8 (23,37,4)"},
		} {
			var out strings.Builder
			require.NoError(t, run(&out, dev, saved(t, c.file), options{size: 8}), c.want)
			assert.Contains(t, out.String(), c.want)
			assert.Contains(t, out.String(), "float32 (3,23,37):(851,37,1)")
			assert.Equal(t, 1, strings.Count(out.String(), "launch:"), out.String())
		}
	})
}

func TestAGPUPlansOneLaunchAtFullSize(t *testing.T) {
	gpu := explain.GPU()
	for _, channels := range []int{1, 3, 4} {
		pixels := tensor.Zeros[uint8](gpu, 3000, 4000, channels)
		launches, err := explain.Launches(gpu, func() error { return normalise(pixels).Err() })
		require.NoError(t, err)
		assert.Len(t, launches, 1, launches)
	}
}

func TestTheSavedResultHasTheRightValues(t *testing.T) {
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		redAndClear := &image.NRGBA{Pix: []uint8{255, 0, 0, 255, 0, 0, 0, 0}, Stride: 8, Rect: image.Rect(0, 0, 2, 1)}
		path := filepath.Join(t.TempDir(), "result.npy")
		require.NoError(t, run(io.Discard, dev, saved(t, asPNG(t, redAndClear)), options{npy: path, size: 8}))
		result, err := tensorio.LoadNPY[float32](dev, path)
		require.NoError(t, err)
		values, err := result.ToSlice()
		require.NoError(t, err)
		assert.InDeltaSlice(t, []float32{2.24891, 2.24891, -2.03571, 2.42857, -1.80444, 2.64}, values, 1e-5)
		require.Error(t, check(redAndClear, ops.AddScalar(result, 0.1), 1.0/255))
	})
}

func TestWithoutAFileAPictureIsDrawn(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out, device.Default(), nil, options{size: 512}))
	assert.Contains(t, out.String(), "(3,1080,1920)")
	assert.Contains(t, out.String(), "sheet of 1024 × 576 pixels")
}

func TestBadFilesAreRefused(t *testing.T) {
	whole := asPNG(t, painted(image.NewRGBA(small), 0))
	huge := bytes.Clone(whole)
	binary.BigEndian.PutUint64(huge[16:], 500_000<<32|400_000)
	binary.BigEndian.PutUint32(huge[29:], crc32.ChecksumIEEE(huge[12:29]))
	for want, paths := range map[string][]string{
		"not a JPEG or PNG":      saved(t, []byte("dear diary")),
		"cannot be decoded":      saved(t, whole[:len(whole)/2]),
		"500000 × 400000 pixels": saved(t, huge),
		"missing.png":            {filepath.Join(t.TempDir(), "missing.png")},
		"one photo at most":      {"a.png", "b.png"},
	} {
		assert.ErrorContains(t, run(io.Discard, device.CPU(), paths, options{size: 8}), want)
	}
}

func TestTheSheetShowsAStepFourWays(t *testing.T) {
	// The left half is grey, from stripes that must not alias. The right is a red that is hidden, and so white.
	photo := image.NewNRGBA(image.Rect(0, 0, 64, 32))
	for i := range 32 * 32 {
		grey := uint8(i / 32 % 2 * 128)
		photo.SetNRGBA(i%32, i/32, color.NRGBA{R: grey, G: grey, B: grey, A: 255})
		photo.SetNRGBA(32+i%32, i/32, color.NRGBA{R: 255})
	}
	devicetest.Each(t, func(t *testing.T, dev *device.Device) {
		path := filepath.Join(t.TempDir(), "sheet.png")
		require.NoError(t, run(io.Discard, dev, saved(t, asPNG(t, photo)), options{png: path, size: 32}))
		picture, err := load(path)
		require.NoError(t, err)
		require.Equal(t, image.Rect(0, 0, 64, 32), picture.Bounds())
		for corner, want := range map[image.Point][]uint8{
			{0, 0}:   {64, 64, 64, 64, 88, 231, 255, 255, 255, 255},
			{32, 0}:  {64, 64, 69, 88, 132, 187, 231, 250, 255, 255},
			{0, 16}:  {64, 64, 59, 40, 44, 255, 255, 255, 255, 255},
			{32, 16}: {0, 0, 0, 96, 255, 255, 96, 0, 0, 0},
		} {
			for i, x := range []int{0, 12, 13, 14, 15, 16, 17, 18, 19, 31} {
				r, g, b, _ := picture.At(corner.X+x, corner.Y+8).RGBA()
				assert.InDeltaSlice(t, []uint8{want[i], want[i], want[i]}, []uint32{r >> 8, g >> 8, b >> 8}, 1, "column %d from %v", x, corner)
			}
		}
	})
}

func TestThePhotoIsNeverWrittenOver(t *testing.T) {
	contents := asPNG(t, painted(image.NewRGBA(small), 0))
	paths, other := saved(t, contents), filepath.Join(t.TempDir(), "other")
	link := filepath.Join(filepath.Dir(paths[0]), "link.png")
	require.NoError(t, os.Link(paths[0], link))
	alias := filepath.Join(t.TempDir(), "alias")
	require.NoError(t, os.Symlink(filepath.Dir(other), alias))
	for _, c := range []struct {
		o    options
		want string
	}{
		{options{png: paths[0], size: 8}, "is not written over"},
		{options{png: link, size: 8}, "is not written over"},
		{options{npy: link, size: 8}, "is not written over"},
		{options{npy: other, png: other, size: 8}, "the same file"},
		{options{npy: other, png: filepath.Join(alias, "other"), size: 8}, "the same file"},
		{options{png: other}, "-size is 0"},
	} {
		require.ErrorContains(t, run(io.Discard, device.CPU(), paths, c.o), c.want)
	}
	after, err := os.ReadFile(paths[0])
	require.NoError(t, err)
	assert.Equal(t, contents, after)
}
