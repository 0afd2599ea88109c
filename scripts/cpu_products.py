"""Times MatMul on the CPU beside PyTorch and NumPy, prints Markdown tables, and fails if a goal is missed.

The cases are those of internal/test/bench/testdata/cpu_products.json. The pattern 'square_f32|vector' has all that the goals need.
"""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from products import Case, factor
from programs import microseconds
from timing import heading, parse_arguments, read_testdata, row, run_benchmarks

CASES: dict[str, Case] = {case["name"]: case for case in read_testdata("cpu_products.json")}
INSTRUCTIONS = "LAYOUTTENSOR_INSTRUCTIONS"
# A peer's threads spin for about this long after a call, and would slow the next contestant.
SPIN_SECONDS = 0.1
MIN_PEER_RATE, MIN_AVX2_RATE = 0.9, 1.5
MAX_VECTOR_TIMES = {"bf16": 0.6, "i8": 0.35, "i8_as_bf16": 0.35}

type Times = dict[str, float]


def ours(binary: Path, name: str) -> float:
    return run_benchmarks(binary, f"^BenchmarkProducts$/^{name}$")[f"Products/{name}"]["ns/op"] / 1e3


def time_case(binary: Path, case: Case) -> Times:
    """Returns microseconds. The contestants take turns, so that a machine whose speed wanders treats them alike."""
    times = {"LayoutTensor": ours(binary, case["name"])}
    if case["name"].startswith("square") and torch.backends.cpu.get_cpu_capability() == "AVX512" and INSTRUCTIONS not in os.environ:
        os.environ[INSTRUCTIONS] = "avx2"
        times["With AVX2"] = ours(binary, case["name"])
        del os.environ[INSTRUCTIONS]
    # PyTorch casts no factor as it loads it, and has no quick product of float16 on most processors.
    if case["type"] in ("float32", "float64", "bfloat16", "int8"):
        inputs = [factor(case, "a", case["m"], case["k"]), factor(case, "b", case["k"], case["n"])]
        times["PyTorch"] = microseconds(torch._int_mm if case["type"] == "int8" else torch.matmul, inputs, lambda: None)
        time.sleep(SPIN_SECONDS)
        if case["type"].startswith("float"):
            times["NumPy"] = microseconds(np.matmul, [t.numpy() for t in inputs], lambda: None)
            time.sleep(SPIN_SECONDS)
    return times


def best_peer(times: Times) -> float | None:
    return min((times[peer] for peer in ("PyTorch", "NumPy") if peer in times), default=None)


def goals(times: dict[str, Times]) -> Iterator[tuple[str, float, bool]]:
    if (square := times.get("square_f32")) and (peer := best_peer(square)):
        rate = peer / square["LayoutTensor"]
        yield f"float32 at least {MIN_PEER_RATE} × the faster peer's rate", rate, rate >= MIN_PEER_RATE
        if "With AVX2" in square:
            rate = square["With AVX2"] / square["LayoutTensor"]
            yield f"float32 at least {MIN_AVX2_RATE} × the rate with AVX2", rate, rate >= MIN_AVX2_RATE
    for form in "", "_t":
        for kind, most in MAX_VECTOR_TIMES.items():
            if (name := f"vector_{kind}{form}") in times and (single := f"vector_f32{form}") in times:
                share = times[name]["LayoutTensor"] / times[single]["LayoutTensor"]
                yield f"{name} at most {most} of the time in float32", share, share <= most


def main() -> None:
    binary, names = parse_arguments(__doc__, CASES)
    os.environ["LAYOUTTENSOR_DEVICE"] = "cpu"
    contestants, times = ["PyTorch", "NumPy", "With AVX2", "LayoutTensor"], {}
    print(f"{os.cpu_count()} cores; PyTorch {torch.__version__}; NumPy {np.__version__}; times in µs")
    print(heading("Product", "Batch × M × K × N", *contestants, "÷ the best peer", "GFLOP/s"))
    for name in names:
        sizes, times[name] = [CASES[name][size] for size in ("batch", "m", "k", "n")], time_case(binary, CASES[name])
        own, peer = times[name]["LayoutTensor"], best_peer(times[name])
        cells = (f"{times[name][who]:.0f}" if who in times[name] else "" for who in contestants)
        print(row(name, " × ".join(map(str, sizes)), *cells, own / peer if peer else "", f"{2e-3 * np.prod(sizes) / own:.0f}"), flush=True)
    judged = list(goals(times))
    print(heading("Goal", "Measured", "Met"), *(row(goal, value, "yes" if met else "no") for goal, value, met in judged), sep="\n")
    sys.exit(not all(met for _, _, met in judged))


if __name__ == "__main__":
    main()
