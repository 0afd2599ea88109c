// Package explain shows how threads map to memory on a GPU, and needs none.
//
// [Launches] reports what the planner chooses for an op. [Threads] applies the same
// analysis to a data layout and a thread layout of your own.
//
// A warp is 32 threads that run each load or store together, as one request. Global
// memory moves in sectors of 32 bytes, so a request costs the sectors that it touches:
// 4 for 32 adjacent float32, and 32 if they lie far apart. The figures are means over a
// sample of the warps, counted as Nsight Compute counts "sectors per request". They say
// nothing of what the caches then save.
package explain
