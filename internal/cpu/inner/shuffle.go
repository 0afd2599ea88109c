package inner

import (
	"maps"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

const (
	windowBytes = 16
	// A group has at most groupSpans spans, and a step of its last one at most stepBytes.
	groupSpans, stepBytes = 8, 512
	// shuffledBytes is the least that pays for looking up a shuffle.
	shuffledBytes = 128
	maxShuffles   = 256
)

// A group is the elements that a move's innermost spans visit. They are adjacent in the
// destination, and fill whole windows there.
type group struct {
	size        int
	sizes, from [groupSpans]int
}

// A window picks bytes from 16 adjacent ones in the source. The loops read this form.
type window struct {
	offset int
	picks  [windowBytes]byte
}

// A shuffle moves a group. Each 16 bytes of it have a recipe of the same number of windows.
type shuffle struct {
	windows []window
	each    int
}

// run moves at least two groups of so many steps of a span.
func (how *shuffle) run(shufflers []simd.ShuffleLoop, dst, src unsafe.Pointer, s Span, steps int) {
	loop, recipes, count := shufflers[0], unsafe.Pointer(&how.windows[0]), steps*s.To/windowBytes
	if how.each < len(shufflers) {
		loop = shufflers[how.each]
	}
	loop(dst, src, recipes, count, how.each, s.Size/(2*steps), steps*s.From)
	if last := s.Size - 2*steps; s.Size%(2*steps) != 0 {
		loop(unsafe.Add(dst, last*s.To), unsafe.Add(src, last*s.From), recipes, count, how.each, 1, steps*s.From)
	}
}

// moveShuffled does a move that repeats a short pattern, such as pixels to planes and
// back, steps, reversals and Morton order. It reports false for any other.
func (v *vectorMoves) moveShuffled(size int, dst, src unsafe.Pointer, spans []Span) bool {
	g, bytes := group{size: size}, size
	for i, s := range spans[:min(len(spans), groupSpans)] {
		if s.To != bytes || bytes > stepBytes {
			break
		}
		// With so many steps, a group fills whole windows and spans one in the source.
		steps := windowBytes / size
		if bytes%windowBytes == 0 && g.extent() >= windowBytes {
			steps = 1
		}
		g.sizes[i], g.from[i] = s.Size, s.From
		bytes *= s.Size
		// A short span is better taken into the group, if a later one can repeat that.
		later := i+1 < min(len(spans), groupSpans) && spans[i+1].To == bytes && bytes <= stepBytes
		if s.Size < 2*steps || s.From == 0 || bytes < shuffledBytes || later && s.Size < 8*steps {
			continue
		}
		g.sizes[i] = steps
		how := shuffleOf(&g)
		eachStep(spans[i+1:], dst, src, func(dst, src unsafe.Pointer) { how.run(v.Shuffles[:], dst, src, s, steps) })
		return true
	}
	return false
}

// extent returns the bytes from the group's lowest in the source to its highest.
func (g *group) extent() int {
	extent := g.size
	for i := 0; i < groupSpans && g.sizes[i] > 0; i++ {
		extent += (g.sizes[i] - 1) * ints.Abs(g.from[i])
	}
	return extent
}

// knownShuffles is replaced and never changed, so that readers need no lock.
var knownShuffles atomic.Pointer[map[group]shuffle]

func shuffleOf(g *group) shuffle {
	var known map[group]shuffle
	if current := knownShuffles.Load(); current != nil {
		known = *current
	}
	how, found := known[*g]
	if !found {
		how = g.shuffle()
		more := map[group]shuffle{*g: how}
		if len(known) < maxShuffles {
			maps.Copy(more, known)
		}
		knownShuffles.Store(&more)
	}
	return how
}

// shuffle finds the fewest windows for each recipe. They all lie within the group's extent.
func (g *group) shuffle() (how shuffle) {
	offsets := []int{0}
	repeat := func(size, step int) {
		for i := range len(offsets) * (size - 1) {
			offsets = append(offsets, offsets[i]+step)
		}
	}
	repeat(g.size, 1)
	for i := 0; i < groupSpans && g.sizes[i] > 0; i++ {
		repeat(g.sizes[i], g.from[i])
	}
	lastWindow := slices.Max(offsets) + 1 - windowBytes
	var recipes [][]window
	for wanted := range slices.Chunk(offsets, windowBytes) {
		var recipe []window
		for left := slices.Sorted(slices.Values(wanted)); len(left) > 0; {
			w := window{offset: min(left[0], lastWindow)}
			for place, offset := range wanted {
				w.picks[place] = 0x80 // gives zero
				if offset >= w.offset && offset < w.offset+windowBytes {
					w.picks[place] = byte(offset - w.offset)
				}
			}
			recipe = append(recipe, w)
			left = slices.DeleteFunc(left, func(offset int) bool { return offset < w.offset+windowBytes })
		}
		recipes, how.each = append(recipes, recipe), max(how.each, len(recipe))
	}
	for _, recipe := range recipes {
		for i := range how.each {
			how.windows = append(how.windows, recipe[i%len(recipe)]) // picking twice does no harm
		}
	}
	return how
}
