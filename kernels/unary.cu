// The ops of internal/op that take one input.
#include "arithmetic.cuh"

ELEMENTWISE_KERNELS(unary, 1, Arithmetic<1, 1>)
ELEMENTWISE_KERNELS(unary, 2, Arithmetic<2, 1>)
ELEMENTWISE_KERNELS(unary, 4, Arithmetic<4, 1>)
ELEMENTWISE_KERNELS(unary, 8, Arithmetic<8, 1>)
