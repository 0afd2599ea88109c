// Convolutions without tensor cores. The planner is in internal/prim/conv, and conv.go has the nouns.
//
// Pixels are staged column by column, so a thread reads its strip in vectors, and slides the taps over it in
// registers. The threads of a warp lie along a row, and so need no alignment in global memory.
#include <cuda_pipeline_primitives.h>

#include "conv_gen.cuh"
#include "element.cuh"

template <class T>
struct alignas(kVectorBytes) Lanes {
  static constexpr int kCount = kVectorBytes / sizeof(T);
  T at[kCount];
};

// Reads Count values, and the rest of their last vector.
template <class T, int Count>
struct Line {
  static constexpr int kLanes = Lanes<T>::kCount;
  Lanes<T> vectors[(Count + kLanes - 1) / kLanes];

  INLINE Line(u32 address) {
    UNROLL for (int i = 0; i * kLanes < Count; i++) vectors[i] = SharedMemory::read<Lanes<T>>(address + i * kVectorBytes);
  }
  INLINE T operator[](int i) const { return vectors[i / kLanes].at[i % kLanes]; }
};

// An Index has a position on one axis. Steps and addresses always have 64 bits.
template <class Index>
using Unsigned = std::make_unsigned_t<Index>;

template <class Index>
INLINE Index firstOfChunk(u32& index, const ConvAxis& axis) { return Index(peel(index, axis.chunks)) * Index(axis.chunk.value); }

template <class Index>
INLINE int atMost(u32 most, Index n) { return min(n, Index(most)); }

// Returns the size of the chunk that starts at first.
template <class Index>
INLINE int chunkFrom(const ConvAxis& axis, Index first) { return atMost(axis.chunk.value, Index(axis.size) - first); }

__noinline__ __device__ int stepsApart(u64 distance, u64 step, u32 most) { return min((distance - 1) / step + 1, u64(most)); }

// Counts the multiples of step that are less than distance.
template <class Index>
INLINE int stepsBefore(Index distance, Index step, u32 most) {
  if (distance <= 0) return 0;
  return step == 1 ? atMost(most, distance) : stepsApart(distance, step, most);
}

// The first channel and tap of a stage.
template <class Index>
struct Stage {
  Index column = 0, row = 0, channel = 0;

  INLINE void find(const Convolution& d, u32& index) {
    column = firstOfChunk<Index>(index, d.width.taps);
    row = firstOfChunk<Index>(index, d.height.taps) * Index(d.phases.value);
    row += peel(index, d.phases);
    channel = firstOfChunk<Index>(index, d.channels);
  }
};

// A block writes the weights of one stage.
template <class E>
INLINE void pack(const Convolution& d) {
  using T = typename E::Value;
  u32 block = blockIdx.x;
  Stage<i64> stage;
  stage.find(d, block);
  const i64 firstFilter = firstOfChunk<i64>(block, d.filters), firstPlane = u64(block) * d.planes.chunk.value;
  const u32 count = d.stageVectors * Lanes<T>::kCount;
  ROLLED for (u32 i = threadIdx.x; i < count; i += blockDim.x) {
    u32 index = i;
    i64 filter = firstFilter + peel(index, d.setFilters);
    const i64 row = stage.row + u64(peel(index, d.tapRoom)) * d.phases.value;
    filter += peel(index, d.sets) * d.setFilters.value;
    const i64 plane = d.grouped ? firstPlane + peel(index, d.planes.chunk) : 0;
    const i64 column = stage.column + peel(index, d.width.taps.chunk), channel = stage.channel + index;
    if (filter >= d.filters.size || row >= d.height.taps.size || plane >= d.planes.size || column >= d.width.taps.size || channel >= d.channels.size) continue;
    const u64 from = d.weights + filter * d.filters.weight + plane * d.planes.weight + channel * d.channels.weight + row * d.height.taps.weight +
                     column * d.width.taps.weight;
    GlobalMemory::write(d.packed + (u64(blockIdx.x) * count + i) * sizeof(T), E::decode(GlobalMemory::read<Bits<E::kSize>>(from)));
  }
}

// The pixels of a stage, in the planes from an address on. The first row and column may lie in the padding.
template <class Index>
struct Patch {
  u64 address;
  Index row, column;
  int planes, channels;
};

// Stages some vectors of a column, with zeros for the rows that has leaves out.
template <class E, class Has>
INLINE void stageRun(const Convolution& d, u32 to, u64 from, int vectors, Has has) {
  using T = typename E::Value;
  constexpr int kLanes = Lanes<T>::kCount;
  // Each pixel gets a whole register, since packing halves would wait for their loads.
  Bits<sizeof(T)> bits[kConvRunVectors * kLanes] = {};
  UNROLL for (int i = 0; i < kConvRunVectors * kLanes; i++, from += d.inDown) {
    if (has(i)) bits[i] = GlobalMemory::read<Bits<E::kSize>>(from);
  }
  UNROLL for (int v = 0; v < kConvRunVectors; v++) {
    Lanes<T> values;
    UNROLL for (int i = 0; i < kLanes; i++) values.at[i] = E::decode(bits[v * kLanes + i]);
    if (v < vectors) SharedMemory::at<Lanes<T>>(to + v * kVectorBytes) = values;
  }
}

template <class E, bool Quick, class Index>
INLINE void stagePixels(const Convolution& d, const Patch<Index>& patch) {
  constexpr int kLanes = Lanes<typename E::Value>::kCount;
  const u32 rows = d.vectors * kLanes;
  const Index step = d.height.step;
  const int top = stepsBefore(-patch.row, step, rows), bottom = stepsBefore(Index(d.height.pixels) - patch.row, step, rows);
  const u64 corner = patch.address + u64(patch.row) * d.height.results.in;
  ROLLED for (u32 job = threadIdx.x; job < d.jobs; job += blockDim.x) {
    u32 index = job, channel, plane, column, run;
    if (d.interleaved) channel = peel(index, d.channels.chunk), plane = peel(index, d.planes.chunk), column = peel(index, d.columns), run = index;
    else column = peel(index, d.columns), run = peel(index, d.runs), channel = peel(index, d.channels.chunk), plane = index;
    if (int(channel) >= patch.channels || int(plane) >= patch.planes) continue;

    const int firstVector = run * d.runVectors, first = firstVector * kLanes, vectors = min(d.runVectors, d.vectors - firstVector);
    const Index across = patch.column + Index(column) * Index(d.width.step);
    const bool inside = Unsigned<Index>(across) < Unsigned<Index>(d.width.pixels);
    const u64 from = corner + plane * d.planes.in + channel * d.channels.in + u32(first) * u64(d.inDown) + Unsigned<Index>(across) * u64(d.width.results.in);
    const u32 to = (d.stageVectors + firstVector) * kVectorBytes + (plane * d.channels.chunk.value + channel) * d.channelPitch + column * d.columnPitch;
    if (Quick && top == 0 && bottom == int(rows)) {
      const int whole = inside ? vectors : 0;
      stageRun<E>(d, to, from, vectors, [&](int row) { return row / kLanes < whole; });
    } else {
      const auto rowsBefore = [&](int row) { return (1u << min(max(row - first, 0), vectors * kLanes)) - 1; };
      const u32 present = inside ? rowsBefore(bottom) & ~rowsBefore(top) : 0;
      stageRun<E>(d, to, from, vectors, [&](int row) { return present >> row & 1; });
    }
  }
}

// What a thread reads of a stage.
struct Terms {
  u32 pixels, weights;
  int channels, columns;
};

// Adds so many rows of taps, or Taps if there are more. Padding the weights instead would spread a NaN.
template <int Taps, class T, int Filters, int Rows>
INLINE void addTaps(const Convolution& d, const Terms& terms, int taps, T (&sums)[Filters][Rows]) {
  if constexpr (Taps > 1) {
    if (taps < Taps) return addTaps<Taps - 1>(d, terms, taps, sums);
  }
  ROLLED for (int channel = 0; channel < terms.channels; channel++) {
    u32 pixel = terms.pixels + channel * d.channelPitch, weight = terms.weights + channel * d.width.taps.chunk.value * d.weightPitch;
    ROLLED for (int left = terms.columns; left > 0; left--, pixel += d.tapPitch, weight += d.weightPitch) {
      const Line<T, Taps * Filters> weights(weight);
      const Line<T, Rows + Taps - 1> pixels(pixel);
      UNROLL for (int tap = 0; tap < Taps; tap++) {
        UNROLL for (int f = 0; f < Filters; f++) {
          UNROLL for (int row = 0; row < Rows; row++) sums[f][row] = fma(weights[tap * Filters + f], pixels[row + tap], sums[f][row]);
        }
      }
    }
  }
}

// A Single stage is staged before there are sums, and so needs fewer registers. Staging and storing are much of
// its work, so whole tiles get code without a test for each row.
template <class E, int Rows, int Filters, class Index = i32, bool Single = false>
INLINE void convolve(const Convolution& d) {
  using T = typename E::Value;
  constexpr int kTaps = Filters == 1 ? 8 : 4;
  u32 block = blockIdx.x;
  const u32 filterChunk = peel(block, d.filters.chunks);
  const Index firstColumn = firstOfChunk<Index>(block, d.width.results);
  const u32 rowClass = peel(block, d.classes);
  const Index rowInClass = firstOfChunk<Index>(block, d.height.results), firstRow = rowInClass * Index(d.classes.value) + Index(rowClass);
  const u32 planeChunk = peel(block, d.planes.chunks), image = block;
  const Index firstPlane = Index(planeChunk) * Index(d.planes.chunk.value), firstFilter = Index(filterChunk) * Index(d.filters.chunk.value);
  const int planes = chunkFrom(d.planes, firstPlane);

  u32 plane = threadIdx.x;
  const int column = peel(plane, d.width.results.chunk), row = peel(plane, d.strips) * Rows, set = peel(plane, d.sets);
  const int rows = atMost(d.height.results.chunk.value, Index(d.classRows) + (rowClass < d.longClasses) - rowInClass) - row;
  const int filters = chunkFrom(d.filters, firstFilter) - set * Filters;
  const bool works = int(plane) < planes && rows > 0 && filters > 0 && column < chunkFrom(d.width.results, firstColumn);

  const u32 weightBytes = d.stageVectors * kVectorBytes, setBytes = d.tapRoom.value * (Filters * sizeof(T));
  const u32 firstStage = (d.grouped * planeChunk * d.filters.chunks.value + filterChunk) * d.stages;
  const auto times = [](Unsigned<Index> position, u64 step) { return position * step; };
  T sums[Filters][Rows] = {};
  ROLLED for (u32 count = 0; count < (Single ? 1 : d.stages); count++) {
    Stage<Index> stage;
    if (u32 index = count; count > 0) {
      stage.find(d, index);
      __syncthreads();
    }
    const char* weights = reinterpret_cast<const char*>(d.packed) + u64(firstStage + count) * weightBytes;
    ROLLED for (u32 at = threadIdx.x * kVectorBytes; at < weightBytes; at += blockDim.x * kVectorBytes) {
      __pipeline_memcpy_async(&SharedMemory::at<uint4>(at), weights + at, kVectorBytes);
    }
    __pipeline_commit();
    Patch<Index> patch;
    patch.address = d.in + image * d.images.in + times(firstPlane, d.planes.in) + times(stage.channel, d.channels.in);
    patch.row = firstRow * Index(d.height.stride) + stage.row * Index(d.height.dilation) - Index(d.height.padding);
    patch.column = firstColumn * Index(d.width.stride) + stage.column * Index(d.width.dilation) - Index(d.width.padding);
    patch.planes = planes, patch.channels = chunkFrom(d.channels, stage.channel);
    stagePixels<E, Single>(d, patch);
    __pipeline_wait_prior(0);
    __syncthreads();
    if (!works) continue;

    Terms terms;
    terms.pixels = weightBytes + plane * d.channels.chunk.value * d.channelPitch + column * d.resultPitch + row * sizeof(T);
    terms.weights = (d.grouped * plane * d.sets.value + set) * setBytes;
    terms.channels = patch.channels, terms.columns = chunkFrom(d.width.taps, stage.column);
    int taps = stepsBefore(Index(d.height.taps.size) - stage.row, Index(d.phases.value), d.height.taps.chunk.value);
    ROLLED for (; taps > 0; taps -= kTaps, terms.pixels += kTaps * sizeof(T), terms.weights += kTaps * Filters * sizeof(T)) addTaps<kTaps>(d, terms, taps, sums);
  }
  if (!works) return;

  u64 strip = d.out + image * d.images.out + times(firstPlane + plane, d.planes.out) + times(firstFilter + set * Filters, d.filters.out) +
              times(firstRow + Index(row) * d.classes.value, d.height.results.out) + times(firstColumn + column, d.width.results.out);
  const auto store = [&](int count) {
    UNROLL for (int f = 0; f < Filters; f++, strip += d.filters.out) {
      if (f >= filters) return;
      u64 to = strip;
      UNROLL for (int i = 0; i < Rows; i++, to += d.outDown) {
        if (i < count) GlobalMemory::write(to, E::encode(sums[f][i]));
      }
    }
  };
  if (Single && rows >= Rows) store(Rows);
  else store(rows);
}

#define CONV_KERNEL(name, blocks, ...) \
  extern "C" __global__ void __launch_bounds__(kThreads, blocks) name(const __grid_constant__ Convolution d) { __VA_ARGS__(d); }

// The planner has these shapes too: see chooseStrip. Each has the registers to start all the loads of a run at once.
#define CONV_KERNELS(kind, E, blocks, filters)                       \
  CONV_KERNEL(conv_flat_##kind, 4, pack<E>)                          \
  CONV_KERNEL(conv_tiles_wide_8x1_##kind, 2, convolve<E, 8, 1, i64>) \
  CONV_KERNEL(conv_tiles_8x1_##kind, blocks, convolve<E, 8, 1>)      \
  CONV_KERNEL(conv_tiles_8x##filters##_##kind, 2, convolve<E, 8, filters>)
#define TALL_KERNELS(kind, E)                                \
  CONV_KERNEL(conv_tiles_16x1_##kind, 3, convolve<E, 16, 1>) \
  CONV_KERNEL(conv_tiles_single_16x1_##kind, 4, convolve<E, 16, 1, i32, true>)

CONV_KERNELS(float16, Float16, 4, 8)
CONV_KERNELS(bfloat16, BFloat16, 4, 8)
CONV_KERNELS(float32, Float32, 4, 8)
CONV_KERNELS(float64, Float64, 3, 4)
TALL_KERNELS(float16, Float16)
TALL_KERNELS(bfloat16, BFloat16)
TALL_KERNELS(float32, Float32)
