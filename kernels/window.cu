// Pools and resizing. The planner and the CPU's twin are in internal/prim/window, which says how a mean
// stays exact and in range.
#include "element.cuh"
#include "long.cuh"
#include "scalar.cuh"
#include "window_gen.cuh"

INLINE i64 startOf(const Slide& s, i64 window) { return window * s.pitch + s.offset; }

INLINE i64 divided(u64 n, const LongDivisor& by) {
  if (by.value != 1) peel(n, by);
  return n;
}

// The pixels of the image that a window spans. With gaps, they need not be taps.
INLINE i64 firstPixel(const Slide& s, i64 start) { return divided(max(start, 0ll) + s.unit.value - 1, s.unit); }

INLINE i64 lastPixel(const Slide& s, i64 start) { return min(divided(start + s.extent - 1, s.unit), s.size - 1); }

// Tap k weighs peak - |position + k×slope|. With padding, their total is so much more.
template <class Index, class Weight>
struct Taps {
  Index count;
  Weight peak, position, slope, padding;

  // Tap k is pixel first + k×gap.
  static INLINE Taps of(const Slide& s, i64 window, i64& first) {
    const i64 start = startOf(s, window), peak = (s.extent + 1) / 2;
    first = firstPixel(s, start);
    if (start < 0 && s.gap.value > 1) first = start + divided(s.gap.value - 1 - start, s.gap) * s.gap.value;
    const i64 count = divided(lastPixel(s, start) - first, s.gap) + 1;
    const Weight scale = s.scale;
    Taps t = {Index(count), scale, 0, 0, 0};
    if (s.tent) {
      t.peak = Index(peak) * scale;
      t.position = Index(first * i64(s.unit.value) - start - (peak - 1)) * scale;
      t.slope = Index(s.unit.value) * scale;
    }
    if (s.limit != 0) t.padding = Index(divided(min(s.extent, s.limit - start) - 1, s.gap) + 1 - count) * scale;
    return t;
  }

  INLINE Weight weight(Weight tap) const { return peak - fabs(fma(tap, slope, position)); }

  INLINE Weight total() const {
    Weight sum = padding, tap = 0;
    ROLLED for (Index rest = count; rest > 0; rest--, tap += 1) sum += weight(tap);
    return sum;
  }
};

// Divides by the total of some weights. The reciprocal is a little low, so that the first quotient cannot
// overflow, and one step of Newton's method corrects that.
struct Quotient {
  float total, reciprocal;

  static INLINE Quotient by(float total) { return {total, __fdividef(1 - 0x1p-21f, total)}; }

  INLINE float of(float sum) const {
    const float near = sum * reciprocal;
    return isinf(near) ? near : fmaf(fmaf(-near, total, sum), reciprocal, near);
  }
};

struct WideQuotient {
  double total;

  static INLINE WideQuotient by(double total) { return {total}; }

  INLINE double of(double sum) const { return sum / total; }
};

// A Fold is a mean or a maximum of elements. E is a float, or the unsigned integer of their size.
template <class E, bool Mean>
struct Fold {
  static constexpr int kSize = E::kSize;
  using Weight = std::conditional_t<Mean && kSize == 8, double, float>;
  using Value = std::conditional_t<Mean, Weight, Widened<E>>;
  using Divider = std::conditional_t<sizeof(Weight) == 8, WideQuotient, Quotient>;
  // Adding this to a small integer leaves that in the low bits, which is quicker than a conversion.
  static constexpr float kShift = 0x1p23f;

  static INLINE Bits<kSize> signBit(u32 flip) { return Bits<kSize>(kSize == 8 ? u64(flip) << 32 : flip); }

  static INLINE Value decode(Bits<kSize> bits, u32 flip) {
    if constexpr (E::kFloat) return E::decode(bits);
    else if constexpr (Mean) return __uint_as_float(bits ^ (__float_as_uint(kShift) | flip)) - kShift;
    else return bits ^ signBit(flip);
  }

  static INLINE Bits<kSize> encode(Value value, u32 flip) {
    if constexpr (E::kFloat) return E::encode(value);
    else if constexpr (Mean) return __float_as_uint(value + kShift) ^ flip;
    else return value ^ signBit(flip);
  }

  static INLINE Value start() {
    if constexpr (!Mean && E::kFloat) return -INFINITY;
    else return 0;
  }

  static INLINE Value take(Value sofar, Value x, Weight weight) {
    if constexpr (Mean) return fma(x, weight, sofar);
    else return greatest(sofar, x);
  }

  static INLINE Value finish(Value sofar, const Divider& by) {
    if constexpr (Mean) return by.of(sofar);
    else return sofar;
  }
};

template <class E, bool Mean>
struct Block {
  using F = Fold<E, Mean>;
  using Value = typename F::Value;
  using Weight = typename F::Weight;
  static constexpr int kSize = E::kSize, kLanes = kSize == 1 ? 8 : kVectorBytes / kSize;
  using Slot = Vector<kSize, kLanes>;

  // What a row of the tile takes. Its first tap is so many bytes down.
  struct alignas(16) Row {
    i64 offset;
    Taps<i32, Weight> taps;
    typename F::Divider divider;
  };

  const WindowTiles& d;
  // in is where the tile's first plane has its column left.
  u64 in, out;
  i64 left, firstRow, firstColumn;
  u32 planes, rows, columns, span;

  INLINE Block(const WindowTiles& d) : d(d) {
    u32 set = blockIdx.x;
    firstColumn = u64(peel(set, d.columnTiles)) * d.columns.value;
    firstRow = u64(peel(set, d.rowTiles)) * d.rows;
    const u64 plane = u64(peel(set, d.planeTiles)) * d.planes;
    planes = min(u64(d.planes), d.planeCount - plane);
    rows = min(i64(d.rows), d.down.length - firstRow);
    columns = min(i64(d.columns.value), d.across.length - firstColumn);
    left = firstPixel(d.across, startOf(d.across, firstColumn));
    if (!d.byPlanes) left &= -kLanes;  // which keeps the runs of aligned rows aligned
    span = lastPixel(d.across, startOf(d.across, firstColumn + columns - 1)) + 1 - left;
    in = d.in + set * d.inSet + plane * d.inPlane + left * d.inColumn;
    out = d.out + set * d.outSet + plane * d.outPlane + (firstRow * d.across.length + firstColumn) * kSize;
  }

  static INLINE Value& at(u32 bytes) { return SharedMemory::at<Value>(bytes); }

  INLINE void take(Value (&values)[kLanes], Slot slot, Weight weight) const {
    UNROLL for (int lane = 0; lane < kLanes; lane++) values[lane] = F::take(values[lane], F::decode(slot.get(lane), d.flip), weight);
  }

  // Folds a slot of a run down a row's taps.
  INLINE void foldSlot(Value (&values)[kLanes], const Taps<i32, Weight>& taps, u64 address, Run run) const {
    Weight tap = 0;
    if (d.aligned) {
      ROLLED for (int rest = taps.count; rest > 0; rest -= kBatch, tap += kBatch) {
        typename Slot::Machine loads[kBatch];
        UNROLL for (int k = 0; k < kBatch; k++, address += d.inTap) {
          if (k == 0 || k < rest) loads[k] = GlobalMemory::read<typename Slot::Machine>(address);
        }
        UNROLL for (int k = 0; k < kBatch; k++) {
          if (k == 0 || k < rest) take(values, Slot::from(loads[k]), taps.weight(tap + k));
        }
      }
    } else if (d.runStride == 1) {
      ROLLED for (int rest = taps.count; rest > 0; rest -= 2, tap += 2, address += 2 * d.inTap) {
        Load<kSize, kLanes> first, second;
        first.adjacent(address, 0, run);
        if (rest > 1) second.adjacent(address + d.inTap, 0, run);
        take(values, first.finish(false), taps.weight(tap));
        if (rest > 1) take(values, second.finish(false), taps.weight(tap + 1));
      }
    } else {
      ROLLED for (int rest = taps.count; rest > 0; rest--, tap += 1, address += d.inTap) {
        Load<kSize, kLanes> load;
        load.gathered(address, run, [&](int lane) { return lane * d.runStride; });
        take(values, load.low, taps.weight(tap));
      }
    }
  }

  INLINE void keep(const Value (&values)[kLanes], const typename F::Divider& divider, u32 place) const {
    constexpr int kEach = kVectorBytes / sizeof(Value);
    struct alignas(kVectorBytes) Part {
      Value values[kEach];
    };
    UNROLL for (int lane = 0; lane < kLanes; lane += kEach, place += kVectorBytes) {
      Part part;
      UNROLL for (int i = 0; i < kEach; i++) part.values[i] = F::finish(values[lane + i], divider);
      if (d.byPlanes) {
        UNROLL for (int i = 0; i < kEach; i++) at(place + i * sizeof(Value)) = part.values[i];
      } else {
        SharedMemory::at<Part>(place) = part;
      }
    }
  }

  // A thread keeps to one slot, for every RowGroups-th row.
  INLINE void foldDown() const {
    __shared__ Row table[kMaxTileRows];
    if (threadIdx.x < rows) {
      i64 first;
      const auto taps = Taps<i32, Weight>::of(d.down, firstRow + threadIdx.x, first);
      table[threadIdx.x] = {first * d.inRow, taps, F::Divider::by(Mean ? taps.total() : 1)};
    }
    __syncthreads();
    // With one line, a run has all of each pixel's planes.
    const u32 lines = d.byPlanes ? span : min(planes, d.lines.value);
    const u32 length = d.byPlanes ? planes : ((span - 1) * d.columnPitch + (planes - lines) * d.planePitch) / sizeof(Value) + 1;
    ROLLED for (u32 item = threadIdx.x; item < d.rowGroups * d.lines.value * d.slots.value; item += kThreads) {
      u32 row = item;
      const u32 first = peel(row, d.slots) * kLanes, line = peel(row, d.lines);
      if (first >= length || line >= lines) continue;
      const u64 address = in + line * d.inLine + i64(first * kSize) * d.runStride;
      const u32 place = line * d.linePitch + first * sizeof(Value);
      ROLLED for (; row < rows; row += d.rowGroups) {
        Value values[kLanes];
        UNROLL for (int lane = 0; lane < kLanes; lane++) values[lane] = F::start();
        const Row own = table[row];
        foldSlot(values, own.taps, address + own.offset, Run{0, length - first});
        keep(values, own.divider, place + row * d.rowPitch);
      }
    }
    __syncthreads();
  }

  // A thread keeps to one column. It takes a batch of neighbouring planes at a time, or of rows.
  INLINE void foldAcross() const {
    u32 group = threadIdx.x, groups = kThreads;
    const u32 column = peel(group, d.columns);
    peel(groups, d.columns);
    if (column >= columns || group >= groups) return;
    i64 first;
    const auto taps = Taps<i32, Weight>::of(d.across, firstColumn + column, first);
    const auto divider = F::Divider::by(Mean ? taps.total() : 1);
    const u32 start = u32(first - left) * d.columnPitch, step = u32(d.across.gap.value) * d.columnPitch;
    const u32 batched = d.batchesPlanes ? planes : rows, others = d.batchesPlanes ? rows : planes;
    ROLLED for (u32 item = group;; item += groups) {
      u32 batch = item;
      const u32 other = peel(batch, d.others), member = batch * kBatch;
      if (member >= batched) return;
      if (other >= others) continue;
      // The members past the end repeat the last.
      const u32 last = batched - 1 - member;
      u32 place = start + other * d.otherPitch + member * d.batchPitch;
      Value values[kBatch];
      UNROLL for (int i = 0; i < kBatch; i++) values[i] = F::start();
      Weight tap = 0;
      int rest = taps.count;
      ROLLED do {
        const Weight weight = taps.weight(tap);
        UNROLL for (u32 i = 0; i < kBatch; i++) values[i] = F::take(values[i], at(place + min(i, last) * d.batchPitch), weight);
        tap += 1, place += step;
      } while (--rest > 0);
      u64 address = out + column * kSize + other * d.outOther + member * d.outBatch;
      UNROLL for (u32 i = 0; i < kBatch; i++, address += d.outBatch) {
        if (i <= last) GlobalMemory::write(address, F::encode(F::finish(values[i], divider), d.flip));
      }
    }
  }
};

#define TILES_KERNEL(name, E, mean)                                                                                      \
  extern "C" __global__ void __launch_bounds__(kThreads, 4) window_tiles_##name(const __grid_constant__ WindowTiles d) { \
    const Block<E, mean> tile(d);                                                                                        \
    tile.foldDown();                                                                                                     \
    tile.foldAcross();                                                                                                   \
  }
#define TILES_KERNELS(name, E) TILES_KERNEL(max_##name, E, false) TILES_KERNEL(mean_##name, E, true)

TILES_KERNELS(1, Uint8)
TILES_KERNELS(2, Uint16)
TILES_KERNEL(max_4, Uint32, false)
TILES_KERNEL(max_8, Uint64, false)
TILES_KERNELS(float16, Float16)
TILES_KERNELS(bfloat16, BFloat16)
TILES_KERNELS(float32, Float32)
TILES_KERNELS(float64, Float64)

// A pass holds floats and means as doubles, and the maxima of integers in an order that is unsigned.
union Held {
  double real;
  u64 key;
};

template <class Visitor>
INLINE auto withKind(u32 kind, Visitor visit) {
  return withOneOf<Float32, Uint8, Float64, Float16, BFloat16, Int8, Uint16, Int16, Uint32, Int32, Uint64, Int64>(kind, visit);
}

template <class E>
constexpr u64 kKeyFlip = std::is_signed_v<typename E::Value> ? 1ull << 63 : 0;

extern "C" __global__ void __launch_bounds__(kThreads) window_flat(const __grid_constant__ WindowPass d) {
  __shared__ Held values[kThreads];
  __shared__ double totals[kThreads];
  const u32 member = threadIdx.x / d.spacing % d.team, teams = kThreads / d.team;
  const u32 team = d.spacing == 1 ? threadIdx.x / d.team : threadIdx.x % d.spacing;
  const bool real = d.mean || Kind(d.inKind) >= Kind::Float16;
  const auto take = [&](Held sofar, Held x, double weight) {
    if (!real) return Held{.key = max(sofar.key, x.key)};
    return Held{.real = d.mean ? fma(x.real, weight, sofar.real) : greatest(sofar.real, x.real)};
  };
  for (u64 first = u64(blockIdx.x) * teams; first < d.count; first += u64(gridDim.x) * teams) {
    u64 rest = min(first + team, d.count - 1), in = d.in, out = d.out, window = 0;
    UNROLL for (u32 i = 0; i < 4; i++) {
      const u64 position = peel(rest, d.loops[i].size);
      in += position * d.loops[i].in, out += position * d.loops[i].out;
      if (i == d.sliding) window = position;
    }
    i64 pixel;
    const auto taps = Taps<i64, double>::of(d.slide, window, pixel);
    Held value = {.real = real && !d.mean ? -INFINITY : 0};
    double total = member == 0 ? taps.padding : 0;
    withKind(d.inKind, [&](auto element) {
      using E = decltype(element);
      const i64 step = d.step * i64(d.slide.gap.value);
      _Pragma("unroll 2") for (i64 k = member; k < taps.count; k += d.team) {
        const auto x = E::decode(GlobalMemory::read<Bits<E::kSize>>(in + pixel * d.step + k * step));
        const double weight = taps.weight(k);
        if (E::kFloat || (E::kSize < 4 && real)) value = take(value, {.real = double(x)}, weight);
        else value.key = max(value.key, u64(x) ^ kKeyFlip<E>);
        total += weight;
      }
    });
    ROLLED for (u32 half = d.team / 2; half > 0; half /= 2) {
      values[threadIdx.x] = value, totals[threadIdx.x] = total;
      __syncthreads();
      const u32 other = threadIdx.x ^ half * d.spacing;
      value = take(value, values[other], 1), total += totals[other];
      __syncthreads();
    }
    if (member != 0 || first + team >= d.count) continue;
    if (d.mean) value.real /= total;
    withKind(d.outKind, [&](auto element) {
      using E = decltype(element);
      if constexpr (E::kFloat) GlobalMemory::write(out, convert<E>(value.real));
      else GlobalMemory::write(out, Bits<E::kSize>(real ? __double2ll_rn(value.real) : value.key ^ kKeyFlip<E>));
    });
  }
}
