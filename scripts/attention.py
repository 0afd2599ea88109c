"""Times nn.Attention in bfloat16 beside PyTorch's FlashAttention 2 and cuDNN, on a GPU. Prints a Markdown table.

The cases are those of internal/test/bench/testdata/attention.json.
"""

import os
from functools import partial
from typing import Any

import torch
from programs import microseconds
from timing import heading, parse_arguments, read_testdata, row, run_benchmarks
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch_programs import halves

type Case = dict[str, Any]

CASES: dict[str, Case] = {case["name"]: case for case in read_testdata("attention.json")}
PEERS = {"FlashAttention 2": SDPBackend.FLASH_ATTENTION, "cuDNN": SDPBackend.CUDNN_ATTENTION}


def peer_microseconds(case: Case, backend: SDPBackend) -> float | None:
    """Returns None if the back end does not take the case."""
    sizes = [(case["heads"], case["queries"])] + 2 * [(case["shared"], case["keys"])]
    with torch.device("cuda"):
        inputs = [halves(case["batch"], heads, length, case["width"]) for heads, length in sizes]
    options = {"is_causal": case.get("causal", False), "enable_gqa": case["shared"] != case["heads"]}
    if "window" in case:
        options["attn_mask"] = torch.ones(case["queries"], case["keys"], dtype=torch.bool, device="cuda").tril().triu(1 - case["window"])
    try:
        with sdpa_kernel(backend):
            return microseconds(partial(torch.nn.functional.scaled_dot_product_attention, **options), inputs, torch.cuda.synchronize)
    except RuntimeError as error:
        if "No available kernel" not in str(error):
            raise
        return None


def main() -> None:
    binary, names = parse_arguments(__doc__, CASES)
    os.environ.setdefault("LAYOUTTENSOR_DEVICE", "cuda")
    ours = run_benchmarks(binary, f"^BenchmarkAttention$/^({'|'.join(names)})$")
    print(f"{torch.cuda.get_device_name()}; PyTorch {torch.__version__}; times in µs")
    print(heading("Attention", "Batch × heads × queries × keys × width", "LayoutTensor", *PEERS, *(f"÷ {peer}" for peer in PEERS)))
    for case in map(CASES.get, names):
        time = ours[f"Attention/{case['name']}"]["ns/op"] / 1e3
        sizes = " × ".join(str(case[size]) for size in ("batch", "heads", "queries", "keys", "width"))
        peers = [peer_microseconds(case, backend) for backend in PEERS.values()]
        times, ratios = [f"{peer:.1f}" if peer else "" for peer in peers], [time / peer if peer else "" for peer in peers]
        print(row(case["name"], sizes, f"{time:.1f}", *times, *ratios), flush=True)


if __name__ == "__main__":
    main()
