"""Prints what PyTorch's conv2d gives, one JSON case a line. All numbers are small integers, so every float type has them exactly.

Run from nn/:  python3 testdata/conv.py > testdata/conv.txt
"""

import json

import torch
from torch.nn import functional

# The shapes of x and of the weight, and the stride, the padding, the dilation and the groups.
CASES = [
    ((1, 1, 5, 6), (1, 1, 3, 3), (1, 1), (0, 0), (1, 1), 1),
    ((2, 3, 6, 5), (2, 3, 2, 3), (2, 1), (1, 2), (1, 1), 1),
    ((1, 4, 7, 8), (6, 2, 3, 2), (3, 2), (0, 1), (2, 3), 2),
    ((1, 3, 5, 5), (6, 1, 4, 4), (2, 2), (3, 0), (1, 1), 3),
    ((1, 2, 2, 3), (1, 2, 3, 1), (1, 4), (4, 2), (4, 1), 1),
    ((1, 3, 6, 7), (16, 3, 3, 3), (2, 2), (1, 1), (1, 1), 1),
    ((2, 16, 3, 4), (16, 16, 2, 1), (1, 2), (1, 0), (2, 1), 1),
    # Padding that keeps the size. It takes each axis's own dilation: https://github.com/tinygrad/tinygrad/pull/17805
    ((1, 1, 11, 17), (1, 1, 5, 3), (1, 1), (2, 4), (1, 4), 1),
]


def encoded(t):
    return {"shape": t.shape, "data": t.int().flatten().tolist()}


def main():
    torch.manual_seed(1)
    for x_shape, weight_shape, *options in CASES:
        x, weight = (torch.randint(-2, 3, shape).double() for shape in (x_shape, weight_shape))
        named = dict(zip(("stride", "padding", "dilation", "groups"), options, strict=True))
        case = {"options": named, "x": encoded(x), "weight": encoded(weight), "want": encoded(functional.conv2d(x, weight, **named))}
        print(json.dumps(case, separators=(",", ":")))


main()
