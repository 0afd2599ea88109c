// The results of a thin product, with holes for an epilogue. internal/cuda/fusion fills them.
#pragma once

#include "product.cuh"

// This needs the Product.
#include "matvec_gen.cuh"
#include "ports.cuh"

// One of a block's results, which are width columns of each of Rows rows.
template <int Rows>
struct Result {
  const ThinProduct& d;
  const Place& at;
  u32 part, width;
  bool exists;
  u64 out;
  struct { u64 of[kEpilogueInputs]; } addresses, elements;

  // The block's place in its cluster.
  INLINE u32 member() const { return d.cluster > 1 ? part : 0; }

  INLINE void locate(u32 index) {
    const Product& p = d.product;
    u32 row = at.down * Rows + (index >> (__ffs(width) - 1)), column = at.across * width + (index & (width - 1));
    u32 outer = at.matrix, inner = peel(outer, p.batch[0]);
    auto in = [&](const Beside& t) { return t.address + inner * t.batch[0] + outer * t.batch[1] + column * t.column + row * t.row; };
    exists = member() == 0 && index < Rows * width && row < p.rows && column < p.columns;
    out = in(d.out) + u64(part) * p.results * d.out.column;
    UNROLL for (int i = 0; i < kEpilogueInputs; i++) addresses.of[i] = in(d.in[i]);
    asm volatile("" : "+l"(out));  // or else the compiler leaves it until the sum is there
  }

  // Starts to load the epilogue's inputs.
  INLINE void load() {
    if (!exists) return;
    send(addresses);
    HOLE(load);
    receive(elements);
  }

  template <class T>
  INLINE void store(T sum) {
    struct { u64 out; decltype(elements) in; T sum[8 / sizeof(T)]; } words = {out, elements, {sum}};
    send(words);
    HOLE(store);
  }
};
