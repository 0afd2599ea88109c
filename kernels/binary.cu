// The ops of internal/op that take two inputs.
#include "arithmetic.cuh"

ELEMENTWISE_KERNELS(binary, 1, Arithmetic<1, 2>)
ELEMENTWISE_KERNELS(binary, 2, Arithmetic<2, 2>)
ELEMENTWISE_KERNELS(binary, 4, Arithmetic<4, 2>)
ELEMENTWISE_KERNELS(binary, 8, Arithmetic<8, 2>)
