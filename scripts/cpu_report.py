"""Times LayoutTensor and its peers on the CPU, prints Markdown tables, and fails if a goal is missed.

scripts/cpu.sh builds what this needs and runs it. The contestants take turns at each
case, so that a machine whose speed wanders treats them alike.
"""

import argparse
import os
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import torch
from cpu_peers import PEERS, cases_at, check, seconds
from timing import TINY_ADD, Case, heading, read_benchmarks, row

N, PRODUCT_N = 4096, 1024
FLOOR, OURS, UNRELEASED = "floor", "LayoutTensor", "LayoutTensor, never released"
FRESH = [*(peer.name for peer in PEERS), "gonum", "gorgonia"]
EXISTING = [f"{name}, existing result" for name in FRESH]
GROWING = ["add", "transpose", "mean_axis0", "cumsum", "softmax", "fused_tanh"]
# The short measurements are cheap, so they get this many times the passes.
SHORT_PASSES = 3

MAX_GEOMETRIC_MEAN, MAX_CASE, MAX_UNRELEASED_MEAN = 1.2, 2, 1.6
MAX_BEHIND, MAX_TINY_ADD_US, MIN_PRODUCT_RATE, MAX_GROWTH = 1.1, 0.6, 0.7, 12.5

type Figures = dict[str, float]


@dataclass
class Run:
    programs: Path
    passes: int
    copy_rates: list[float] = field(default_factory=list)
    goals: list[tuple[str, str, bool]] = field(default_factory=list)

    def output(self, program: str, *arguments: str) -> str:
        done = subprocess.run([self.programs / program, *arguments], stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"{program} failed:\n{done.stdout}")
        return done.stdout

    def benchmarks(self, pattern: str) -> dict[str, Figures]:
        flags = "-test.run=^$", "-test.benchtime=5x", f"-test.bench={pattern}"
        return read_benchmarks("".join(self.output(program, *flags) for program in ("layouttensor.test", "bench.test")))

    def go_peers(self, name: str, n: int) -> dict[str, tuple[float, float]]:
        lines = (line.split() for line in self.output("gopeers", name, str(n)).splitlines())
        return {peer: (float(fresh), float(existing)) for peer, fresh, existing in lines}

    def beside_floor(self, metrics: Figures) -> Figures:
        self.copy_rates.append(metrics["GB/s"] * metrics["time/floor"])
        return {FLOOR: metrics["ns/op"] / 1e9 / metrics["time/floor"], OURS: metrics["time/floor"]}

    def describe_copy(self) -> str:
        rates = self.copy_rates
        return f"Copy: {statistics.median(rates):.1f} GB/s, from {min(rates):.1f} to {max(rates):.1f} in the run"

    def judge_ours(self, ratios: dict[str, Figures]) -> None:
        ours = {name: figures[OURS] for name, figures in ratios.items()}
        mean, worst = statistics.geometric_mean(ours.values()), max(ours, key=ours.get)
        self.goals.append((f"{OURS}: geometric mean at most {MAX_GEOMETRIC_MEAN}", f"{mean:.2f}", mean <= MAX_GEOMETRIC_MEAN))
        self.goals.append((f"{OURS}: no case over {MAX_CASE} × floor", f"{worst} {ours[worst]:.2f}", ours[worst] <= MAX_CASE))

    def alone_table(self, names: list[str]) -> Iterator[str]:
        passes = [self.benchmarks(f"^BenchmarkCases$/^({'|'.join(names)})$") for _ in range(self.passes)]
        ratios = {name: medians_of(self.beside_floor(ours[f"Cases/{name}"]) for ours in passes) for name in names}
        yield self.describe_copy()
        yield from ratio_table(ratios, [OURS])
        self.judge_ours(ratios)

    def time_case(self, name: str) -> Figures:
        """Returns the floor in seconds, and each contestant's time as a multiple of it."""
        print("timing", name, file=sys.stderr)
        ours = self.benchmarks(f"^Benchmark(Cases|Unreleased)$/^{name}$")
        figures = self.beside_floor(ours[f"Cases/{name}"]) | {UNRELEASED: ours[f"Unreleased/{name}"]["time/floor"]}
        inputs = cases_at(N)[name].inputs("cpu")
        pairs = {peer.name: peer.time_case(name, N, inputs) for peer in PEERS} | self.go_peers(name, N)
        for fresh, existing in zip(FRESH, EXISTING, strict=True):
            if fresh in pairs:
                # gonum has only float64, so its floor is twice as long.
                figures[fresh], figures[existing] = (t / figures[FLOOR] / (2 if fresh == "gonum" else 1) for t in pairs[fresh])
        return figures

    def speed_tables(self, names: list[str]) -> Iterator[str]:
        for name in names:
            check(name)
        ratios = {name: medians(partial(self.time_case, name), self.passes) for name in names}
        yield self.describe_copy()
        for columns in [OURS, UNRELEASED, *FRESH], [OURS, *EXISTING]:
            yield from ratio_table(ratios, columns)

        self.judge_ours(ratios)
        mean = statistics.geometric_mean(figures[UNRELEASED] for figures in ratios.values())
        self.goals.append((f"{UNRELEASED}: geometric mean at most {MAX_UNRELEASED_MEAN}", f"{mean:.2f}", mean <= MAX_UNRELEASED_MEAN))
        for who, peers, results in (OURS, FRESH, "fresh"), (UNRELEASED, FRESH, "fresh"), (OURS, EXISTING, "existing"):
            behind = {name: figures[who] / min(figures[p] for p in peers if p in figures) for name, figures in ratios.items()}
            order = sorted(behind, key=behind.get, reverse=True)
            shown = [name for name in order if behind[name] > MAX_BEHIND] or order[:1]
            goal = f"{who}: no case over {MAX_BEHIND} × the best peer with {results} results"
            self.goals.append((goal, ", ".join(f"{name} {behind[name]:.2f}" for name in shown), behind[order[0]] <= MAX_BEHIND))

    def tiny_add_table(self) -> Iterator[str]:
        def measure() -> Figures:
            ours = self.benchmarks("^BenchmarkTinyAdd")
            names = {OURS: "TinyAdd", UNRELEASED: "TinyAddUnreleased"}
            return {who: ours[name]["ns/op"] / 1e9 for who, name in names.items()} | python_seconds(TINY_ADD, calls=5000)

        times = medians(measure, SHORT_PASSES * self.passes)
        yield heading("Add of 1,024 elements", *times)
        yield row("µs a call", *(t * 1e6 for t in times.values()))
        self.goals.append((f"tiny_add at most {MAX_TINY_ADD_US} µs", f"{times[OURS] * 1e6:.2f}", times[OURS] * 1e6 <= MAX_TINY_ADD_US))

    def matmul_table(self) -> Iterator[str]:
        def measure(dtype: str, benchmark: str) -> Figures:
            ours = self.benchmarks(f"^BenchmarkMatMul$/^{benchmark}$")[f"MatMul/{benchmark}"]["ns/op"] / 1e9
            product = Case([(PRODUCT_N, PRODUCT_N)] * 2, lambda a, b: a @ b, getattr(torch, dtype))
            return {OURS: ours} | python_seconds(product) | {"gonum": self.go_peers(f"matmul_{dtype}", PRODUCT_N)["gonum"][0]}

        kinds = {"float32": "default", "float64": "float64"}
        times = {dtype: medians(partial(measure, dtype, name), SHORT_PASSES * self.passes) for dtype, name in kinds.items()}
        yield heading(f"MatMul at {PRODUCT_N}³, GFLOP/s", *times["float32"])
        yield from (row(dtype, *(f"{2 * PRODUCT_N**3 / t / 1e9:.0f}" for t in figures.values())) for dtype, figures in times.items())
        share = times["float32"]["NumPy"] / times["float32"][OURS]
        self.goals.append((f"float32 MatMul at least {MIN_PRODUCT_RATE} × NumPy's rate", f"{share:.2f}", share >= MIN_PRODUCT_RATE))

    def growth_table(self) -> Iterator[str]:
        def measure(name: str) -> Figures:
            # The sizes take turns, each in a process of its own.
            runs = {f: self.benchmarks(f"^BenchmarkGrowth$/^{name}_{f}$")[f"Growth/{name}_{f}"] for f in (1, 10)}
            return {f"{unit} {factor}": value for factor, figures in runs.items() for unit, value in figures.items()}

        yield heading("Case", "ms", "At 10 × the size", "Growth", "Peak MB", "At 10 × the size", "Growth")
        most = 0.0
        for name in GROWING:
            figures = medians(partial(measure, name), self.passes)
            cells = []
            for unit, scale in ("ns/op", 1e6), ("peak-MB", 1):
                small, large = figures[f"{unit} 1"], figures[f"{unit} 10"]
                cells += [f"{small / scale:.1f}", f"{large / scale:.1f}", f"{large / small:.1f}"]
                most = max(most, large / small)
            yield row(name, *cells)
        self.goals.append((f"Time and memory at 10 × the size at most {MAX_GROWTH} ×", f"{most:.1f}", most <= MAX_GROWTH))


def medians(measure: Callable[[], Figures], passes: int) -> Figures:
    return medians_of(measure() for _ in range(passes))


def medians_of(passes: Iterable[Figures]) -> Figures:
    samples = defaultdict(list)
    for figures in passes:
        for key, value in figures.items():
            samples[key].append(value)
    return {key: statistics.median(values) for key, values in samples.items()}


def python_seconds(case: Case, **calls: int) -> Figures:
    inputs = case.inputs("cpu")
    return {peer.name: seconds(case.work, [peer.adopt(t) for t in inputs], **calls) for peer in PEERS}


def ratio_table(ratios: dict[str, Figures], columns: list[str]) -> Iterator[str]:
    yield heading("Case", "Floor, ms", *columns)
    yield from (row(name, figures[FLOOR] * 1e3, *(figures.get(who, "") for who in columns)) for name, figures in ratios.items())
    yield row("geometric mean", "", *(summary(ratios, who) for who in columns))


def summary(ratios: dict[str, Figures], who: str) -> str:
    """Returns a contestant's geometric mean, and says if it leaves cases out."""
    column = [figures[who] for figures in ratios.values() if who in figures]
    if not column:
        return ""
    return f"{statistics.geometric_mean(column):.2f}" + (f" ({len(column)} cases)" if len(column) < len(ratios) else "")


def main() -> None:
    others = {"tiny_add": Run.tiny_add_table, "matmul": Run.matmul_table, "growth": Run.growth_table}
    known = [*cases_at(N), *others]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder with layouttensor.test, bench.test and gopeers")
    parser.add_argument("--passes", type=int, default=1, help="report the medians of this many passes")
    parser.add_argument("--alone", action="store_true", help="time the cases without the peers")
    parser.add_argument("names", nargs="*", help="cases, tiny_add, matmul or growth; by default all")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"{', '.join(sorted(unknown))}: choose from {', '.join(known)}")
    if arguments.passes < 1:
        parser.error("--passes must be at least 1")

    run, chosen = Run(arguments.programs, arguments.passes), arguments.names or (list(cases_at(N)) if arguments.alone else known)
    cases = run.alone_table if arguments.alone else run.speed_tables
    names = [name for name in chosen if name not in others]
    tables = ([cases(names)] if names else []) + [table(run) for name, table in others.items() if name in chosen]
    print(f"{os.cpu_count()} cores; PyTorch {torch.__version__}, NumPy {np.__version__}")
    for table in tables:
        print(*table, sep="\n", flush=True)
    print(heading("Goal", "Measured", "Verdict"))
    for goal, measured, met in run.goals:
        print(row(goal, measured, "met" if met else "MISSED"))
    sys.exit(not all(met for _, _, met in run.goals))


if __name__ == "__main__":
    main()
