"""What the tables for the GPU and for the CPU share: the cases of internal/test/bench/cases.go, their timing, and Markdown."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

ROUNDS, WARM_UP_SECONDS = 5, 0.1

type Array = Any  # of whichever library is being timed
type Metrics = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Case:
    shapes: list[tuple[int, ...]]
    work: Callable[..., Array]
    dtype: torch.dtype = torch.float32

    def inputs(self, device: str, scale: float = 100) -> list[torch.Tensor]:
        return [(scale * torch.rand(shape, device=device)).to(self.dtype) for shape in self.shapes]


TINY_ADD = Case([(1024,), (1024,)], lambda a, b: a + b)


def cases(xp: ModuleType, n: int, softmax: Callable[[Array], Array]) -> dict[str, Case]:
    square = (n, n)
    permute = torch.permute if xp is torch else xp.transpose

    def variance(a: Array) -> Array:
        return a.var(0, correction=0) if xp is torch else a.var(0)

    return {
        "map": Case([square], lambda a: a + 10),
        "add": Case([square, square], lambda a, b: a + b),
        "add_f16": Case([square, square], lambda a, b: a + b, torch.float16),
        "add_u8": Case([square, square], lambda a, b: a + b, torch.uint8),
        "add_shifted": Case([(n * n,), (n * n,)], lambda a, b: a[1:] + b[:-1]),
        "add_window": Case([square, square], lambda a, b: a[:, 1:-1] + b[:, 1:-1]),
        "add_row": Case([square, (n,)], lambda a, b: a + b),
        "add_col_f16": Case([square, (n, 1)], lambda a, b: a + b, torch.float16),
        "add_transposed": Case([square, square], lambda a, b: a + b.T),
        "transpose": Case([square], lambda a: a.T),
        "transpose_u8": Case([square], lambda a: a.T, torch.uint8),
        "nchw_nhwc_f16": Case([(n * n >> 20, 64, 128, 128)], lambda a: permute(a, (0, 2, 3, 1)), torch.float16),
        "hwc_chw_u8": Case([(max(n * n >> 22, 1), 1080, 1920, 3)], lambda a: permute(a, (0, 3, 1, 2)), torch.uint8),
        "tril": Case([square], lambda a: xp.tril(a)),
        "tril_batched": Case([(n * n // 4096, 64, 64)], lambda a: xp.tril(a)),
        "tril_transposed": Case([square], lambda a: xp.tril(a.T)),
        "mean": Case([square], lambda a: a.mean()),
        "mean_axis0": Case([square], lambda a: a.mean(0)),
        "mean_axis1": Case([square], lambda a: a.mean(1)),
        "mean_tall0": Case([(n * n // 4, 4)], lambda a: a.mean(0)),
        "mean_tall1": Case([(n * n // 4, 4)], lambda a: a.mean(1)),
        "mean_middle": Case([(n * n // 65536, 256, 256)], lambda a: a.mean(1)),
        "mean_window": Case([square], lambda a: a[:, 1:-1].mean()),
        "max_u8": Case([square], lambda a: a.max(), torch.uint8),
        "argmax_axis1": Case([square], lambda a: a.argmax(1)),
        "var_axis0": Case([square], variance),
        "cumsum": Case([(n * n,)], lambda a: a.cumsum(0)),
        "cumsum_axis0": Case([square], lambda a: a.cumsum(0)),
        "cumsum_axis1": Case([square], lambda a: a.cumsum(1)),
        "softmax": Case([square], softmax),
        "fused_tanh": Case([square, square, square], lambda a, b, c: xp.tanh(a * b + c) * 0.5),
        "fused_mse": Case([square, square], lambda a, b: ((a - b) ** 2).mean()),
        "fused_mission": Case([square, square], lambda a, b: xp.tril((a + 10) + b.T).mean()),
    }


def median_seconds(call: Callable[..., Array], inputs: list[Array], calls: int, wait: Callable[[Array], object]) -> float:
    """Returns the time of one call in the median round."""

    def one_round() -> float:
        start = time.perf_counter()
        for _ in range(calls - 1):
            call(*inputs)
        wait(call(*inputs))
        return (time.perf_counter() - start) / calls

    warm = time.perf_counter() + WARM_UP_SECONDS
    while time.perf_counter() < warm:
        one_round()
    return statistics.median(one_round() for _ in range(ROUNDS))


def read_testdata(name: str) -> Any:
    """Reads a JSON file that a benchmark in Go reads too."""
    return json.loads((Path(__file__).parent.parent / "internal/test/bench/testdata" / name).read_text())


def parse_arguments(description: str | None, names: Collection[str], epilog: str | None = None) -> tuple[Path, list[str]]:
    """Returns the test binary, and the names that the command line chooses."""
    parser = argparse.ArgumentParser(description=description, epilog=epilog)
    parser.add_argument("binary", type=Path, help="the test binary of internal/test/bench")
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression that chooses cases; by default all")
    arguments = parser.parse_args()
    chosen = [name for name in names if re.search(arguments.pattern, name)]
    if not chosen:
        parser.error(f"{arguments.pattern} matches none of {', '.join(names)}")
    return arguments.binary, chosen


def read_benchmarks(output: str) -> Metrics:
    """Returns each benchmark's metrics by unit."""
    lines = re.findall(r"^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+(.*)$", output, re.MULTILINE)
    return {name: {unit: float(value) for value, unit in re.findall(r"(\S+) (\S+)", rest)} for name, rest in lines}


def run_benchmarks(binary: Path, pattern: str) -> Metrics:
    # The driver would otherwise remember the kernels of an earlier run.
    environment = os.environ | {"CUDA_CACHE_DISABLE": "1"}
    command = [binary.resolve(), "-test.run=^$", "-test.benchtime=5x", f"-test.bench={pattern}"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, env=environment, check=False)
    if done.returncode != 0:
        sys.exit(f"{binary} failed:\n{done.stdout}")
    return read_benchmarks(done.stdout)


def group(ours: Metrics, benchmark: str, unit: str) -> dict[str, float]:
    """Returns one metric of a benchmark's cases."""
    prefix = benchmark + "/"
    return {name.removeprefix(prefix): metrics[unit] for name, metrics in ours.items() if name.startswith(prefix)}


def row(*cells: str | float) -> str:
    return "| " + " | ".join(cell if isinstance(cell, str) else f"{cell:.2f}" for cell in cells) + " |"


def heading(*cells: str) -> str:
    return "\n" + row(*cells) + "\n" + "|---" * len(cells) + "|"
