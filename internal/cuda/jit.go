package cuda

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/layouttensor/layouttensor/internal/cuda/driver"
	"github.com/layouttensor/layouttensor/internal/cuda/fusion"
	"github.com/layouttensor/layouttensor/internal/cuda/launch"
	"github.com/layouttensor/layouttensor/internal/cuda/ptx"
	"github.com/layouttensor/layouttensor/kernels"
)

// The most kernels that a device keeps loaded. One that compiles from PTX keeps more, since its
// single ops are compiled at run time too.
const maxJITKernels, maxJITKernelsFromPTX = 256, 4096

// jitCache compiles each kernel that is put together at run time on first use, and
// keeps those used last.
type jitCache struct {
	ctx driver.Context
	gpu launch.GPU
	// drain waits for every queue.
	drain   func() error
	room    int
	mu      sync.Mutex
	entries map[jitKey]*jitKernel
	clock   uint64
	// entered counts the entries so far. It grows before one is evicted.
	entered atomic.Uint64
}

type jitKey struct {
	kernel kernels.Kernel
	joint  launch.Joint
	ending fusion.Ending
	// program has the bytes of the nodes. For a lookup it shares their memory.
	program string
	// functions has the numbers of the Go functions, and for a Go kernel its variant.
	functions string
	// record is the address that a fused kernel reports faults to, which is part of its code.
	record uint64
	// group marks the kernel of a group, which is compiled side by side with the others of its plan.
	group bool
}

// A jitSource returns the PTX of a kernel, and its name there.
type jitSource func() (text, entry string, err error)

type jitKernel struct {
	lastUse uint64
	// mu is held from compiling to launching, and so only holds up this kernel's users.
	mu       sync.Mutex
	module   driver.Module
	function driver.Function
	evicted  bool
}

func newJITCache(ctx driver.Context, gpu launch.GPU, drain func() error) *jitCache {
	c := &jitCache{ctx: ctx, gpu: gpu, drain: drain, room: maxJITKernels, entries: map[jitKey]*jitKernel{}}
	if needsPTX(gpu) {
		c.room = maxJITKernelsFromPTX
	}
	return c
}

// use calls start with the kernel, which stays loaded until what that queues has run.
func (c *jitCache) use(key jitKey, source jitSource, start func(driver.Function) error) error {
	k, oldest := c.find(key)
	if oldest != nil {
		if err := c.unload(oldest); err != nil {
			return err
		}
	}
	k.mu.Lock()
	if k.evicted {
		k.mu.Unlock()
		return c.use(key, source, start)
	}
	defer k.mu.Unlock()
	if k.function == 0 {
		if err := c.compile(k, source, key.group); err != nil {
			return err
		}
	}
	return start(k.function)
}

// has reports whether a kernel is loaded or on its way.
func (c *jitCache) has(key jitKey) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[key] != nil
}

// find returns a key's entry, and any that it pushed out.
func (c *jitCache) find(key jitKey) (k, oldest *jitKernel) {
	c.mu.Lock()
	defer c.mu.Unlock()
	k = c.entries[key]
	if k == nil {
		c.entered.Add(1)
		if len(c.entries) == c.room {
			var oldestKey jitKey
			for key, other := range c.entries {
				if oldest == nil || other.lastUse < oldest.lastUse {
					oldestKey, oldest = key, other
				}
			}
			delete(c.entries, oldestKey)
		}
		k, key.program = new(jitKernel), strings.Clone(key.program)
		c.entries[key] = k
	}
	c.clock++
	k.lastUse = c.clock
	return k, oldest
}

func (c *jitCache) compile(k *jitKernel, source jitSource, alongside bool) error {
	text, entry, err := source()
	if err == nil && k.module == 0 {
		load := c.ctx.Load
		if alongside {
			load = c.ctx.LoadAlongside
		}
		k.module, err = load(append([]byte(ptx.ForCard(text, c.gpu.Capability)), 0))
	}
	if err == nil {
		k.function, err = c.ctx.Function(k.module, entry)
	}
	return err
}

func (c *jitCache) unload(k *jitKernel) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.evicted = true
	if k.module == 0 {
		return nil
	}
	if err := c.drain(); err != nil {
		return err
	}
	return c.ctx.Unload(k.module)
}

// A jitRef names a kernel that is compiled at run time, and is compiled again after an eviction.
type jitRef struct {
	key    jitKey
	source jitSource
	// early says that the kernel may start before the one ahead of it has ended, since it touches no
	// memory before griddepcontrol.wait.
	early bool
}

// preload compiles a kernel ahead of its launch.
func (b *Backend) preload(k *jitRef) error {
	return b.withRoom(func() error { return b.jit.use(k.key, k.source, func(driver.Function) error { return nil }) })
}

// launchJIT queues a kernel that has one parameter, whose bytes it copies.
func (q *Queue) launchJIT(k *jitRef, grid, block [3]int, sharedBytes int, parameter []byte) error {
	if f := q.recall(k); f != 0 {
		return q.launch(f, grid, block, sharedBytes, parameter, k.early)
	}
	return q.card.withRoom(func() error {
		return q.card.jit.use(k.key, k.source, func(f driver.Function) error {
			q.remember(k, f)
			return q.launch(f, grid, block, sharedBytes, parameter, k.early)
		})
	})
}
