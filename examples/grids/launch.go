package main

import (
	"fmt"
	"iter"
)

// dim3 is a size or a position, as in CUDA. x varies fastest.
type dim3 struct{ x, y, z int }

func (d dim3) count() int { return d.x * d.y * d.z }

func (d dim3) holds(p dim3) bool { return p.x < d.x && p.y < d.y && p.z < d.z }

// offset is the row-major offset of p in an array of size d.
func (d dim3) offset(p dim3) int { return (p.z*d.y+p.y)*d.x + p.x }

func (d dim3) positions() iter.Seq[dim3] {
	return func(yield func(dim3) bool) {
		for i := range d.count() {
			if !yield(dim3{i % d.x, i / d.x % d.y, i / (d.x * d.y)}) {
				return
			}
		}
	}
}

// blocksFor returns the smallest grid that has a thread for each element.
func blocksFor(size, block dim3) dim3 {
	return dim3{(size.x + block.x - 1) / block.x, (size.y + block.y - 1) / block.y, (size.z + block.z - 1) / block.z}
}

// A thread is what CUDA tells each run of a kernel.
type thread struct{ gridDim, blockDim, blockIdx, threadIdx dim3 }

// position is where the thread stands in the whole grid.
func (t thread) position() dim3 {
	return dim3{
		t.blockIdx.x*t.blockDim.x + t.threadIdx.x,
		t.blockIdx.y*t.blockDim.y + t.threadIdx.y,
		t.blockIdx.z*t.blockDim.z + t.threadIdx.z,
	}
}

// launch runs a kernel once for each thread. A GPU does so in no fixed order.
func launch(grid, block dim3, kernel func(thread)) {
	for blockIdx := range grid.positions() {
		for threadIdx := range block.positions() {
			kernel(thread{grid, block, blockIdx, threadIdx})
		}
	}
}

// eachOnce checks the number of threads that touched each element.
func eachOnce(touches []int) error {
	for offset, count := range touches {
		if count != 1 {
			return fmt.Errorf("element %d was touched %d times", offset, count)
		}
	}
	return nil
}
