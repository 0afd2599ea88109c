package viz

import (
	"fmt"
	"image/color"
	"math"
)

const (
	paper = "#ffffff"
	ink   = "#1b1f24"
	// faint is for headings and outlines on paper.
	faint = "#636c76"
)

// A paint is a cell's colour, and one for text that is legible on it.
type paint struct{ fill, text string }

var idle = paint{"#eceef1", faint}

// palette has eight hues in each of four tones. Neighbours in it are far apart in hue.
var palette = func() (paints [32]paint) {
	const hues = 8
	tones := [...]struct {
		lightness, chroma, firstHue float64
		text                        string
	}{{0.83, 0.10, 250, ink}, {0.70, 0.13, 272, ink}, {0.92, 0.075, 272, ink}, {0.50, 0.11, 250, paper}}
	for i := range paints {
		tone := tones[i/hues]
		c := oklch(tone.lightness, tone.chroma, tone.firstHue+float64(i*3%hues)*360/hues)
		paints[i] = paint{fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B), tone.text}
	}
	return paints
}()

func paintOf(group int) paint {
	if group < 0 {
		return idle
	}
	return palette[group%len(palette)]
}

// oklch converts a colour from the polar form of Björn Ottosson's Oklab, in which equal
// steps look equal. The hue is in degrees. What sRGB cannot show is clipped.
func oklch(lightness, chroma, hue float64) color.RGBA {
	sin, cos := math.Sincos(hue * math.Pi / 180)
	cone := func(a, b float64) float64 {
		root := lightness + chroma*(a*cos+b*sin)
		return root * root * root
	}
	l, m, s := cone(0.3963377774, 0.2158037573), cone(-0.1055613458, -0.0638541728), cone(-0.0894841775, -1.2914855480)
	return color.RGBA{
		R: srgb(4.0767416621*l - 3.3077115913*m + 0.2309699292*s),
		G: srgb(-1.2684380046*l + 2.6097574011*m - 0.3413193965*s),
		B: srgb(-0.0041960863*l - 0.7034186147*m + 1.7076147010*s),
		A: math.MaxUint8,
	}
}

func srgb(linear float64) uint8 {
	encoded := 12.92 * linear
	if linear > 0.0031308 {
		encoded = 1.055*math.Pow(linear, 1/2.4) - 0.055
	}
	return uint8(math.Round(math.MaxUint8 * min(max(encoded, 0), 1)))
}
