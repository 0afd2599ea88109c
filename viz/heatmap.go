package viz

import (
	"image"
	"image/color"
	"math"
	"slices"

	"github.com/layouttensor/layouttensor/internal/core"
	"github.com/layouttensor/layouttensor/internal/display"
	"github.com/layouttensor/layouttensor/internal/dtype"
	"github.com/layouttensor/layouttensor/tensor"
)

const (
	// maxSamples is the most elements along a side of a heat map.
	maxSamples  = 512
	maxMatrices = 64
	// maxSide is the most pixels along an element, and the fewest along a matrix.
	maxSide    = 32
	frameWidth = 3
	dashLength = 6
)

var (
	frameColour = color.RGBA{48, 54, 61, 255}
	dashColour  = color.RGBA{255, 255, 255, 255}

	nanColour      = color.RGBA{255, 0, 255, 255}
	plusInfColour  = color.RGBA{235, 45, 30, 255}
	minusInfColour = color.RGBA{205, 205, 205, 255}
)

// scale rises evenly in lightness, so it can be read without telling hues apart.
var scale = func() (colours [256]color.RGBA) {
	for i := range colours {
		x := float64(i) / float64(len(colours)-1)
		colours[i] = oklch(0.3+0.62*x, 0.09+0.25*(x-0.4)*(x-0.4), 310-205*x)
	}
	return colours
}()

// Heatmap returns a picture of a tensor in which the lowest finite element is dark
// purple, and the highest yellow. If those are equal, they are teal, the middle of that
// scale. NaN is magenta, +Inf red and -Inf grey. The matrices of a tensor with more than
// two axes stand side by side, in reading order.
//
// A picture has room for 512 elements along a side, and for 64 matrices. Of more, it
// shows evenly spaced ones, and its frame is dashed. The rest are not read, so they
// may hide a NaN or an extreme.
func Heatmap[T tensor.Element](t *tensor.Tensor[T]) (image.Image, error) {
	return heatmap((*core.Typed[T])(t).Untyped(), dtype.Of[T]())
}

func heatmap(t *core.Tensor, kind dtype.Kind) (image.Image, error) {
	const op = "Heatmap"
	shape, err := shapeOf(op, t)
	if err != nil {
		return nil, err
	}
	if slices.Contains(shape, 0) {
		return framed(image.Point{}, false), nil
	}
	shown, m := sample(shape)
	values, err := shown.Fetch(op, t, kind)
	if err != nil {
		return nil, err
	}
	numbers := make([]float64, len(values))
	for i, v := range values {
		numbers[i] = dtype.ToFloat64(kind, v)
	}
	return m.draw(numbers, !slices.Equal(shown.Shape(), shape)), nil
}

// A mosaic is matrices of one size, side by side.
type mosaic struct{ rows, columns, across, down int }

// sample chooses the positions to show, and how to arrange them.
func sample(shape []int) (display.Excerpt, mosaic) {
	shown, matrices := make(display.Excerpt, len(shape)), 1
	outer := max(len(shape)-2, 0)
	for axis, size := range slices.Backward(shape[:outer]) {
		shown[axis] = spread(size, maxMatrices/matrices)
		matrices *= len(shown[axis])
	}
	m := mosaic{rows: 1, columns: 1, across: int(math.Ceil(math.Sqrt(float64(matrices))))}
	m.down = (matrices-1)/m.across + 1
	if axis := len(shape) - 2; axis >= 0 {
		shown[axis] = spread(shape[axis], maxSamples/m.down)
		m.rows = len(shown[axis])
	}
	if axis := len(shape) - 1; axis >= 0 {
		shown[axis] = spread(shape[axis], maxSamples/m.across)
		m.columns = len(shown[axis])
	}
	return shown, m
}

// spread returns at most limit positions, evenly from the first of an axis to its last.
func spread(size, limit int) []int {
	positions := make([]int, min(size, limit))
	steps := len(positions) - 1
	for i := 1; i <= steps; i++ {
		positions[i] = (size-1)/steps*i + (size-1)%steps*i/steps
	}
	return positions
}

func (m mosaic) draw(numbers []float64, sampled bool) image.Image {
	side := min(maxSamples/max(m.columns*m.across, m.rows*m.down), maxSide)
	element := image.Pt(max(side, maxSide/m.columns), max(side, maxSide/m.rows))
	pitch := image.Pt(m.columns*element.X+frameWidth, m.rows*element.Y+frameWidth)
	picture := framed(image.Pt(m.across*pitch.X-frameWidth, m.down*pitch.Y-frameWidth), sampled)
	colourOf := colouring(numbers)
	for i, x := range numbers {
		matrix, row, column := i/(m.rows*m.columns), i/m.columns%m.rows, i%m.columns
		left := frameWidth + matrix%m.across*pitch.X + column*element.X
		top := frameWidth + matrix/m.across*pitch.Y + row*element.Y
		colour := colourOf(x)
		for p := range element.X * element.Y {
			picture.SetRGBA(left+p%element.X, top+p/element.X, colour)
		}
	}
	return picture
}

// framed returns a picture with room of the given size inside a frame.
func framed(room image.Point, dashed bool) *image.RGBA {
	picture := image.NewRGBA(image.Rect(0, 0, room.X+2*frameWidth, room.Y+2*frameWidth))
	bounds := picture.Bounds()
	for y := range bounds.Dy() {
		for x := range bounds.Dx() {
			colour := frameColour
			if dashed && (x+y)/dashLength%2 == 1 && !image.Pt(x, y).In(bounds.Inset(frameWidth)) {
				colour = dashColour
			}
			picture.SetRGBA(x, y, colour)
		}
	}
	return picture
}

// colouring fits the scale to the finite numbers.
func colouring(numbers []float64) func(float64) color.RGBA {
	lowest, highest := math.Inf(1), math.Inf(-1)
	for _, x := range numbers {
		if !math.IsNaN(x) && !math.IsInf(x, 0) {
			lowest, highest = min(lowest, x), max(highest, x)
		}
	}
	shrink := 1.0
	if math.IsInf(highest-lowest, 0) {
		shrink = 0.5
	}
	return func(x float64) color.RGBA {
		switch {
		case math.IsNaN(x):
			return nanColour
		case math.IsInf(x, 1):
			return plusInfColour
		case math.IsInf(x, -1):
			return minusInfColour
		case lowest == highest:
			return scale[len(scale)/2]
		}
		fraction := (x*shrink - lowest*shrink) / (highest*shrink - lowest*shrink)
		return scale[int(math.Round(fraction*float64(len(scale)-1)))]
	}
}
