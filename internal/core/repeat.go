package core

import (
	"encoding/binary"

	"github.com/layouttensor/layouttensor/internal/fuse"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
)

// repeats has the script queue the current task, if that is as it was the last time. The plan has all that
// a group depends on but its addresses and constants. A call also depends on its precedent and its origins.
func (x *run) repeats(task *fuse.Task, c *recordedCall) bool {
	x.key = x.key[:0]
	if x.script == nil || c != nil && c.precedent == 0 {
		return false
	}
	key := x.key
	if c != nil {
		key = append(key, c.precedent)
		for _, view := range x.views[c.firstView:][:len(task.Buffers)] {
			key = append(key, uint64(view.Origin))
		}
	}
	for _, value := range task.Reach.Values {
		address := uint64(0)
		if buffer := x.buffers[value]; buffer != nil {
			address = buffer.Address + 1 // which may be 0 on the stand-in
		}
		key = append(key, address, uint64(x.tape.Base(value)))
	}
	for _, place := range task.Reach.Constants {
		for at := 0; at < dtype.MaxSize; at += 8 {
			key = append(key, binary.LittleEndian.Uint64(x.constants[place][at:]))
		}
	}
	x.key = key
	return x.script.Repeat(x.at, key, x.buffers)
}

// note comes after a task has run that was not repeated.
func (x *run) note(task *fuse.Task) {
	if len(x.key) > 0 {
		x.script.Note(x.at, x.key, x.buffers, task.Reach.Values)
	}
}
