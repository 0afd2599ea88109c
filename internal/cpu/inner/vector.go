package inner

import (
	"unsafe"

	"github.com/layouttensor/layouttensor/internal/cpu/simd"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/internal/ir/op"
)

// loopSizes has the bytes in an element of the result and of each input. It has 0 for one that does not move on.
type loopSizes [1 + op.MaxInputs]int

func operandSizes(code op.Code, kind dtype.Kind) (sizes loopSizes) {
	for i := range 1 + op.Table[code].Inputs {
		sizes[i] = kind.Size()
	}
	if code.Compares() {
		sizes[0] = dtype.Bool.Size()
	} else if code == op.Where {
		sizes[1] = dtype.Bool.Size()
	}
	return sizes
}

// A vectorLoop makes a simd.Loop take any number of elements. The last ones go through the
// same instructions as the others, so they get the same bits.
type vectorLoop struct {
	simd.Loop
	sizes loopSizes
	// twin takes the elements that the loop stops at.
	twin OpLoop
	// narrower, if there is one, gives the same bits. It takes what is less than a step, and a step that stops the loop.
	narrower *vectorLoop
}

type loopOperands [1 + op.MaxInputs]unsafe.Pointer

func (l *vectorLoop) run(out, x, y, z unsafe.Pointer, n int) {
	done := 0
	if n >= l.Step {
		done = l.Run(out, x, y, z, n&-l.Step)
	} else if l.narrower != nil {
		l.narrower.run(out, x, y, z, n)
		return
	}
	if done < n {
		l.finish(&loopOperands{out, x, y, z}, done, n)
	}
}

func (l *vectorLoop) finish(p *loopOperands, done, n int) {
	for n-done >= l.Step {
		l.atStop(p, done)
		done += l.Step
		if n-done >= l.Step {
			done += l.Run(l.at(p, done, (n-done)&-l.Step))
		}
	}
	// A last step may go over results again, unless they have replaced an input.
	mayOverlap := n > l.Step && p[0] != p[1] && p[0] != p[2] && p[0] != p[3]
	if done == n || mayOverlap && l.Run(l.at(p, n-l.Step, l.Step)) > 0 {
		return
	}
	if l.narrower != nil {
		l.narrower.run(l.at(p, done, n-done))
	} else if !l.padded(p, done, n-done) {
		l.oneByOne(p, done, n-done)
	}
}

// atStop does a step that has stopped the loop.
func (l *vectorLoop) atStop(p *loopOperands, start int) {
	if l.narrower != nil {
		l.narrower.run(l.at(p, start, l.Step))
	} else {
		l.oneByOne(p, start, l.Step)
	}
}

// at returns a loop's arguments for some of the elements.
func (l *vectorLoop) at(p *loopOperands, start, count int) (out, x, y, z unsafe.Pointer, n int) {
	return unsafe.Add(p[0], start*l.sizes[0]), unsafe.Add(p[1], start*l.sizes[1]),
		unsafe.Add(p[2], start*l.sizes[2]), unsafe.Add(p[3], start*l.sizes[3]), count
}

// padded runs less than a step on copies that are filled up with zeros. It reports whether
// the loop took them.
func (l *vectorLoop) padded(p *loopOperands, start, count int) bool {
	room := IdleChunks.Get().(*Chunks)
	steps := (*[len(p)][simd.StepBytes]byte)(unsafe.Pointer(room))
	part := func(i int) []byte {
		return unsafe.Slice((*byte)(unsafe.Add(p[i], start*l.sizes[i])), count*l.sizes[i])
	}
	in := *p
	for i := 1; i < len(p) && l.sizes[i] > 0; i++ {
		in[i] = unsafe.Pointer(&steps[i])
		clear(steps[i][:l.Step*l.sizes[i]])
		copy(steps[i][:], part(i))
	}
	taken := l.Run(unsafe.Pointer(&steps[0]), in[1], in[2], in[3], l.Step) > 0
	if taken {
		copy(part(0), steps[0][:])
	}
	IdleChunks.Put(room)
	return taken
}

// oneByOne gives the twin only the elements that stop the loop, so that no result depends
// on its neighbours.
func (l *vectorLoop) oneByOne(p *loopOperands, start, count int) {
	for i := start; i < start+count; i++ {
		if !l.padded(p, i, 1) {
			l.twin(l.at(p, i, 1))
		}
	}
}
