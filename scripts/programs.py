"""Times whole programs under ops.Fuse beside PyTorch, and prints Markdown tables.

On a GPU the peers are PyTorch, torch.compile, and torch.compile inside a CUDA graph. On the CPU
they are PyTorch, and LayoutTensor with Lazy placed by hand.
"""

import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path

# Each program is compiled in a process of its own, which needs no pool of further ones.
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"

import torch
from timing import (
    Metrics,
    heading,
    median_seconds,
    parse_arguments,
    read_testdata,
    row,
    run_benchmarks,
)
from torch_programs import PROGRAMS, Inputs

SIZES = read_testdata("programs.json")
ROUND_SECONDS = 0.03
PEERS = ["PyTorch", "torch.compile", "In a CUDA graph"]
OTHERS = "EightGoroutines|UploadBesideWork|FusedLoopBesideAHeap"

type Job = tuple[str, str]  # a program and a scale


def inputs_of(job: Job, device: str) -> Inputs:
    name, scale = job
    with torch.device(device):
        return PROGRAMS[name][1](*SIZES[name][scale])


def microseconds(call: Callable[..., object], inputs: Inputs, wait: Callable[[], None]) -> float:
    def once() -> float:
        wait()
        start = time.perf_counter()
        call(*inputs)
        wait()
        return time.perf_counter() - start

    calls = max(int(ROUND_SECONDS / min(once(), once())), 1)
    return median_seconds(call, inputs, calls, lambda _: wait()) * 1e6


def gpu_worker(job: Job, parent: Connection) -> None:
    """Compiles a program, and then waits for its turn to time it."""
    work, start = PROGRAMS[job[0]][0], time.perf_counter()
    torch.cuda.set_stream(torch.cuda.Stream())  # the default one cannot be captured
    compiled = torch.compile(work, dynamic=False, fullgraph=True)
    compiled(*inputs_of(job, "cuda"))
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    print(*job, f"compiled in {time.perf_counter() - start:.0f} s", file=sys.stderr, flush=True)
    parent.send(None)

    parent.recv()
    inputs, graph = inputs_of(job, "cuda"), torch.cuda.CUDAGraph()
    times = [microseconds(call, inputs, torch.cuda.synchronize) for call in (work, compiled)]
    graph.capture_begin()
    compiled(*inputs)
    graph.capture_end()
    times.append(microseconds(graph.replay, [], torch.cuda.synchronize))
    del inputs, graph
    torch.cuda.empty_cache()
    parent.send(times)
    parent.recv()  # an exit would disturb the next worker's timing


def time_gpu_peers(jobs: list[Job]) -> dict[Job, list[float]]:
    # Nothing may touch CUDA before the workers fork, and importing the compiler would.
    context, workers = multiprocessing.get_context("fork"), {}
    for job in jobs:
        workers[job], theirs = context.Pipe()
        context.Process(target=gpu_worker, args=(job, theirs), daemon=True).start()
        theirs.close()
    for worker in workers.values():
        worker.recv()
    times = {}
    for job, worker in workers.items():
        worker.send(None)
        times[job] = worker.recv()
    for worker in workers.values():
        worker.send(None)
    return times


def mean_rows(ratios: dict[str, list[float]], blanks: int) -> Iterator[str]:
    """Gives the geometric means of the programs that have odd sizes too, which are the first ten, and of all."""
    first = [name for name in ratios if "odd" in SIZES[name]]
    for names in [first] * (0 < len(first) < len(ratios)) + [list(ratios)]:
        columns = zip(*(ratios[name] for name in names), strict=True)
        yield row(f"geometric mean of {len(names)}", *[""] * blanks, *map(statistics.geometric_mean, columns))


def gpu_tables(ours: Metrics, names: list[str]) -> Iterator[str]:
    peers = time_gpu_peers([(name, scale) for scale in ("gpu", "odd") for name in names if scale in SIZES[name]])
    yield f"{torch.cuda.get_device_name()}; PyTorch {torch.__version__}; times in µs"
    for scale, title, benchmark in ("gpu", "Program", "Programs"), ("odd", "At odd sizes", "ProgramsAtOddSizes"):
        ratios = {}
        for name in (name for name in names if scale in SIZES[name]):
            if not ratios:
                yield heading(title, "First call, ms", *PEERS, "LayoutTensor", "÷ the best peer")
            metrics, times = ours[f"{benchmark}/{name}"], peers[name, scale]
            ratios[name] = [metrics["ns/op"] / 1e3 / min(times)]
            yield row(name, *(f"{t:.0f}" for t in (metrics["first-ms"], *times, metrics["ns/op"] / 1e3)), *ratios[name])
        if ratios:
            yield from mean_rows(ratios, len(PEERS) + 2)


def cpu_tables(binary: Path, names: list[str]) -> Iterator[str]:
    yield f"{os.cpu_count()} cores; PyTorch {torch.__version__}; times in ms"
    yield heading("Program", "PyTorch", "Lazy by hand", "Fuse", "÷ PyTorch", "÷ by hand")
    ratios = {}
    # The contestants take turns, so that a machine whose speed wanders treats them alike.
    for name in names:
        ours = run_benchmarks(binary, f"^BenchmarkPrograms(ByHand)?$/^{name}$")
        fused, by_hand = (ours[f"{benchmark}/{name}"]["ns/op"] / 1e6 for benchmark in ("Programs", "ProgramsByHand"))
        peer = microseconds(PROGRAMS[name][0], inputs_of((name, "cpu"), "cpu"), lambda: None) / 1e3
        ratios[name] = [fused / peer, fused / by_hand]
        yield row(name, peer, by_hand, fused, *ratios[name])
    yield from mean_rows(ratios, 3)


def other_table(ours: Metrics) -> Iterator[str]:
    yield heading("Benchmark", "Ratio", "Measured")
    for name, metrics in ours.items():
        yield from (row(name, unit, value) for unit, value in metrics.items() if unit != "ns/op")


def report(binary: Path, names: list[str], others: bool) -> Iterator[str]:
    if os.environ.get("LAYOUTTENSOR_DEVICE") == "cpu":
        yield from cpu_tables(binary, names)
    else:
        os.environ.setdefault("LAYOUTTENSOR_DEVICE", "cuda")
        yield from gpu_tables(run_benchmarks(binary, f"^BenchmarkPrograms(AtOddSizes)?$/^({'|'.join(names)})$"), names)
    if others:
        yield from other_table(run_benchmarks(binary, OTHERS))


def main() -> None:
    binary, names = parse_arguments(__doc__, SIZES, "Set LAYOUTTENSOR_DEVICE=cpu for the CPU.")
    for line in report(binary, names, others=len(names) == len(SIZES)):
        print(line, flush=True)


if __name__ == "__main__":
    main()
