package cuda

import (
	"cmp"
	"runtime"
	"slices"
	"sync"

	"github.com/layouttensor/layouttensor/internal/backend"
	"github.com/layouttensor/layouttensor/internal/cuda/sweep"
	"github.com/layouttensor/layouttensor/internal/ir/dtype"
	"github.com/layouttensor/layouttensor/kernels"
)

// Prepare plans the launches of some groups, and compiles their kernels in parallel.
func (b *Backend) Prepare(groups []*backend.Group) ([]backend.Pass, error) {
	passes, missing := make([]backend.Pass, len(groups)), map[jitKey]*jitRef{}
	for i, g := range groups {
		if !sweep.Suits(g, b.GPU) {
			if simple := g.Simple(); simple != nil {
				passes[i] = simple
				continue
			}
		}
		pass, err := b.newGroupPass(g, true, 0)
		if err != nil {
			return nil, err
		}
		for _, k := range pass.kernels {
			if kernels.Embedded && !b.jit.has(k.key) {
				missing[k.key] = k
			}
		}
		passes[i] = pass
	}
	return passes, b.preloadAll(missing)
}

func (b *Backend) preloadAll(missing map[jitKey]*jitRef) error {
	var compiling sync.WaitGroup
	failures, cores := make([]error, 0, len(missing)), make(chan struct{}, runtime.GOMAXPROCS(0))
	for _, k := range missing {
		failures = append(failures, nil)
		failure := &failures[len(failures)-1]
		cores <- struct{}{}
		compiling.Go(func() {
			*failure = b.preload(k)
			<-cores
		})
	}
	compiling.Wait()
	return cmp.Or(failures...)
}

// A groupPass has the launches of a group, which lack only addresses and constants.
type groupPass struct {
	*sweep.Plan
	group   *backend.Group
	kernels []*jitRef
	// unaligned serves buffers from elsewhere that do not start at a vector. It is nil if this pass does.
	unaligned func() (*groupPass, error)
}

// newGroupPass takes the address of a record for the faults of the group's functions, if they can have any.
func (b *Backend) newGroupPass(g *backend.Group, aligned bool, record uint64) (*groupPass, error) {
	p := &groupPass{Plan: sweep.New(g, b.GPU, aligned), group: g}
	key := jitKey{group: true, record: record}
	codes, err := key.addMaps(g.Maps)
	if err != nil {
		return nil, err
	}
	for _, l := range p.Launches {
		key.program = l.Kernel.Key
		source := func() (text, entry string, err error) {
			functions, err := b.piecesOf(codes, record)
			if err != nil {
				return "", "", err
			}
			text, err = l.Kernel.PTX(b.GPU, functions)
			return text, l.Kernel.Name, err
		}
		p.kernels = append(p.kernels, &jitRef{key, source, b.GPU.StartsEarly()})
	}
	if p.Vectors {
		p.unaligned = sync.OnceValues(func() (*groupPass, error) { return b.newGroupPass(g, false, record) })
	}
	return p, nil
}

// Run queues the launches, in a batch.
func (p *groupPass) Run(queue backend.Queue, buffers []*backend.Buffer, constants []dtype.Value) error {
	if p.unaligned != nil && !startAtVectors(p.group, buffers) {
		other, err := p.unaligned()
		if err != nil {
			return err
		}
		p = other
	}
	q := queueOf(queue)
	return p.enqueue(q, &q.batch.room, buffers, constants)
}

func startAtVectors(g *backend.Group, buffers []*backend.Buffer) bool {
	return !slices.ContainsFunc(g.Arrays, func(a backend.Array) bool {
		return a.Buffer != backend.NoBuffer && buffers[a.Buffer].Address%kernels.VectorBytes != 0
	})
}

// enqueue puts each parameter together in room.
func (p *groupPass) enqueue(q *Queue, room *[sweep.MaxParameterBytes]byte, buffers []*backend.Buffer, constants []dtype.Value) error {
	scratch := uint64(0)
	if p.Scratch > 0 {
		buffer, err := q.Scratch(dtype.Uint8, p.Scratch)
		if err != nil {
			return err
		}
		defer q.FreeScratch(buffer)
		scratch = buffer.Address
	}
	for i := range p.Launches {
		l := &p.Launches[i]
		q.Trace(func() backend.Trace {
			return backend.Trace{Op: p.group.Name, Kernel: l.Kernel.Name, Grid: l.Grid, Block: l.Block}
		})
		if !kernels.Embedded {
			continue // the only GPU is then the stand-in, which runs nothing
		}
		if err := q.launchJIT(p.kernels[i], l.Grid, l.Block, 0, l.Parameter(room, buffers, constants, scratch)); err != nil {
			return err
		}
	}
	return nil
}
