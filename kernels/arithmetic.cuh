// The body that runs the ops of internal/op.
#pragma once

#include "element.cuh"
#include "elementwise.cuh"
#include "ops_gen.cuh"

template <int Size, int Inputs>
struct Arithmetic : Signature<Size, Size, Inputs> {
  using V = typename Arithmetic::In;

  static INLINE V apply(const Elementwise& d, V x, V y) { return run(d.op, d.out.kind, x, y); }

  // Out of line, so that a kernel has one copy of every op.
  static __device__ __noinline__ V run(u32 op, u32 kind, V x, V y) {
    return withNumber<Size>(kind, [&](auto element) {
      using E = decltype(element);
      V result = {};
      withOp<typename E::Value, Inputs>(op, [&](auto function) {
        UNROLL for (int lane = 0; lane < Arithmetic::kLanes; lane++) {
          result.set(lane, E::encode(function(E::decode(x.get(lane)), E::decode(y.get(lane)))));
        }
      });
      return result;
    });
  }
};
