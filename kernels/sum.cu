// Sums and means.
#include "element.cuh"
#include "reduce.cuh"

template <class E>
struct Sum {
  static constexpr int kSize = E::kSize;
  using State = std::conditional_t<E::kFloat || kSize == 8, typename E::Value, u32>;

  static INLINE State identity() { return 0; }
  static INLINE State lift(Bits<kSize> bits) { return E::decode(bits); }
  static INLINE State combine(State a, State b) { return a + b; }

  // The partial sums of a half type are float32, so either can be the input or the result.
  template <int Lanes>
  static INLINE void store(const Reduction& d, const State (&sums)[Lanes], u32 part, i32 stride, u32 row, Run run) {
    auto storeAs = [&](auto element) {
      using Out = decltype(element);
      constexpr int kLanes = Lanes * Out::kSize > kVectorBytes ? kVectorBytes / Out::kSize : Lanes;
      UNROLL for (int first = 0; first < Lanes; first += kLanes) {
        Vector<Out::kSize, kLanes> vector = {};
        UNROLL for (int lane = 0; lane < kLanes; lane++) {
          State sum = sums[first + lane];
          vector.set(lane, Out::encode(E::kFloat ? sum / State(d.divisor) : sum));
        }
        ::store(vector, d.out + part * d.partStride * Out::kSize, stride, row, Run{run.first + first, run.length});
      }
    };
    if constexpr (E::kKind == Kind::Float32) withOneOf<Float32, Float16, BFloat16>(d.outKind, storeAs);
    else if constexpr (std::is_same_v<State, float>) withOneOf<Float32, E>(d.outKind, storeAs);
    else storeAs(E{});
  }
};

// Signed and unsigned sums wrap to the same bits.
REDUCTION_KERNELS(sum, 1, Sum<Uint8>)
REDUCTION_KERNELS(sum, 2, Sum<Uint16>)
REDUCTION_KERNELS(sum, 4, Sum<Uint32>)
REDUCTION_KERNELS(sum, 8, Sum<Uint64>)
REDUCTION_KERNELS(sum, float16, Sum<Float16>)
REDUCTION_KERNELS(sum, bfloat16, Sum<BFloat16>)
REDUCTION_KERNELS(sum, float32, Sum<Float32>)
REDUCTION_KERNELS(sum, float64, Sum<Float64>)
