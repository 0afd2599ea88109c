// Copies between layouts, fills, and triangles.
#include "elementwise.cuh"

template <int Size>
struct Copy : Signature<Size, Size, 1, true> {
  using V = typename Copy::In;
  static INLINE V apply(const Elementwise&, V x, V) { return x; }
};

ELEMENTWISE_KERNELS(copy, 1, Copy<1>)
ELEMENTWISE_KERNELS(copy, 2, Copy<2>)
ELEMENTWISE_KERNELS(copy, 4, Copy<4>)
ELEMENTWISE_KERNELS(copy, 8, Copy<8>)
