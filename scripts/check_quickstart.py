"""Checks a built quickstart against NumPy, on a large file that NumPy wrote.

usage: check_quickstart.py PROGRAM
"""

import math
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

SIDE = 16384


def check(program: str, a: np.ndarray, tolerance: float) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "matrix.npy"
        np.save(path, a)
        output = subprocess.run([program, path], check=True, stdout=subprocess.PIPE, text=True).stdout
    got = float(output.splitlines()[-1].removeprefix("mean: "))
    want = np.tril((a + 10) + a.T).mean(dtype=np.float64)
    print(f"{output}NumPy: {want}, relative difference {abs(got - want) / want:.1e}\n")
    return math.isclose(got, want, rel_tol=tolerance)


def main() -> None:
    random = np.random.default_rng(0)
    agreed = [
        check(sys.argv[1], random.random((SIDE, SIDE), dtype=np.float32), 1e-6),
        check(sys.argv[1], random.integers(0, 1000, (SIDE, SIDE)).T, 1e-14),
    ]
    sys.exit(0 if all(agreed) else "the quickstart disagrees with NumPy")


if __name__ == "__main__":
    main()
