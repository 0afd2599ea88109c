package conv

import "github.com/layouttensor/layouttensor/internal/cuda"

// OnGPU queues the kernels that suit the task.
func (t *task) OnGPU(q *cuda.Queue) error { return t.direct(q) }
