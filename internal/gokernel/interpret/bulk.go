package interpret

import (
	"fmt"
	"slices"
)

// bulkAlign is the alignment of a box in shared memory.
const bulkAlign = 128

// bulkCopy is cp.async.bulk.tensor, by the tensor copy engine.
func bulkCopy(in *instruction) action {
	in.take("tile", "L2::cache_hint")
	stores := in.has("bulk_group")
	tensor := in.vector(pick(stores, 0, 1))
	if !in.has(fmt.Sprintf("%dd", len(tensor)-1)) || len(in.modifiers) < 2 || in.modifiers[pick(stores, 0, 1)] != "global" {
		fail("the coordinates or the spaces do not suit the opcode")
	}
	if in.take("global"); stores {
		from := in.address(1, in.take("shared::cta"))
		return func(t *thread) { t.storeBox(t.boxAt(tensor, nil), from.generic(t, bulkAlign)) }
	}
	space, multicast := in.take("shared::cta", "shared::cluster"), in.has("multicast::cluster")
	if !in.has("mbarrier::complete_tx::bytes") {
		fail("a load must complete on an mbarrier")
	}
	var taps []int
	if in.has("im2col") {
		taps = in.vector(3)
	}
	to, signal, mask := in.address(0, space), in.address(2, space), in.slot(pick(taps == nil, 3, 4))
	return func(t *thread) {
		source, m := t.boxAt(tensor, taps), signal.mbarrier(t)
		b, offset := t.inShared(to.generic(t, bulkAlign), source.bytes())
		if b != m.block {
			fail("the mbarrier is not in the block of the destination")
		}
		ranks := pick(multicast, uint16(t.r[mask]), 1<<b.rank)
		if ranks == 0 || ranks>>len(b.cluster.blocks) != 0 {
			fail("the mask %#b does not suit the cluster", ranks)
		}
		for _, target := range b.cluster.blocks {
			if ranks>>target.rank&1 != 0 {
				t.loadBox(&source, t.mbarrierAt(target.generic(m.offset)), target.generic(offset))
			}
		}
	}
}

// chunks visits the box's place in shared memory, 16 bytes at a time, with their place in the packed box.
// It notes the use, unless that has no time.
func (b *box) chunks(t *thread, start uint64, u use, visit func(at int, shared []byte)) {
	for at, end := 0, b.bytes(); at < end; at += chunkBytes {
		address := swizzle(start+uint64(at), int(b.SwizzleBytes))
		shared, _ := t.locate(address, chunkBytes, u.writes)
		if u.time > 0 {
			t.touch(address, chunkBytes, u)
		}
		visit(at, shared)
	}
}

func (t *thread) loadBox(source *box, m *mbarrier, start uint64) {
	packed, u := make([]byte, source.bytes()), m.during(t.current().line)
	u.proxy = true
	source.lines(t, u, func(at int, global []byte) { copy(packed[at:], global) })
	u.writes = true
	source.chunks(t, start, u, func(_ int, shared []byte) { spoil(shared) })
	m.block.filling++
	m.later(t, func() {
		source.chunks(t, start, use{}, func(at int, shared []byte) { copy(shared, packed[at:]) })
		m.block.filling--
		m.change(0, -len(packed))
	})
}

// bulkStores is a thread's stores that are under way. Their destinations are junk until a wait for all of their work.
type bulkStores struct {
	queue []bulkStore
	// commits counts the groups, and read those that have read their sources.
	commits, read  int32
	reader, writer actor
}

type bulkStore struct {
	box
	group  int32
	packed []byte
}

func (t *thread) bulkStores() *bulkStores {
	if t.stores == nil {
		const name = "a bulk store of thread %d of block %v"
		c := t.block.cluster
		t.stores = &bulkStores{reader: c.newActor(name, t.index, t.block.position), writer: c.newActor(name, t.index, t.block.position)}
	}
	return t.stores
}

func (t *thread) storeBox(to box, start uint64) {
	if slices.Min(to.corner[:]) < 0 {
		fail("a store cannot start at %v", to.corner[:to.Rank])
	}
	// The ISA does not say so, but an H100 writes whole chunks.
	if end := to.Sizes[0]; to.corner[0] < end && end < to.corner[0]+int64(to.Box[0]) && end*int64(to.ElementBytes)%chunkBytes != 0 {
		fail("a card would write past the end of a line of %d elements, up to a multiple of 16 bytes", end)
	}
	all := t.bulkStores()
	s := bulkStore{to, all.commits, make([]byte, to.bytes())}
	u := use{time: all.commits + 1, line: int32(t.current().line), actor: all.reader, proxy: true}
	to.chunks(t, start, u, func(at int, shared []byte) { copy(s.packed[at:], shared) })
	u.actor, u.writes = all.writer, true
	to.lines(t, u, func(_ int, global []byte) { spoil(global) })
	all.queue = append(all.queue, s)
}

// commitStores counts no empty group before the thread's first store, which no wait could notice.
func (t *thread) commitStores() {
	if t.stores != nil {
		t.stores.commits++
	}
}

func waitForStores(in *instruction) action {
	onlyRead, pending := in.has("read"), int32(in.immediate(0))
	return func(t *thread) {
		all := t.stores
		if all == nil {
			return
		}
		done := all.commits - pending
		all.read = max(all.read, done)
		if t.warp.knows.advance(all.reader, done); !onlyRead {
			t.warp.knows.advance(all.writer, done)
			count := slices.IndexFunc(all.queue, func(s bulkStore) bool { return s.group >= done })
			t.landStores(pick(count < 0, len(all.queue), count))
		}
	}
}

// landStores writes the thread's first stores.
func (t *thread) landStores(count int) {
	all := t.stores
	for _, s := range all.queue[:count] {
		if s.group >= all.read {
			fail("the block ends, and thread %d has not waited for a bulk store to read its shared memory", t.index)
		}
		s.lines(t, use{writes: true}, func(at int, global []byte) { copy(global, s.packed[at:]) })
	}
	all.queue = all.queue[count:]
}
