// The traversals of the reductions. They use no atomics, so the order of the
// operations, and with it the result, is the same in every run.
//
// A reducer has:
//   kSize, the bytes in an input element, and State, a running result
//   identity(), lift(bits) and combine(State, State)
//   store(d, states, part, stride, row, run), which finishes and writes results
#pragma once

#include "vector.cuh"

// One step of some loops: its slot in its row, and where the row starts.
struct Step {
  u32 slot = 0, in = 0, out = 0;
};

// Finds the steps first, first + spacing, and so on. With Slotted, axis 0 counts slots.
template <bool Slotted, int Count>
INLINE void locate(Step (&steps)[Count], const Loops& loops, u32 first, u32 spacing) {
  u32 index[Count];
  UNROLL for (int i = 0; i < Count; i++) index[i] = first + i * spacing;
  auto advance = [&](int i, u32 axis, u32 count) {
    steps[i].in += count * loops.in[axis];
    steps[i].out += count * loops.out[axis];
  };
  u32 last = loops.rank - 1;
  if (Slotted) {
    UNROLL for (int i = 0; i < Count; i++) steps[i].slot = peel(index[i], loops.axes[0]);
  }
  ROLLED for (u32 axis = Slotted; axis < last; axis++) {
    UNROLL for (int i = 0; i < Count; i++) advance(i, axis, peel(index[i], loops.axes[axis]));
  }
  // The outermost axis needs no division. If it was the slots, nothing is left of the index.
  UNROLL for (int i = 0; i < Count; i++) advance(i, last, index[i]);
}

// Combines value(First) to value(First + Count - 1) pairwise.
template <class Reducer, int Count, int First = 0, class ValueAt>
INLINE typename Reducer::State tree(ValueAt value) {
  if constexpr (Count == 1) return value(First);
  else return Reducer::combine(tree<Reducer, Count / 2, First>(value), tree<Reducer, Count / 2, First + Count / 2>(value));
}

// A block's share: which results, and which of the reduced steps.
struct Share {
  u32 group, part, begin, end;

  INLINE Share(const Reduction& d) : group(blockIdx.x) {
    part = peel(group, d.parts);
    begin = part * d.partSteps;
    end = min(begin + d.partSteps, d.reduced.steps);
  }
};

// Gives thread 0 of each row of the block the combination of the row.
template <class Reducer>
INLINE typename Reducer::State combineRow(typename Reducer::State state) {
  for (u32 gap = min(blockDim.x, 32) / 2; gap > 0; gap /= 2) {
    state = Reducer::combine(state, __shfl_xor_sync(~0u, state, gap));
  }
  if (blockDim.x <= 32) return state;
  __shared__ typename Reducer::State warps[kThreads / 32];
  u32 warp = (threadIdx.y * blockDim.x + threadIdx.x) / 32;
  if (threadIdx.x % 32 == 0) warps[warp] = state;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (u32 i = 1; i < blockDim.x / 32; i++) state = Reducer::combine(state, warps[warp + i]);
  }
  return state;
}

// Each row of the block reduces rows of the input to one result, with slots that
// are aligned in the input. With Small, each thread instead has a batch of results
// to itself, and slots start where their rows do.
template <class Reducer, bool Small>
INLINE void reduceAlong(const Reduction& d) {
  constexpr int kSize = Reducer::kSize, kLanes = kVectorBytes / kSize;
  constexpr int kResults = Small ? kBatch : 1, kSteps = kBatch / kResults;
  using State = typename Reducer::State;
  const Share share(d);
  const i32 stride = d.reduced.in[0];
  const u32 firstResult = share.group * kResults * blockDim.y + threadIdx.y;
  Step results[kResults];
  locate<false>(results, d.kept, firstResult, blockDim.y);
  auto exists = [&](int r) { return firstResult + r * blockDim.y < d.kept.steps; };

  State states[kResults];
  UNROLL for (int r = 0; r < kResults; r++) states[r] = Reducer::identity();
  ROLLED for (u32 first = share.begin + threadIdx.x; first < share.end; first += kSteps * blockDim.x) {
    Step steps[kSteps];
    locate<true>(steps, d.reduced, first, blockDim.x);
    u32 rows[kBatch];
    Run runs[kBatch];
    UNROLL for (int i = 0; i < kBatch; i++) {
      int r = i / kSteps, s = i % kSteps;
      rows[i] = results[r].in + steps[s].in;
      u32 back = !Small && stride == 1 ? u32(addressOf<kSize>(d.in, rows[i])) % kVectorBytes / kSize : 0;
      bool wanted = exists(r) && first + s * blockDim.x < share.end;
      runs[i] = {wanted ? steps[s].slot * kLanes - back : Run::kNowhere, d.length};
    }
    Load<kSize, kLanes> loads[kBatch];
    startLoads<!Small>(loads, d.in, stride, rows, runs);
    auto reduceVector = [&](int i) {
      auto vector = loads[i].finish(stride == 0);
      if (runs[i].covers(kLanes)) return tree<Reducer, kLanes>([&](int lane) { return Reducer::lift(vector.get(lane)); });
      return tree<Reducer, kLanes>([&](int lane) { return runs[i].has(lane) ? Reducer::lift(vector.get(lane)) : Reducer::identity(); });
    };
    UNROLL for (int r = 0; r < kResults; r++) {
      states[r] = Reducer::combine(states[r], tree<Reducer, kSteps>([&](int s) { return reduceVector(r * kSteps + s); }));
    }
  }

  UNROLL for (int r = 0; r < kResults; r++) {
    State result[1] = {Small ? states[r] : combineRow<Reducer>(states[r])};
    if (threadIdx.x == 0 && exists(r)) Reducer::store(d, result, share.part, 1, results[r].out, Run{0, 1});
  }
}

// Each column of the block reduces columns of the input to a vector of results.
template <class Reducer>
INLINE void reduceAcross(const Reduction& d) {
  constexpr int kSize = Reducer::kSize, kLanes = kVectorBytes / kSize;
  using State = typename Reducer::State;
  const Share share(d);
  const i32 stride = d.kept.in[0];
  const u32 index = share.group * blockDim.x + threadIdx.x;
  Step result[1];
  locate<true>(result, d.kept, index, 0);
  const Run run = {index < d.kept.steps ? result[0].slot * kLanes : Run::kNowhere, d.length};

  State states[kLanes];
  UNROLL for (int lane = 0; lane < kLanes; lane++) states[lane] = Reducer::identity();
  ROLLED for (u32 first = share.begin + threadIdx.y; first < share.end; first += kBatch * blockDim.y) {
    Step steps[kBatch];
    locate<false>(steps, d.reduced, first, blockDim.y);
    auto wanted = [&](int s) { return first + s * blockDim.y < share.end; };
    u32 rows[kBatch];
    Run runs[kBatch];
    UNROLL for (int s = 0; s < kBatch; s++) {
      rows[s] = result[0].in + steps[s].in;
      runs[s] = {wanted(s) ? run.first : Run::kNowhere, run.length};
    }
    Load<kSize, kLanes> loads[kBatch];
    startLoads(loads, d.in, stride, rows, runs);
    Vector<kSize, kLanes> vectors[kBatch];
    UNROLL for (int s = 0; s < kBatch; s++) vectors[s] = loads[s].finish(stride == 0);
    UNROLL for (int lane = 0; lane < kLanes; lane++) {
      auto value = [&](int s) { return wanted(s) ? Reducer::lift(vectors[s].get(lane)) : Reducer::identity(); };
      states[lane] = Reducer::combine(states[lane], tree<Reducer, kBatch>(value));
    }
  }

  __shared__ State others[kLanes][kThreads];
  const u32 thread = threadIdx.y * blockDim.x + threadIdx.x;
  // The upper half of the remaining rows hands its states down, each time from its own places.
  for (u32 rows = blockDim.y / 2; rows > 0; rows /= 2) {
    if (threadIdx.y >= rows && threadIdx.y < 2 * rows) {
      UNROLL for (int lane = 0; lane < kLanes; lane++) others[lane][thread] = states[lane];
    }
    __syncthreads();
    if (threadIdx.y < rows) {
      UNROLL for (int lane = 0; lane < kLanes; lane++) {
        states[lane] = Reducer::combine(states[lane], others[lane][thread + rows * blockDim.x]);
      }
    }
  }
  if (threadIdx.y == 0) Reducer::store(d, states, share.part, d.kept.out[0], result[0].out, run);
}

#define REDUCTION_KERNEL(name, ...)                                                                  \
  extern "C" __global__ void __launch_bounds__(kThreads, 4) name(const __grid_constant__ Reduction d) { \
    __VA_ARGS__(d);                                                                                  \
  }

// Defines a reducer's kernels, with the names that Kernel.String gives them.
#define REDUCTION_KERNELS(family, type, Reducer)                       \
  REDUCTION_KERNEL(family##_along_##type, reduceAlong<Reducer, false>) \
  REDUCTION_KERNEL(family##_small_##type, reduceAlong<Reducer, true>)  \
  REDUCTION_KERNEL(family##_across_##type, reduceAcross<Reducer>)
