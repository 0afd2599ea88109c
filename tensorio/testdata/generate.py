"""Writes the fixtures beside this script. Run it with NumPy installed."""

import pathlib
import pickle

import numpy as np

here = pathlib.Path(__file__).parent


def save(name, array, version=None):
    with open(here / f"{name}.npy", "wb") as file:
        np.lib.format.write_array(file, np.asanyarray(array), version)


# Each type's extremes tell a wrong sign, size or byte order from the right one.
save("bool", [[False, True, True], [False, False, True]])
integers = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
for name in [*integers, "float16", "float32", "float64"]:
    dtype = np.dtype(name)
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    values = np.array([[0, 1, 2], [100, limits.min, limits.max]], dtype)
    save(name, values.astype(dtype.newbyteorder("<")))
    if dtype.itemsize > 1:
        save(f"{name}_big", values.astype(dtype.newbyteorder(">")))


def iota(*shape):
    return np.arange(np.prod(shape), dtype="<f4").reshape(shape)


save("version2", iota(2, 3), (2, 0))
save("version3", iota(2, 3), (3, 0))
save("scalar", np.float32(2.5))
save("vector", iota(5))
save("empty", iota(2, 0, 3))
save("transposed", iota(3, 2).T)
save("reversed_axes", iota(4, 3, 2).T)
save("permuted", iota(2, 3, 4).transpose(1, 0, 2))
save("column", iota(1, 3).T)
save("broadcast", np.broadcast_to(iota(2) + 5, (3, 2)))
save("stepped", iota(4, 5)[::-1, 1::2])
save("rank16", iota(*[1] * 15, 2))
# This header is aligned before it is padded, and NumPy then adds a whole 64 spaces.
save("aligned_header", iota(0, *[1] * 11, 10, 10))

save("rank17", iota(*[1] * 17))
save("complex", np.zeros(2, "<c8"))
save("object", np.array([{}, None]))
save("structured", np.zeros(2, [("x", "<f4"), ("y", "<i4")]))
save("unicode", ["ab", "c"])
save("bytes", [b"ab", b"c"])
save("datetime", np.zeros(2, "<M8[s]"))
save("void", np.zeros(2, "V2"))
np.savez(here / "archive.npz", a=iota(2))
np.savetxt(here / "matrix.txt", iota(2, 2))
(here / "list.pickle").write_bytes(pickle.dumps([1.0, 2.0], protocol=4))
