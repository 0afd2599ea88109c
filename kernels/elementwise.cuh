// The traversals of the elementwise kernels. Each finds its threads' slots in its
// own way, and then calls produce.
#pragma once

#include "slots.cuh"

template <class Body>
INLINE void traverseRows(const Elementwise& d) {
  constexpr int kSlots = Body::kSlots;
  Row<Body> rows[kSlots];
  Run runs[kSlots];
  u32 first = blockIdx.x * (kSlots * kThreads) + threadIdx.x, index[kSlots], slot[kSlots];
  UNROLL for (int s = 0; s < kSlots; s++) {
    index[s] = first + s * kThreads;
    slot[s] = peel(index[s], d.axes[0]);
  }
  ROLLED for (u32 axis = 1; axis < d.rank; axis++) {
    UNROLL for (int s = 0; s < kSlots; s++) rows[s].advance(d, axis, peel(index[s], d.axes[axis]));
  }
  UNROLL for (int s = 0; s < kSlots; s++) runs[s] = runOf(d, rows[s], slot[s], first + s * kThreads < d.slots);
  produce<Body, Traversal::Rows>(d, rows, runs);
}

// Takes the whole nest as one row.
template <class Body>
INLINE void traverseShort(const Elementwise& d) {
  Row<Body> rows[kShortSlots];
  Run runs[kShortSlots];
  UNROLL for (int s = 0; s < kShortSlots; s++) {
    runs[s] = runOf(d, rows[s], (blockIdx.x * kShortSlots + s) * kThreads + threadIdx.x, true);
  }
  produce<Body, Traversal::Short>(d, rows, runs);
}

// A block's tile: where its top row starts, its first staged column, and its rows.
template <class Body>
struct Corner {
  Row<Body> row;
  u32 left, height;
};

// Copies a batch of vectors of an input to shared memory. It reads down the columns,
// where the input's elements are adjacent, and leaves them adjacent along the rows.
template <class Body>
INLINE void stage(const Elementwise& d, int input, const Corner<Body>& corner, u32 shared, u32 first) {
  constexpr int kSize = Body::kInSize, kDepth = kVectorBytes / kSize;
  const Operand& in = d.in[input];
  const Tile& tile = d.tile;
  u32 columns[kBatch], targets[kBatch];
  Run runs[kBatch];
  UNROLL for (int s = 0; s < kBatch; s++) {
    u32 column = first + s * blockDim.x + threadIdx.x, vector = peel(column, tile.vectors);
    u32 x = corner.left + column, top = vector * kDepth;
    bool wanted = column < tile.columns && x < d.length && top < corner.height;
    if (Body::kMasked) {
      u32 level = u32(d.mask.address) + corner.row.mask + x * d.mask.strides[0];
      u32 highest = d.mask.strides[1] > 0 ? min(top + kDepth, corner.height) - 1 : top;
      wanted &= i32(level + highest * d.mask.strides[1]) >= 0;
    }
    columns[s] = corner.row.in[input] + x * in.strides[0];
    targets[s] = shared + vector * tile.groupPitch + column * kSize;
    runs[s] = {wanted ? top : Run::kNowhere, corner.height};
  }
  Load<kSize, kDepth> loads[kBatch];
  startLoads(loads, in.address, in.strides[1], columns, runs);
  UNROLL for (int s = 0; s < kBatch; s++) {
    if (runs[s].first == Run::kNowhere) continue;
    auto vector = loads[s].finish(false);
    UNROLL for (int lane = 0; lane < kDepth; lane++) {
      SharedMemory::at<Bits<kSize>>(targets[s] + lane * tile.pitch) = vector.get(lane);
    }
  }
}

// The same for an input whose tile is one stretch of memory, in which a vector
// spans several columns. Gaps between them are staged too, as rows that nothing reads.
template <class Body>
INLINE void stageInterleaved(const Elementwise& d, int input, const Corner<Body>& corner, u32 shared, u32 first) {
  constexpr int kSize = Body::kInSize, kDepth = kVectorBytes / kSize;
  const Tile& tile = d.tile;
  const u32 period = tile.period.value;
  auto start = [&](int s) { return (first + s * blockDim.x + threadIdx.x) * kDepth; };
  auto wanted = [&](int s) { return start(s) < tile.columns * period; };
  Load<kSize, kDepth> loads[kBatch];
  UNROLL for (int s = 0; s < kBatch; s++) {
    Run run = {wanted(s) ? corner.left * period + start(s) : Run::kNowhere, (d.length - 1) * period + tile.rows};
    loads[s].adjacent(d.in[input].address, corner.row.in[input], run);
  }
  const u32 bottom = shared + period * tile.pitch, toNextColumn = kSize - period * tile.pitch;
  UNROLL for (int s = 0; s < kBatch; s++) {
    if (!wanted(s)) continue;
    auto vector = loads[s].finish(false);
    u32 column = start(s), y = peel(column, tile.period), target = shared + y * tile.pitch + column * kSize;
    UNROLL for (int lane = 0; lane < kDepth; lane++) {
      SharedMemory::at<Bits<kSize>>(target) = vector.get(lane);
      target += tile.pitch;
      if (target >= bottom) target += toNextColumn;
    }
  }
}

template <class Body>
INLINE void traverseTiles(const Elementwise& d) {
  constexpr int kSlots = Body::kSlots, kDepth = kVectorBytes / Body::kInSize;
  const Tile& tile = d.tile;
  u32 index = blockIdx.x;
  u32 firstSlot = peel(index, d.axes[0]) * tile.width.value, top = peel(index, d.axes[1]) * tile.height.value;
  Corner<Body> corner = {{}, firstSlot * Body::kLanes - tile.halo, min(tile.height.value, tile.rows - top)};
  corner.row.advance(d, 1, top);
  ROLLED for (u32 axis = 2; axis < d.rank; axis++) corner.row.advance(d, axis, peel(index, d.axes[axis]));

  u32 shared[Body::kInputs], used = 0;
  UNROLL for (int i = 0; i < Body::kInputs; i++) {
    shared[i] = used;
    if (d.in[i].access == Access::Staged) {
      ROLLED for (u32 first = 0; first < tile.columns * tile.vectors.value; first += kBatch * blockDim.x) stage(d, i, corner, used, first);
    } else if (kDepth > 2 && d.in[i].access == Access::Interleaved) {
      ROLLED for (u32 first = 0; first * kDepth < tile.columns * tile.period.value; first += kBatch * blockDim.x) stageInterleaved(d, i, corner, used, first);
    }
    if (inShared(d.in[i])) used += tile.bytes;
  }
  __syncthreads();

  ROLLED for (u32 first = 0; first < corner.height * tile.width.value; first += kSlots * blockDim.x) {
    Row<Body> rows[kSlots];
    Run runs[kSlots];
    UNROLL for (int s = 0; s < kSlots; s++) {
      u32 y = first + s * blockDim.x + threadIdx.x, slot = firstSlot + peel(y, tile.width);
      rows[s] = corner.row;
      rows[s].advance(d, 1, y);
      runs[s] = runOf(d, rows[s], slot, y < corner.height);
      u32 line = y / kDepth * tile.groupPitch + y % kDepth * tile.pitch;
      UNROLL for (int i = 0; i < Body::kInputs; i++) {
        if (inShared(d.in[i])) rows[s].in[i] = (shared[i] + line) / Body::kInSize - corner.left;
      }
    }
    produce<Body, Traversal::Tiles>(d, rows, runs);
  }
}

#define ELEMENTWISE_KERNEL(name, traverse, ...)                                                        \
  extern "C" __global__ void __launch_bounds__(kThreads, 4) name(const __grid_constant__ Elementwise d) { \
    traverse<__VA_ARGS__>(d);                                                                          \
  }

// Defines a body's kernels, with the names that Kernel.String gives them.
#define ELEMENTWISE_KERNELS(family, sizes, ...)                             \
  ELEMENTWISE_KERNEL(family##_rows_##sizes, traverseRows, __VA_ARGS__)   \
  ELEMENTWISE_KERNEL(family##_short_##sizes, traverseShort, __VA_ARGS__) \
  ELEMENTWISE_KERNEL(family##_tiles_##sizes, traverseTiles, __VA_ARGS__)
