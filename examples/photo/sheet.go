package main

import (
	"bytes"
	"image"
	"image/png"
	"math"
	"os"

	"github.com/layouttensor/layouttensor/device"
	"github.com/layouttensor/layouttensor/interop/tensorimage"
	"github.com/layouttensor/layouttensor/nn"
	"github.com/layouttensor/layouttensor/ops"
	"github.com/layouttensor/layouttensor/tensor"
)

type singles = *tensor.Tensor[float32]

// fitting returns the height and width with which a photo keeps its proportions, and has a longer side of size.
func fitting(bounds image.Rectangle, size int) [2]int {
	scale := float64(size) / float64(max(bounds.Dx(), bounds.Dy()))
	scaled := func(n int) int { return max(int(math.Round(float64(n)*scale)), 1) }
	return [2]int{scaled(bounds.Dy()), scaled(bounds.Dx())}
}

// filter slides each of (n, size, size) kernels over each of (C, H, W) planes, and gives (C, n, H, W). Past the
// edges the outer pixels go on, where zeros would darken a blur and count as an edge.
func filter(planes, kernels singles) singles {
	r := kernels.Dim(-1) / 2
	padded := ops.PadEdge(planes, 0, 0, r, r, r, r)
	return nn.Conv2D(padded.Unsqueeze(1), kernels.Unsqueeze(1), nn.ConvOptions{})
}

// blur is a Gaussian of 7 × 7 pixels, with the weights of Pascal's triangle.
func blur(planes singles) singles {
	row := ops.DivScalar(tensor.FromSlice(planes.Device(), []float32{1, 6, 15, 20, 15, 6, 1}, 1, 1, 7), 64)
	return filter(planes, ops.Mul(row, row.Reshape(1, 7, 1))).Squeeze(1)
}

// edges is the length of Sobel's gradient, in the channel where that is greatest.
func edges(planes singles) singles {
	across := tensor.FromSlice(planes.Device(), []float32{-1, 0, 1, -2, 0, 2, -1, 0, 1}, 1, 3, 3)
	slopes := filter(planes, ops.Concat(0, across, across.Permute(0, 2, 1)))
	return ops.Max(ops.Hypot(slopes.Select(1, 0), slopes.Select(1, 1)), 0).BroadcastTo(planes.Shape()...)
}

// sheet takes (H, W, 4) bytes, whose colours are premultiplied, to four RGB pictures of a new size. Above are
// the photo and its blur, and below it is sharpened, beside its edges.
var sheet = ops.Fuse(func(pixels *tensor.Tensor[uint8], size [2]int) *tensor.Tensor[uint8] {
	// Resize reads the bytes as they lie. Being premultiplied, a hidden colour cannot bleed into its neighbours.
	small := ops.Cast[float32](nn.Resize(pixels.MoveAxis(-1, 0), nn.ResizeOptions{Size: size}))
	plain := ops.AddScalar(ops.Sub(small.Narrow(0, 0, 3), small.Narrow(0, 3, 4)), 255) // over white
	blurred := blur(plain)
	sharpened := ops.Add(plain, ops.Sub(plain, blurred))
	all := ops.Concat(1, ops.Concat(2, plain, blurred), ops.Concat(2, sharpened, edges(plain)))
	return ops.Cast[uint8](ops.Round(all)).MoveAxis(0, -1) // the cast clamps
})

func drawSheet(dev *device.Device, photo image.Image, size int) (image.Image, error) {
	pixels := tensorimage.FromImage[uint8](dev, photo, tensorimage.RGBA)
	return tensorimage.ToImage(sheet(pixels, fitting(photo.Bounds(), size)), tensorimage.RGB)
}

func savePNG(path string, picture image.Image) error {
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o666)
}
