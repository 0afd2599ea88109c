"""Prints what PyTorch's pools and interpolate give, one JSON case a line.

Run from nn/:  python3 testdata/windows.py > testdata/windows.txt
"""

import itertools
import json

import torch
import torch.nn.functional as F


def image(height, width):
    """The test makes the same one."""
    return (torch.arange(height * width, dtype=torch.float64) * 37 % 101 - 50).reshape(1, 1, height, width)


def show(op, x, y, **options):
    data = [round(value, 6) for value in y.flatten().tolist()]
    print(json.dumps({"Op": op, "From": x.shape[2:], "To": y.shape[2:], **options, "Data": data}, separators=(",", ":")))


POOLS = [
    ((7, 8), (2, 2), (2, 2), (0, 0)),
    ((8, 7), (3, 3), (2, 2), (1, 1)),
    ((6, 9), (2, 4), (3, 3), (1, 2)),
    ((5, 5), (2, 1), (2, 4), (1, 0)),
    ((3, 4), (4, 5), (3, 2), (2, 1)),
]
for (shape, size, stride, padding), ceil in itertools.product(POOLS, [False, True]):
    x, pool = image(*shape), {"Size": size, "Stride": stride, "Padding": padding, "Ceil": ceil}
    for dilation in [(1, 1), (2, 1)]:
        show("max", x, F.max_pool2d(x, size, stride, padding, dilation, ceil), Pool={**pool, "Dilation": dilation})
    for exclude in [False, True]:
        show("mean", x, F.avg_pool2d(x, size, stride, padding, ceil, not exclude), Pool={**pool, "ExcludePadding": exclude})

FILTERS = [{"mode": "bilinear", "antialias": True}, {"mode": "bilinear"}, {"mode": "nearest-exact"}]
SIZES = [((17, 23), (5, 4)), ((3, 4), (7, 6)), ((12, 2), (3, 5)), ((5, 40), (5, 3)), ((9, 8), (1, 7))]
for (shape, size), (number, mode) in itertools.product(SIZES, enumerate(FILTERS)):
    x = image(*shape)
    show("resize", x, F.interpolate(x, size, **mode), Resize={"Size": size, "Filter": number})
