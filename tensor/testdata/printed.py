"""Writes what NumPy prints, for format_test.go: python printed.py > printed.txt

A case is a line "# type | shape | values", and then the printed text. The values
repeat to fill the shape. Without any, they count from 0.
"""

import math

import numpy as np

nan, inf = math.nan, math.inf


def case(dtype, shape, *values):
    with np.errstate(over="ignore"):
        flat = np.array(values, dtype) if values else np.arange(math.prod(shape)).astype(dtype)
    listed = [repr(v) for v in flat.tolist()] if values else []
    print("#", dtype, "|", *shape, "|", *listed)
    print(str(np.resize(flat, shape)).lower())


def row(dtype, *values):
    case(dtype, (len(values),), *values)


def main():
    for shape in [(), (0,), (2, 0, 3), (1,), (1, 1, 1), (3, 4), (2, 2, 3), (2, 1, 2, 2), (60,), (2, 1, 30),
                  (1001,), (1001, 1), (1, 1001), (6, 200), (200, 7), (7, 2, 100), (2, 7, 1, 80)]:
        case("int32", shape)
    case("uint8", (1000,), 1)
    case("float32", (4, 4))
    case("float64", (40, 40))
    case("float64", (2000,), 1, 2, 3, 1e30, nan, 4, 5, 6, 7, 8)
    case("float64", (2, 9), 0.5, 1 / 3, -20.25)
    case("float64", (2, 1001), math.pi, -1e-100)
    case("bool", (), True)
    case("bool", (2,), True)
    case("bool", (2, 14), True, False, False)
    for dtype in ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]:
        row(dtype, np.iinfo(dtype).min, 7, np.iinfo(dtype).max)
    case("int64", (), -5)
    case("int64", (1001,), -(2**63))

    random = np.random.default_rng(0)
    for dtype in ["float16", "float32", "float64"]:
        info = np.finfo(dtype)
        for x in [0, -0.0, 1, 0.1, -1 / 3, 999, 1000, 999999, 1e6, 1e15, 1e16, 1e-4, 9e-5, nan, -inf]:
            case(dtype, (), x)
        for x in [0, -0.0, 999, 1000, 999999, 1e6, 99999999, 1e8, 1e-4, 9e-5, 2**-9, 2**-6, 0.999999999, nan]:
            row(dtype, x)
        row(dtype, 0.1, 0.25, -3)
        row(dtype, 0.5, 500)
        row(dtype, 0.5, 500.5)
        row(dtype, 0.1, 100)
        row(dtype, 0, 1e-5, 1.2345678)
        row(dtype, 1, nan)
        row(dtype, 1, -inf, inf)
        row(dtype, nan, inf, -inf)
        row(dtype, 1.125, nan, -inf)
        row(dtype, 1e-6, nan, -inf)
        row(dtype, info.max, info.min, info.tiny, info.smallest_subnormal, 0)
        row(dtype, *(2.0**e for e in range(-24, 16, 3)))
        case(dtype, (2, 4), *random.standard_normal(8))
        row(dtype, *(random.standard_normal(6) * 10.0 ** random.integers(-6, 4, 6)))


if __name__ == "__main__":
    main()
