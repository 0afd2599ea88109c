//go:build !purego

package cpu

import (
	"maps"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/simd"
)

const (
	windowBytes = 16
	// A group has at most this many spans and bytes.
	groupSpans, groupBytes = 8, 1024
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

// A recipe makes one window of a group from windows of the source, in the form that the
// loops read.
type recipe [len(shufflers)]struct {
	offset int
	picks  [windowBytes]byte
}

var shufflers = [...]func(dst, src, recipes unsafe.Pointer, count, pairs, srcGroup int){
	simd.Shuffle1, simd.Shuffle2, simd.Shuffle3, simd.Shuffle4,
}

// A shuffle moves a group. It has no recipes if the source is too spread out.
type shuffle struct {
	recipes []recipe
	windows int
}

// moveShuffled does a move that repeats a short pattern, such as pixels to planes and
// back, steps, reversals and Morton order. It reports false for any other.
func moveShuffled(size int, dst, src unsafe.Pointer, spans []span) bool {
	g, bytes := group{size: size}, size
	for i, s := range spans[:min(len(spans), groupSpans)] {
		if s.to != bytes || bytes > groupBytes/2 {
			break
		}
		// So many steps fill windows, and span one in the source.
		steps := windowBytes / size
		if bytes%windowBytes == 0 && g.extent() >= windowBytes {
			steps = 1
		}
		g.sizes[i], g.from[i] = s.size, s.from
		bytes *= s.size
		last := i == min(len(spans), groupSpans)-1 || spans[i+1].to != bytes || bytes > groupBytes/2
		if s.size < 2*steps || s.from == 0 || bytes < shuffledBytes || !last && s.size < 8*steps {
			continue
		}
		g.sizes[i] = steps
		how := shuffleOf(&g)
		if how.recipes == nil {
			break
		}
		loop, recipes, back := shufflers[how.windows-1], unsafe.Pointer(&how.recipes[0]), s.size-2*steps
		eachStep(spans[i+1:], dst, src, func(dst, src unsafe.Pointer) {
			loop(dst, src, recipes, len(how.recipes), s.size/(2*steps), steps*s.from)
			if s.size%(2*steps) != 0 {
				loop(unsafe.Add(dst, back*s.to), unsafe.Add(src, back*s.from), recipes, len(how.recipes), 1, steps*s.from)
			}
		})
		return true
	}
	return false
}

// extent returns the bytes from the group's lowest in the source to its highest.
func (g *group) extent() int {
	extent := g.size
	for i := 0; i < groupSpans && g.sizes[i] > 0; i++ {
		extent += (g.sizes[i] - 1) * max(g.from[i], -g.from[i])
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
	lowest, lastWindow := slices.Min(offsets), slices.Max(offsets)+1-windowBytes
	for wanted := range slices.Chunk(offsets, windowBytes) {
		var r recipe
		left := slices.Sorted(slices.Values(wanted))
		for i := range r {
			window := &r[i]
			if window.offset = lowest; len(left) > 0 {
				window.offset, how.windows = min(left[0], lastWindow), max(how.windows, i+1)
			}
			for place, offset := range wanted {
				window.picks[place] = 0x80 // gives zero
				if offset >= window.offset && offset < window.offset+windowBytes {
					window.picks[place] = byte(offset - window.offset)
				}
			}
			left = slices.DeleteFunc(left, func(offset int) bool { return offset < window.offset+windowBytes })
		}
		if len(left) > 0 {
			return shuffle{}
		}
		how.recipes = append(how.recipes, r)
	}
	return how
}
