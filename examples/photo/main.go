// Photo prepares a photo for a neural network: from height × width × channels in bytes
// to channels × height × width in float32, normalised with ImageNet's means and standard
// deviations. That is one fused kernel, on the GPU if there is one. It then resizes the
// photo, and draws it four times on one sheet: plain, blurred, sharpened, and as its edges.
//
//	go run ./examples/photo [-o result.npy] [-png sheet.png] [-size 512] [photo.jpg | photo.png]
//
// Without a file it draws a picture of its own. Grey is repeated in the three channels,
// transparent pixels are laid over white, and 16-bit samples keep their precision. Pixels
// are taken in the order of the file: EXIF orientation and colour profiles are not applied,
// so a phone's portrait may come out on its side.
package main

import (
	"errors"
	"flag"
	"fmt"
	"image"
	"image/color"
	"io"
	"log"
	"math"
	"os"
	"path/filepath"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/interop/tensorimage"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
	"github.com/layouttensor/layouttensor/tensorio"
)

var (
	means      = []float32{0.485, 0.456, 0.406}
	deviations = []float32{0.229, 0.224, 0.225}
)

// normalise takes (H,W,C) samples with 1, 3 or 4 channels to (3,H,W). Permute and Slice
// are views and the ops are lazy, so nothing runs before Eval.
func normalise[T tensorimage.Sample](pixels *tensor.Tensor[T]) *tensor.Tensor[float32] {
	dev, planes := pixels.Device(), ops.Lazy(pixels).Permute(2, 0, 1)
	intensity := func(channels tensor.Range) *tensor.Tensor[float32] {
		return ops.MulScalar(ops.Cast[float32](planes.Slice(channels)), 1/float32(^T(0)))
	}
	colour := intensity(tensor.Until(min(planes.Dim(0), 3)))
	if planes.Dim(0) == 4 {
		colour = ops.AddScalar(ops.Mul(ops.SubScalar(colour, 1), intensity(tensor.From(3))), 1)
	}
	centred := ops.Sub(colour, tensor.FromSlice(dev, means, 3, 1, 1))
	return ops.Eval(ops.Div(centred, tensor.FromSlice(dev, deviations, 3, 1, 1)))
}

// formatOf picks the fewest channels that hold the photo, and says whether they need 16 bits.
func formatOf(photo image.Image) (format tensorimage.Format, deep bool) {
	model := photo.ColorModel()
	deep = model == color.Gray16Model || model == color.RGBA64Model || model == color.NRGBA64Model
	if model == color.GrayModel || model == color.Gray16Model {
		return tensorimage.Gray, deep
	}
	if known, ok := photo.(interface{ Opaque() bool }); ok && known.Opaque() {
		return tensorimage.RGB, deep
	}
	return tensorimage.NRGBA, deep
}

func prepare[T tensorimage.Sample](out io.Writer, dev *device.Device, photo image.Image, format tensorimage.Format) (*tensor.Tensor[float32], error) {
	pixels := tensorimage.FromImage[T](dev, photo, format)
	if err := pixels.Err(); err != nil {
		return nil, err
	}
	fmt.Fprintf(out, "%v %T %v on %v\n", format, T(0), pixels.Layout(), dev)
	stop := dev.Trace(func(l device.Launch) { fmt.Fprintln(out, "  launch:", l) })
	result := normalise(pixels)
	stop()
	return result, check(photo, result, 1/float64(^T(0)))
}

// check compares with the photo's own At. That has 16 bits, and a sample may be a step off.
func check(photo image.Image, result *tensor.Tensor[float32], step float64) error {
	got, err := result.ToSlice()
	bounds := photo.Bounds()
	for i := range len(got) / 3 {
		x, y := i%bounds.Dx(), i/bounds.Dx()
		r, g, b, a := photo.At(bounds.Min.X+x, bounds.Min.Y+y).RGBA()
		for c, sample := range [3]uint32{r, g, b} {
			want := float64(sample+0xffff-a) / 0xffff
			have := float64(got[c*len(got)/3+i]*deviations[c] + means[c])
			if !(math.Abs(have-want) <= step+1e-6) {
				return fmt.Errorf("channel %d of pixel (%d,%d) stands for %.6f, and the photo has %.6f", c, x, y, have, want)
			}
		}
	}
	return err
}

// options are the flags. An empty path saves nothing.
type options struct {
	npy, png string
	size     int
}

// maxSize keeps the sheet within maxPixels.
const maxSize = 1 << 13

// validate refuses what would fail late, or lose a file.
func (o options) validate(paths []string) error {
	switch {
	case len(paths) > 1:
		return errors.New("expected one photo at most, after the flags")
	case o.size < 1 || o.size > maxSize:
		return fmt.Errorf("-size is %d, and must be from 1 to %d", o.size, maxSize)
	case len(paths) == 1 && (sameFile(paths[0], o.npy) || sameFile(paths[0], o.png)):
		return fmt.Errorf("%s is the photo, and is not written over: name another file", paths[0])
	case o.npy != "" && o.png != "" && sameFile(o.npy, o.png):
		return errors.New("-o and -png name the same file")
	}
	return nil
}

// sameFile sees through links. The file need not exist yet.
func sameFile(a, b string) bool {
	return sameEntry(a, b) || filepath.Base(a) == filepath.Base(b) && sameEntry(filepath.Dir(a), filepath.Dir(b))
}

func sameEntry(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func run(out io.Writer, dev *device.Device, paths []string, o options) error {
	err := o.validate(paths)
	if err != nil {
		return err
	}
	var photo image.Image
	if len(paths) == 0 {
		photo = sunset()
	} else if photo, err = load(paths[0]); err != nil {
		return err
	}
	format, deep := formatOf(photo)
	convert := prepare[uint8]
	if deep {
		convert = prepare[uint16]
	}
	result, err := convert(out, dev, photo, format)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "normalised float32 %v, with the channel means %.3f\n", result.Layout(), ops.Mean(result, 1, 2))
	fmt.Fprintln(out, "every pixel agrees with package image, in the file's order: EXIF orientation is not applied")
	if o.npy != "" {
		if err := tensorio.SaveNPY(o.npy, result); err != nil {
			return err
		}
	}

	picture, err := drawSheet(dev, photo, o.size)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "resized, blurred, sharpened and outlined on a sheet of %d × %d pixels\n", picture.Bounds().Dx(), picture.Bounds().Dy())
	if o.png == "" {
		fmt.Fprintln(out, "to see it, add -png sheet.png")
		return nil
	}
	return savePNG(o.png, picture)
}

func main() {
	var o options
	flag.StringVar(&o.npy, "o", "", "save the normalised photo as this .npy `file`")
	flag.StringVar(&o.png, "png", "", "save the sheet as this PNG `file`")
	flag.IntVar(&o.size, "size", 512, "the longer side of each picture on the sheet, in `pixels`")
	flag.Parse()
	log.SetFlags(0)
	if err := run(os.Stdout, device.Default(), flag.Args(), o); err != nil {
		log.Fatal("photo: ", err)
	}
}
