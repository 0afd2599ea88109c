package lower

import (
	"encoding/binary"
	"sync"

	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/gokernel/gocode"
	"github.com/layouttensor/layouttensor/internal/ir/ints"
)

// A Call is a launch as the driver takes it.
type Call struct {
	// Key is the same for two calls if their modules are.
	Key                          string
	Blocks, Threads, SharedBytes int
	// Early says that the kernel may start before the one ahead of it has ended.
	Early bool
	// Parameter starts with room for each of Maps, which the caller encodes.
	Parameter []byte
	Maps      []launch.TensorMap

	plan *plan
}

// Fit plans a launch for a card, whose Capability is the one to use the instructions of. Faults go to the record.
func (l *Launch) Fit(gpu launch.GPU, record uint64) (*Call, error) {
	p, err := l.planFor(gpu)
	if err != nil {
		return nil, err
	}
	c := &Call{Key: p.key, Threads: p.threads(), SharedBytes: p.launchedBytes(), Early: p.startsEarly(), plan: p}
	c.Maps = make([]launch.TensorMap, len(p.maps))
	for i, s := range p.maps {
		if t := l.tensor(s.Place.Tensor); s.Place.Pixels == nil {
			c.Maps[i] = s.tensorMap(t)
		} else {
			window, _ := p.windowOf(l, s.Place.Pixels)
			c.Maps[i] = s.windowMap(t, window)
		}
	}
	turns := p.turnsOf(l.Grid)
	c.Blocks = turns.all
	if p.persistent {
		c.Blocks = min(turns.all, max(p.resident*gpu.Multiprocessors/p.cluster(), 1))
	}
	c.Blocks *= p.cluster()
	c.Parameter = l.parameter(p, turns, record)
	return c, nil
}

// Module returns the kernel's PTX, whose entry is gocode.Entry.
func (c *Call) Module() (string, error) { return c.plan.module() }

// maxPlans bounds the cache, which starts again when it is full.
const maxPlans = 1024

var plans struct {
	sync.RWMutex
	byForm map[string]*plan
}

func (l *Launch) planFor(gpu launch.GPU) (*plan, error) {
	k, err := kernelOf(l.Code, gpu.Capability)
	if err != nil {
		return nil, err
	}
	key := l.appendForm(make([]byte, 0, 128), k, gpu)
	plans.RLock()
	p := plans.byForm[string(key)]
	plans.RUnlock()
	if p != nil {
		return p, nil
	}
	if p, err = newPlan(k, l, gpu); err != nil {
		return nil, err
	}
	plans.Lock()
	defer plans.Unlock()
	if plans.byForm == nil || len(plans.byForm) == maxPlans {
		plans.byForm = map[string]*plan{}
	}
	plans.byForm[string(key)] = p
	return p, nil
}

// offsets says where the parts of the parameter start. The tensor maps come first, and then the
// parameter as the scalar code knows it.
type offsets struct {
	scalars int
	tensors []int
	// The epilogue's words are followed by the turns.
	words, turns, end int
}

func offsetsOf(l *Launch, maps int) (o offsets) {
	o.scalars = maps * launch.TensorMapBytes
	o.end = o.scalars + gocode.HeaderBytes
	place := func(tensors []Tensor) {
		for i := range tensors {
			o.tensors, o.end = append(o.tensors, o.end), o.end+gocode.TensorBytes(tensors[i].Rank)
		}
	}
	place(l.Tensors)
	for _, value := range l.Values {
		o.end += gocode.ValueBytes(len(value))
	}
	if e := l.Epilogue; e != nil {
		place(e.Inputs)
		o.words, o.end = o.end, o.end+4*len(e.Words)
	}
	o.turns, o.end = o.end, ints.RoundUp(o.end+4*turnWords, launch.TensorMapAlign)
	return o
}

var order = binary.LittleEndian

func (l *Launch) parameter(p *plan, t turns, record uint64) []byte {
	b := l.appendScalars(make([]byte, p.offsets.scalars, p.offsets.end), record)
	if e := l.Epilogue; e != nil {
		b = appendTensors(b, e.Inputs)
		for _, word := range e.Words {
			b = order.AppendUint32(b, word)
		}
	}
	for _, n := range t.words() {
		b = order.AppendUint32(b, uint32(n))
	}
	return b[:p.offsets.end]
}

// appendScalars appends the parameter as the scalar code knows it.
func (l *Launch) appendScalars(b []byte, record uint64) []byte {
	b = appendTensors(l.Code.AppendHeader(b, l.Grid, record), l.Tensors)
	for _, value := range l.Values {
		b = append(append(b, value...), make([]byte, gocode.ValueBytes(len(value))-len(value))...)
	}
	return b
}

func appendTensors(b []byte, tensors []Tensor) []byte {
	for i := range tensors {
		t := &tensors[i]
		b = order.AppendUint64(b, t.Address)
		for axis := range t.Rank {
			// A form ignores the stride of an axis of size 1, and addresses past the edge must be aligned too.
			stride := t.Strides[axis] * t.Kind.Size() * ints.OneIf(t.Sizes[axis] > 1)
			b = order.AppendUint64(order.AppendUint64(b, uint64(t.Sizes[axis])), uint64(stride))
		}
	}
	return b
}
