package launch

// The tensor copy engine's limits.
const (
	// TensorMapBytes is the size of an encoded map.
	TensorMapBytes = 128
	// TensorMapAlign divides its address.
	TensorMapAlign = 64
	// MaxMapRank is the most axes in a map.
	MaxMapRank = 5
)

// A TensorMap tells the tensor copy engine how to move boxes of a tensor to and from shared memory.
// Its axes go from the adjacent one outwards. Outside the tensor, a load gives zeros and a store is dropped.
type TensorMap struct {
	Address            uint64
	ElementBytes, Rank int
	// Sizes and Box count elements. Strides count bytes, and the first is not used.
	Sizes, Strides, Box [MaxMapRank]int
	// SwizzleBytes is the length of the lines that are swizzled in shared memory: 32, 64 or 128, or 0 for none.
	SwizzleBytes int
	// Slides is zero, except in the im2col mode. The axes are then the channels, the width, the height and the images, and
	// a box has Box[0] channels of one pixel of Box[1] windows in a row.
	Slides [2]Slide
}

// IsIm2col reports whether the map is for that mode.
func (m *TensorMap) IsIm2col() bool { return m.Slides != [2]Slide{} }

// A Slide is how the corners of windows move along the width or the height: by Step, from Lower up to the size plus Upper.
type Slide struct{ Lower, Upper, Step int }

// Fits reports whether the engine takes the slide along an axis of some size. The distance from a corner to a pixel has 8 bits too.
func (s Slide) Fits(size int) bool {
	return min(s.Lower, s.Upper) >= -128 && max(s.Lower, s.Upper) < 128 && -s.Lower-s.Upper < 256 && s.Step >= 1 && s.Step <= 8 && s.Lower < size+s.Upper
}
