// Products of a few rows with a matrix, which memory bounds. The matrix goes straight to registers, in
// vectors along the axis on which its elements are adjacent, and the few rows come from the caches.
#pragma once

#include "product_thin_result.cuh"

// Not the read-only cache, whose loads the assembler may move ahead of griddepcontrol.wait.
struct Awaited {
  template <class T>
  static INLINE T read(u64 address) { return *static_cast<const T*>(__cvta_global_to_generic(address)); }
};

// Past the L1 cache, which keeps the few rows and may be small while a neighbour has the shared memory.
template <class V>
INLINE V readOnce(u64 address) {
  V v;
  u32* w = v.word;
  if constexpr (V::kWords == 2) asm volatile("ld.global.L1::no_allocate.v2.u32 {%0, %1}, [%2];" : "=r"(w[0]), "=r"(w[1]) : "l"(address));
  else asm volatile("ld.global.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3]) : "l"(address));
  return v;
}

// The next Terms terms of each of a few rows.
template <class E, int Rows, int Terms>
struct FewRows {
  static constexpr int kLanes = Terms * E::kSize < kVectorBytes ? Terms : kVectorBytes / E::kSize;
  using Piece = Vector<E::kSize, kLanes>;
  Piece pieces[Rows][Terms / kLanes] = {};

  // Terms past those left are zeros, and rows past the last repeat it.
  INLINE FewRows(const Factor& factor, u64 address, bool aligned, u32 lastRow, int termsLeft) {
    auto start = [&](u32 row) { return address + min(row, lastRow) * factor.side * E::kSize; };
    if (aligned && termsLeft >= Terms) {
      UNROLL for (int row = 0; row < Rows; row++) {
        UNROLL for (int i = 0; i < Terms / kLanes; i++) {
          pieces[row][i] = Piece::from(Awaited::read<typename Piece::Machine>(start(row) + i * Piece::kBytes));
        }
      }
      return;
    }
    UNROLL for (int row = 0; row < Rows; row++) {
      u64 from = start(row);
      // Or else the compiler keeps an address for each element from trip to trip, in local memory.
      asm volatile("" : "+l"(from));
      UNROLL for (int term = 0; term < Terms; term++, from += factor.inner * E::kSize) {
        pieces[row][term / kLanes].set(term % kLanes, term < termsLeft ? Awaited::read<Bits<E::kSize>>(from) : 0);
      }
    }
  }

  INLINE auto at(int row, int term) const { return E::decode(pieces[row][term / kLanes].get(term % kLanes)); }
};

// Returns a lane as a float. A byte goes into the low bits of 2^23, since conversions are slow.
template <class E, class V>
INLINE auto floatOf(const V& vector, int lane) {
  if constexpr (E::kFloat) return E::decode(vector.get(lane));
  else return __uint_as_float(__byte_perm(vector.word[lane / 4] ^ 0x80808080, 0x4b000000, 0x7540 + lane % 4)) - (0x1p23f + 128);
}

// Returns the bytes in one lane of four vectors. Four adjacent lanes share their first steps.
template <class V>
INLINE u32 bytesAcross(const V* four, int lane) {
  u32 word = lane / 4, pairs = lane % 4 < 2 ? 0x5140 : 0x7362;
  return __byte_perm(__byte_perm(four[0].word[word], four[1].word[word], pairs), __byte_perm(four[2].word[word], four[3].word[word], pairs),
                     lane % 2 ? 0x7632 : 0x5410);
}

template <class T, int Count>
struct alignas(sizeof(T) * Count < kVectorBytes ? sizeof(T) * Count : kVectorBytes) Sums {
  T of[Count];
};

INLINE u32 threadOfBlock() { return threadIdx.y * blockDim.x + threadIdx.x; }

// Adds up the sums of the workers that share each result, in a fixed order, and stores them.
template <bool AlongTerms, class T, int Rows, int Columns>
INLINE void finish(Result<Rows>& result, T (&sums)[Rows][Columns]) {
  const ThinProduct& d = result.d;
  u32 width = result.width, index = threadOfBlock();
  // The workers of a warp are its lanes that differ only in the bits from low to high.
  u32 side = min(blockDim.x, 32u), low = AlongTerms ? 1 : side, high = AlongTerms ? side : 32;
  ROLLED for (u32 bit = low; bit < high; bit *= 2) {
    UNROLL for (int i = 0; i < Rows * Columns; i++) sums[i / Columns][i % Columns] += __shfl_xor_sync(~0u, sums[i / Columns][i % Columns], bit);
  }
  u32 owner = AlongTerms ? threadIdx.y : threadIdx.x, worker = AlongTerms ? threadIdx.x : threadIdx.y;
  u32 joined = __ffs(high) - __ffs(low), groups = d.product.workers >> joined;
  T *shared = &SharedMemory::at<T>(0), *first = shared;
  send(first);
  HOLE(first);  // The same place in the first block of the cluster.
  receive(first);
  if ((index & (high - low)) == 0) {
    UNROLL for (int row = 0; row < Rows; row++) {
      using Row = Sums<T, Columns>;
      Row& to = *reinterpret_cast<Row*>(first + ((result.member() * groups + (worker >> joined)) * Rows + row) * width + owner * Columns);
      Row from;
      UNROLL for (int i = 0; i < Columns; i++) from.of[i] = sums[row][i];
      to = from;
    }
  }
  HOLE(meet);

  ROLLED for (u32 threads = blockDim.x * blockDim.y;; result.locate(index += threads), result.load()) {
    if (result.exists) {
      T sum = 0;
      ROLLED for (u32 group = 0; group < d.cluster * groups; group += 8) {
        UNROLL for (u32 i = 0; i < 8; i++) sum += group + i < d.cluster * groups ? shared[(group + i) * Rows * width + index] : 0;
      }
      result.store(sum);
    }
    if (index + threads >= Rows * width) return;
  }
}

// The rows are of kind E. On each trip, a thread loads a vector from each of Lines consecutive lines
// of the matrix. The block's x runs along the lines, and its y across them.
// Whole says that the vectors of both factors are aligned, and that no edge cuts what a thread loads on a trip.
// Such a kernel starts to load the matrix while the kernels ahead still run, so those must not write it.
template <class E, class Matrix, bool AlongTerms, bool Whole, int Rows, int Lines, int Lanes>
INLINE void thin(const ThinProduct& launch) {
  constexpr int kTerms = AlongTerms ? Lanes : Lines, kColumns = AlongTerms ? Lines : Lanes;
  using Few = FewRows<E, Rows, kTerms>;
  using Line = Vector<Matrix::kSize, Lanes>;

  HOLE(start);
  const Product& d = launch.product;
  u32 cell = blockIdx.x, part = peel(cell, d.parts);
  Place at(d, cell, part);
  u32 term = (AlongTerms ? threadIdx.x : threadIdx.y) * kTerms, step = d.workers * kTerms;
  u32 owners = AlongTerms ? blockDim.y : blockDim.x, column = (at.across * owners + (AlongTerms ? threadIdx.y : threadIdx.x)) * kColumns;
  u32 terms = column < d.columns ? at.terms : 0;
  u64 left = d.left.address + (at.left + at.down * Rows * d.left.side) * E::kSize;
  i64 pitch = (AlongTerms ? d.right.side : d.right.inner) * Matrix::kSize;
  u64 right = d.right.address + at.right * Matrix::kSize + column * (AlongTerms ? pitch : Matrix::kSize);
  bool leftAligned = Whole || d.left.inner == 1 && (left | d.left.side * E::kSize) % Few::Piece::kBytes == 0;
  auto firstLine = [&](u32 term) { return right + term * (AlongTerms ? Matrix::kSize : pitch); };
  auto linesLeft = [&](u32 term) -> int { return Whole ? Lines : AlongTerms ? d.columns - column : terms - term; };

  // The work that needs no memory comes before the wait, and the epilogue loads beside the product.
  Result<Rows> result{launch, at, part, owners * kColumns};
  result.locate(threadOfBlock());
  Load<Matrix::kSize, Lanes> loads[Lines];
  auto load = [&] {
    u64 line = firstLine(term);
    UNROLL for (int i = 0; i < Lines; i++, line += pitch) {
      loads[i] = {};
      if (Whole) loads[i].low = readOnce<Line>(line);
      else loads[i].template adjacent<Awaited>(line, 0, Run{i < linesLeft(term) ? 0 : Run::kNowhere, AlongTerms ? terms - term : d.columns - column});
    }
  };
  if (Whole && term < terms) load();
  HOLE(await);
  result.load();

  typename Sum<E>::Value sums[Rows][kColumns] = {};
  ROLLED while (term < terms) {
    int termsLeft = Whole ? kTerms : terms - term;
    if (!Whole) load();
    Few few(d.left, left + term * (Whole ? 1 : d.left.inner) * E::kSize, leftAligned, d.rows - 1 - at.down * Rows, termsLeft);
    Line lines[Lines];
    UNROLL for (int i = 0; i < Lines; i++) lines[i] = loads[i].finish(false);
    // What follows the last term may be a NaN, which the zeros of the rows would not hide.
    if (AlongTerms && Matrix::kFloat && termsLeft < Lanes) {
      UNROLL for (int i = 0; i < Lines * Lanes; i++) {
        if (i % Lanes >= termsLeft) lines[i / Lanes].set(i % Lanes, 0);
      }
    }

    UNROLL for (int t = 0; t < kTerms; t += E::kFloat ? 1 : 4) {
      UNROLL for (int c = 0; c < kColumns; c++) {
        UNROLL for (int row = 0; row < Rows; row++) {
          auto& sum = sums[row][c];
          if constexpr (E::kFloat) sum = fma(few.at(row, t), floatOf<Matrix>(lines[AlongTerms ? c : t], AlongTerms ? t : c), sum);
          else sum = __dp4a(i32(few.pieces[row][0].word[t / 4]), i32(AlongTerms ? lines[c].word[t / 4] : bytesAcross(lines + t, c)), i32(sum));
        }
      }
    }
    term += step;
    if (Whole && term < terms) load();
  }
  finish<AlongTerms>(result, sums);
}

// The second launch of split-K. The right factor holds the partial results, with a term for each part.
template <class E>
INLINE void addParts(const ThinProduct& launch) {
  HOLE(start);
  const Product& d = launch.product;
  Place at(d, blockIdx.x, 0);
  u32 column = at.across * blockDim.x + threadIdx.x, parts = column < d.columns ? at.terms : 0;
  u64 first = d.right.address + ((u64(at.matrix) * d.rows + at.down) * d.columns + column) * E::kSize;
  Result<1> result{launch, at, 0, blockDim.x};
  result.locate(threadOfBlock());
  HOLE(await);
  result.load();

  typename E::Value sum[1][1] = {};
  ROLLED for (u32 part = threadIdx.y; part < parts; part += kWorkerTerms * d.workers) {
    Bits<E::kSize> loads[kWorkerTerms] = {};
    UNROLL for (u32 i = 0, each = part; i < kWorkerTerms; i++, each += d.workers) {
      if (each < parts) loads[i] = Awaited::read<Bits<E::kSize>>(first + u64(each) * d.results * E::kSize);
    }
    UNROLL for (int i = 0; i < kWorkerTerms; i++) sum[0][0] += E::decode(loads[i]);
  }
  finish<false>(result, sum);
}
