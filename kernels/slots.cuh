// What the elementwise traversals share: from a thread's slots to their results.
#pragma once

#include "vector.cuh"

// A body derives from this, and adds
//   static Out apply(const Elementwise&, In x, In y)
template <int InSize, int OutSize, int Inputs, bool Masked = false>
struct Signature {
  static constexpr int kInSize = InSize, kOutSize = OutSize, kInputs = Inputs;
  static constexpr bool kMasked = Masked;
  static constexpr int kLanes = kVectorBytes / (InSize > OutSize ? InSize : OutSize);
  // How many slots a thread works on at once.
  static constexpr int kSlots = kBatch / Inputs;
  using In = Vector<InSize, kLanes>;
  using Out = Vector<OutSize, kLanes>;
};

INLINE bool inShared(const Operand& in) { return in.access == Access::Staged || in.access == Access::Interleaved; }

// Where a row starts in each operand.
template <class Body>
struct Row {
  u32 out = 0, mask = 0, in[Body::kInputs] = {};

  INLINE void advance(const Elementwise& d, int axis, u32 steps) {
    out += steps * d.out.strides[axis];
    if (Body::kMasked) mask += steps * d.mask.strides[axis];
    UNROLL for (int i = 0; i < Body::kInputs; i++) in[i] += steps * d.in[i].strides[axis];
  }
};

// The elements of a row's slot-th slot.
template <class Body>
INLINE Run runOf(const Elementwise& d, const Row<Body>& row, u32 slot, bool exists) {
  u32 back = (u32(addressOf<Body::kOutSize>(d.out.address, row.out)) & d.align) / Body::kOutSize;
  return {exists ? slot * Body::kLanes - back : Run::kNowhere, d.length};
}

// The offsets of consecutive elements of the whole nest.
template <int Lanes>
struct Indices {
  u32 offset[Lanes];

  INLINE Indices(const Elementwise& d, const Operand& operand, u32 first) {
    u32 index[Lanes];
    UNROLL for (int lane = 0; lane < Lanes; lane++) {
      index[lane] = first + lane;
      offset[lane] = index[lane] * operand.strides[0];
    }
    ROLLED for (u32 axis = 1; axis < d.rank; axis++) {
      // What a step on this axis adds, less what the axis inside it had counted.
      u32 jump = operand.strides[axis] - d.axes[axis - 1].value * operand.strides[axis - 1];
      UNROLL for (int lane = 0; lane < Lanes; lane++) {
        peel(index[lane], d.axes[axis - 1]);
        offset[lane] += index[lane] * jump;
      }
    }
  }

  INLINE u32 operator()(int lane) const { return offset[lane]; }
};

// Returns a bit for each lane that the mask drops.
template <int Lanes, Traversal Way>
INLINE u32 droppedLanes(const Elementwise& d, u32 row, Run run) {
  u32 dropped = 0, origin = d.mask.address;
  if (Way == Traversal::Short && d.mask.access == Access::Indexed) {
    Indices<Lanes> indices(d, d.mask, run.first);
    UNROLL for (int lane = 0; lane < Lanes; lane++) dropped |= (origin + indices(lane)) >> 31 << lane;
    return dropped;
  }
  // Along a row the mask steps by -1, 0 or 1, so the dropped lanes are at one end.
  constexpr u32 all = (1u << Lanes) - 1;
  i32 step = d.mask.strides[0], level = origin + row + run.first * step;
  if (step < 0) return all & all << min(max(level + 1, 0), Lanes);
  if (step > 0) return all & ~(all << min(max(-level, 0), Lanes));
  return level < 0 ? all : 0;
}

// Loads the inputs of some slots, applies the body, and stores the results.
template <class Body, Traversal Way, int Slots>
INLINE void produce(const Elementwise& d, const Row<Body> (&rows)[Slots], const Run (&runs)[Slots]) {
  constexpr int kLanes = Body::kLanes, kInputs = Body::kInputs;
  Run reads[Slots];
  u32 dropped[Slots] = {};
  UNROLL for (int s = 0; s < Slots; s++) {
    if (Body::kMasked) dropped[s] = droppedLanes<kLanes, Way>(d, rows[s].mask, runs[s]);
    reads[s] = {dropped[s] == (1u << kLanes) - 1 ? Run::kNowhere : runs[s].first, runs[s].length};
  }

  Load<Body::kInSize, kLanes> loads[kInputs][Slots];
  bool spread[kInputs] = {};
  UNROLL for (int i = 0; i < kInputs; i++) {
    const Operand& in = d.in[i];
    u32 starts[Slots];
    UNROLL for (int s = 0; s < Slots; s++) starts[s] = rows[s].in[i];
    if (Way == Traversal::Tiles && inShared(in)) {
      UNROLL for (int s = 0; s < Slots; s++) loads[i][s].template adjacent<SharedMemory>(0, starts[s], reads[s]);
    } else if (Way == Traversal::Short && in.access == Access::Indexed) {
      UNROLL for (int s = 0; s < Slots; s++) loads[i][s].gathered(in.address, reads[s], Indices<kLanes>(d, in, reads[s].first));
    } else if (in.access == Access::Immediate) {
      UNROLL for (int s = 0; s < Slots; s++) loads[i][s].immediate(in.address);
      spread[i] = true;
    } else {
      startLoads(loads[i], in.address, in.strides[0], starts, reads);
      spread[i] = in.strides[0] == 0;
    }
  }

  typename Body::In values[kInputs][Slots];
  UNROLL for (int i = 0; i < kInputs; i++) {
    UNROLL for (int s = 0; s < Slots; s++) values[i][s] = loads[i][s].finish(spread[i]);
  }
  UNROLL for (int s = 0; s < Slots; s++) {
    typename Body::Out result = Body::apply(d, values[0][s], values[kInputs - 1][s]);
    if (dropped[s]) {
      UNROLL for (int lane = 0; lane < kLanes; lane++) {
        if (dropped[s] >> lane & 1) result.set(lane, 0);
      }
    }
    if (Way == Traversal::Short && d.out.access == Access::Indexed) {
      scatter(result, d.out.address, runs[s], Indices<kLanes>(d, d.out, runs[s].first));
    } else {
      store(result, d.out.address, d.out.strides[0], rows[s].out, runs[s]);
    }
  }
}
