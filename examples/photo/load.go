package main

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	_ "image/jpeg"
	_ "image/png"
	"io"
	"math"
	"os"
)

// maxPixels is more than a phone's largest photo. The result takes 12 bytes for each.
const maxPixels = 1 << 28

// load reads the header first, since a decoder allocates whatever that claims.
func load(path string) (image.Image, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var header bytes.Buffer
	config, _, err := image.DecodeConfig(io.TeeReader(file, &header))
	if err != nil {
		return nil, fmt.Errorf("%s is not a JPEG or PNG file that can be read: %w", path, err)
	}
	if pixels := int64(config.Width) * int64(config.Height); pixels < 1 || pixels > maxPixels {
		return nil, fmt.Errorf("%s claims %d × %d pixels, and this example takes from 1 to %d", path, config.Width, config.Height, maxPixels)
	}
	photo, _, err := image.Decode(io.MultiReader(&header, file))
	if err != nil {
		return nil, fmt.Errorf("%s cannot be decoded: %w", path, err)
	}
	return photo, nil
}

// sunset stands in for a photo.
func sunset() image.Image {
	const width, height = 1920, 1080
	photo := image.NewRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			glow := math.Exp(-math.Hypot(float64(x-width/2), float64(y-height*3/4)) / height)
			pixel := color.RGBA{R: uint8(255 * glow), G: uint8(220 * glow * glow), B: uint8(160 - 140*y/height), A: 255}
			if hills := 800 + 50*math.Sin(float64(x)/170) + 15*math.Sin(float64(x)/37); float64(y) > hills {
				// The furrows are too fine for a smaller picture, and would alias.
				pixel = color.RGBA{R: 30, G: uint8(20 + 60*((x+y)/2%2)), B: 40, A: 255}
			} else if glow > 0.85 {
				pixel = color.RGBA{R: 255, G: 245, B: 200, A: 255}
			}
			photo.SetRGBA(x, y, pixel)
		}
	}
	return photo
}
