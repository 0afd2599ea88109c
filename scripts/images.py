"""Times convolutions, pools and Resize beside PyTorch, with cuDNN's fastest algorithm and no TF32. Prints a Markdown table.

The cases are those of internal/test/bench/testdata/images.json. The CPU takes a sixteenth of each batch.
"""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from timing import (
    heading,
    median_seconds,
    parse_arguments,
    read_testdata,
    row,
    run_benchmarks,
)
from torch.nn import functional
from torch_programs import uniform

type Case = dict[str, Any]
type Work = Callable[[torch.Tensor], torch.Tensor]

CASES: dict[str, Case] = {case["name"]: case for case in read_testdata("images.json")}
CPU_PART = 16


def drawn(case: Case, *shape: int) -> torch.Tensor:
    dtype = getattr(torch, case["type"])
    values = uniform(*shape, dtype=dtype) if dtype.is_floating_point else torch.randint(256, shape, dtype=dtype)
    return values.contiguous(memory_format=torch.channels_last) if case.get("last") else values


def conv(case: Case) -> Work:
    options = {name: case[name] for name in ("stride", "padding", "dilation", "groups") if name in case}
    weight = drawn(case, case["filters"], case["shape"][1] // case.get("groups", 1), *case["window"])
    return lambda x: functional.conv2d(x, weight, **options)


def pool(case: Case) -> Work:
    function = functional.max_pool2d if case["op"] == "max" else functional.avg_pool2d
    return lambda x: function(x, case["window"], case["stride"], case["padding"])


def resize(case: Case) -> Work:
    """Antialiasing is slower, and changes nothing where an image grows. On a GPU it takes no bytes."""
    shrinks = case["size"][0] < case["shape"][2]
    return lambda x: functional.interpolate(x.float() if x.is_cuda else x, case["size"], mode="bilinear", antialias=shrinks)


OPS: dict[str, Callable[[Case], Work]] = {"conv": conv, "max": pool, "mean": pool, "resize": resize}


def peer_seconds(case: Case, shape: list[int], on_cpu: bool) -> float:
    with torch.device("cpu" if on_cpu else "cuda"):
        work, x = OPS[case["op"]](case), drawn(case, *shape)
    calls, wait = (3, lambda _: None) if on_cpu else (10, lambda _: torch.cuda.synchronize())
    wait(work(x))  # which chooses the algorithm
    return median_seconds(work, [x], calls, wait)


def report(binary: Path, names: list[str]) -> Iterator[str]:
    on_cpu = os.environ.setdefault("LAYOUTTENSOR_DEVICE", "cuda") == "cpu"
    torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
    machine = f"{os.cpu_count()} cores" if on_cpu else torch.cuda.get_device_name()
    yield f"{machine}; PyTorch {torch.__version__}; times in µs"
    yield heading("Case", "Images", "PyTorch", "LayoutTensor", "÷ PyTorch", "÷ floor")
    # On the CPU the contestants take turns, so that a machine whose speed wanders treats them alike.
    for turn in [[name] for name in names] if on_cpu else [names]:
        ours = run_benchmarks(binary, f"^BenchmarkImages$/^({'|'.join(turn)})$")
        for name in turn:
            case, metrics = CASES[name], ours[f"Images/{name}"]
            shape = [max(case["shape"][0] // CPU_PART, 1), *case["shape"][1:]] if on_cpu else case["shape"]
            images = f"{case['type']} {' × '.join(map(str, shape))}" + ", channels last" * case.get("last", False)
            time, peer = metrics["ns/op"] / 1e3, peer_seconds(case, shape, on_cpu) * 1e6
            yield row(name, images, f"{peer:.0f}", f"{time:.0f}", time / peer, metrics["time/floor"])


def main() -> None:
    for line in report(*parse_arguments(__doc__, CASES, "Set LAYOUTTENSOR_DEVICE=cpu for the CPU.")):
        print(line, flush=True)


if __name__ == "__main__":
    main()
