// The functions of Go's package math that take more than an instruction or two, as pieces
// for cmd/ltgen to splice into users' code. The image is internal/compiler/libm's.
#include "ports.cuh"

// Go lets an infinity win over a NaN.
template <class T>
INLINE T goMax(T x, T y) {
  T greater = fmax(x, y);
  return (isnan(x) || isnan(y)) && greater != INFINITY ? x + y : greater;
}

template <class T>
INLINE T goMin(T x, T y) {
  T less = fmin(x, y);
  return (isnan(x) || isnan(y)) && less != -INFINITY ? x + y : less;
}

#define PIECE(name, T, count, result) \
  extern "C" __global__ void name() { \
    T x[count];                       \
    receive(x);                       \
    send<T>(result);                  \
  }

#define BOTH(name, count, result) PIECE(name##_32, float, count, result) PIECE(name##_64, double, count, result)
#define UNARY(name, function) BOTH(name, 1, function(x[0]))
#define BINARY(name, function) BOTH(name, 2, function(x[0], x[1]))

UNARY(Acos, acos) UNARY(Asin, asin) UNARY(Atan, atan) BINARY(Atan2, atan2)
UNARY(Cos, cos) UNARY(Sin, sin) UNARY(Tan, tan)
UNARY(Acosh, acosh) UNARY(Asinh, asinh) UNARY(Atanh, atanh)
UNARY(Cosh, cosh) UNARY(Sinh, sinh) UNARY(Tanh, tanh)
UNARY(Exp, exp) UNARY(Exp2, exp2) UNARY(Expm1, expm1)
UNARY(Log, log) UNARY(Log10, log10) UNARY(Log1p, log1p) UNARY(Log2, log2)
UNARY(Cbrt, cbrt) BINARY(Hypot, hypot) BINARY(Pow, pow)
UNARY(Erf, erf) UNARY(Erfc, erfc)
BINARY(Max, goMax) BINARY(Min, goMin) BINARY(Mod, fmod) UNARY(Round, round)
