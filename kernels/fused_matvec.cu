// Thin matrix products, with holes for an epilogue. The matrix's elements are adjacent along the terms, or across them.
#include "product_thin.cuh"

#define KERNEL(name, blocks, ...) \
  extern "C" __global__ void __launch_bounds__(kThreads, blocks) fused_matvec_##name(const __grid_constant__ ThinProduct d) { __VA_ARGS__(d); }

// With four blocks on a multiprocessor, those of the next product find room beside two of this one.
#define WHOLE_BLOCKS(Matrix, rows) (rows == 1 && Matrix::kFloat ? 4 : 2)

#define THIN_KERNELS(variant, E, Matrix, rows, ...)                                                           \
  KERNEL(along_##variant, 2, thin<E, Matrix, true, false, rows, __VA_ARGS__>)                                 \
  KERNEL(across_##variant, 2, thin<E, Matrix, false, false, rows, __VA_ARGS__>)                               \
  KERNEL(along_whole_##variant, WHOLE_BLOCKS(Matrix, rows), thin<E, Matrix, true, true, rows, __VA_ARGS__>)   \
  KERNEL(across_whole_##variant, WHOLE_BLOCKS(Matrix, rows), thin<E, Matrix, false, true, rows, __VA_ARGS__>)

#define KIND_KERNELS(kinds, E, Matrix)                                              \
  THIN_KERNELS(1_##kinds, E, Matrix, 1, kOneRowLines, kVectorBytes / Matrix::kSize) \
  THIN_KERNELS(4_##kinds, E, Matrix, kFewRows, kFewRowsLines, E::kSize == Matrix::kSize ? kVectorBytes / E::kSize : kCastLanes)

KIND_KERNELS(int8, Int8, Int8)
KIND_KERNELS(float16, Float16, Float16)
KIND_KERNELS(bfloat16, BFloat16, BFloat16)
KIND_KERNELS(float32, Float32, Float32)
KIND_KERNELS(float64, Float64, Float64)
KIND_KERNELS(float16_int8, Float16, Int8)
KIND_KERNELS(bfloat16_int8, BFloat16, Int8)
KIND_KERNELS(float32_int8, Float32, Int8)
THIN_KERNELS(8_float32, Float32, Float32, kMoreRows, kFewRowsLines, kVectorBytes / Float32::kSize)
THIN_KERNELS(8_float32_int8, Float32, Int8, kMoreRows, kFewRowsLines, kCastLanes)

KERNEL(across_partials_int32, 2, addParts<Uint32>)
KERNEL(across_partials_float32, 2, addParts<Float32>)
KERNEL(across_partials_float64, 2, addParts<Float64>)
