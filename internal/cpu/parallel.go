package cpu

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/layouttensor/layouttensor/internal/plan"
)

// shareElements is the work that a goroutine takes at a time. Less would not pay
// for waking a core.
const shareElements = 1 << 16

// parallel calls work on ranges that together cover [0, items), from as many
// goroutines as pay off for items of this many elements each.
func parallel(items, elementsEach int, work func(first, end int)) {
	share := plan.CeilDiv(shareElements, elementsEach)
	if items <= share {
		work(0, items)
		return
	}
	var (
		taken   atomic.Int64
		workers sync.WaitGroup
	)
	for range min(runtime.GOMAXPROCS(0), plan.CeilDiv(items, share)) {
		workers.Go(func() {
			for {
				first := int(taken.Add(int64(share))) - share
				if first >= items {
					return
				}
				work(first, min(first+share, items))
			}
		})
	}
	workers.Wait()
}

func parallelCopy(dst, src []byte) {
	const bytesEach = 16 // a copy does about this much in the time of one computed element
	parallel(plan.CeilDiv(len(src), bytesEach), 1, func(first, end int) {
		copy(dst[first*bytesEach:], src[first*bytesEach:min(end*bytesEach, len(src))])
	})
}
