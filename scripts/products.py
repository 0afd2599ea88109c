"""Times MatMul without cuBLAS beside PyTorch, which calls cuBLAS, on a GPU. Prints a Markdown table.

The cases are those of internal/test/bench/testdata/products.json.
"""

import os
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from programs import microseconds
from timing import Metrics, heading, parse_arguments, read_testdata, row, run_benchmarks
from torch_programs import uniform

type Case = dict[str, Any]

CASES: dict[str, Case] = {case["name"]: case for case in read_testdata("products.json")}


def factor(case: Case, name: str, rows: int, columns: int) -> torch.Tensor:
    values = uniform(case["batch"] * rows * columns, radius=128 if case["type"] == "int8" else 1, dtype=torch.float64)
    values = values.to(getattr(torch, case["type"]))
    matrices = values.view(-1, columns, rows).mT if name in case["transposed"] else values.view(-1, rows, columns)
    return matrices.squeeze(0)


def peer_microseconds(case: Case) -> float | None:
    """Returns None for a product of int8 with a vector, which PyTorch lacks."""
    integers = case["type"] == "int8"
    if integers and 1 in (case["m"], case["n"]):
        return None
    with torch.device("cuda"):
        inputs = [factor(case, "a", case["m"], case["k"]), factor(case, "b", case["k"], case["n"])]
    return microseconds(torch._int_mm if integers else torch.matmul, inputs, torch.cuda.synchronize)


def table(cases: list[Case], ours: Metrics, peers: dict[str, float | None], title: str) -> Iterator[str]:
    yield heading(title, "Batch × M × K × N", "PyTorch", "LayoutTensor", "÷ PyTorch", "TFLOP/s", "÷ floor")
    ratios = []
    for case in cases:
        metrics, peer = ours[f"Products/{case['name']}"], peers[case["name"]]
        time, sizes = metrics["ns/op"] / 1e3, " × ".join(str(case[size]) for size in ("batch", "m", "k", "n"))
        times = (f"{peer:.1f}", f"{time:.1f}", time / peer) if peer else ("", f"{time:.1f}", "")
        yield row(case["name"], sizes, *times, f"{metrics['TFLOP/s']:.0f}", metrics["time/floor"])
        if peer and case["type"] == "bfloat16":
            ratios.append(time / peer)
    if ratios:
        yield row(f"geometric mean of {len(ratios)} in bfloat16", "", "", "", statistics.geometric_mean(ratios), "", "")


def report(binary: Path, cases: list[Case]) -> Iterator[str]:
    os.environ.setdefault("LAYOUTTENSOR_DEVICE", "cuda")
    os.environ["LAYOUTTENSOR_CUBLAS"] = "off"
    pattern = f"^BenchmarkProducts$/^({'|'.join(case['name'] for case in cases)})$"
    peers = {case["name"]: peer_microseconds(case) for case in cases}
    yield f"{torch.cuda.get_device_name()}; PyTorch {torch.__version__}; times in µs"
    yield from table(cases, run_benchmarks(binary, pattern), peers, "Product")
    if torch.cuda.get_device_capability() == (9, 0):
        os.environ["LAYOUTTENSOR_CAPABILITY"] = "8.0"
        yield from table(cases, run_benchmarks(binary, pattern), peers, "With the instructions of 8.0")


def main() -> None:
    binary, names = parse_arguments(__doc__, CASES)
    for line in report(binary, [CASES[name] for name in names]):
        print(line, flush=True)


if __name__ == "__main__":
    main()
