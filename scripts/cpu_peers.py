"""NumPy and PyTorch on the CPU, with a fresh result and with an existing one."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

import numpy as np
import torch
from timing import Array, Case, cases, median_seconds

CALLS = 3
# A call that takes longer is a round by itself.
SLOW_SECONDS = 0.03
# At this size a running sum in float32 is still close.
CHECKED_N = 1024


def numpy_softmax(a: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    out = np.subtract(a, a.max(-1, keepdims=True), out=out)
    np.exp(out, out=out)
    return np.divide(out, out.sum(-1, keepdims=True), out=out)


@dataclass(frozen=True)
class Peer:
    name: str
    xp: ModuleType
    adopt: Callable[[torch.Tensor], Array]
    row_major: Callable[[Array], Array]
    softmax: Callable[..., Array]

    def fresh(self, name: str, n: int) -> Callable[..., Array]:
        work = cases(self.xp, n, self.softmax)[name].work
        return lambda *arrays: self.row_major(work(*arrays))

    def existing(self, name: str, n: int, inputs: list[Array]) -> Callable[..., Array]:
        """Returns the case as a call that keeps its result and its temporaries from one time to the next."""
        xp, fresh = self.xp, self.fresh(name, n)
        out, scratch = xp.empty_like(fresh(*inputs)), xp.empty_like(inputs[0])
        view = cases(xp, n, self.softmax)[name].work
        below = np.tri(*inputs[0].shape[-2:], dtype=bool) if "tril" in name or name == "fused_mission" else None

        def add(a: Array, b: Array) -> Array:
            return xp.add(a, b, out=out)

        def copy(a: Array) -> Array:
            out[...] = view(a)
            return out

        def tril(a: Array, out: Array = out) -> Array:
            # NumPy's tril cannot write into a result.
            return torch.tril(a, out=out) if xp is torch else np.multiply(a, below, out=out)

        def mean(a: Array, axis: int | None = None) -> Array:
            return xp.mean(a, axis, out=out)

        def variance(a: Array) -> Array:
            return xp.var(a, 0, correction=0, out=out)

        return {
            "map": lambda a: add(a, 10),
            **dict.fromkeys(["add", "add_f16", "add_u8", "add_row", "add_col_f16"], add),
            "add_shifted": lambda a, b: add(a[1:], b[:-1]),
            "add_window": lambda a, b: add(a[:, 1:-1], b[:, 1:-1]),
            "add_transposed": lambda a, b: add(a, b.T),
            **dict.fromkeys(["transpose", "transpose_u8", "nchw_nhwc_f16", "hwc_chw_u8"], copy),
            **dict.fromkeys(["tril", "tril_batched"], tril),
            "tril_transposed": lambda a: tril(a.T),
            **dict.fromkeys(["mean", "mean_window", "max_u8"], fresh),  # a scalar costs nothing
            **dict.fromkeys(["mean_axis0", "mean_tall0"], lambda a: mean(a, 0)),
            **dict.fromkeys(["mean_axis1", "mean_tall1", "mean_middle"], lambda a: mean(a, 1)),
            "argmax_axis1": lambda a: xp.argmax(a, 1, out=out),
            "var_axis0": variance,
            **dict.fromkeys(["cumsum", "cumsum_axis0"], lambda a: xp.cumsum(a, 0, out=out)),
            "cumsum_axis1": lambda a: xp.cumsum(a, 1, out=out),
            "softmax": lambda a: self.softmax(a, out=out),
            "fused_tanh": lambda a, b, c: xp.multiply(xp.tanh(add(xp.multiply(a, b, out=out), c), out=out), 0.5, out=out),
            "fused_mse": lambda a, b: xp.square(xp.subtract(a, b, out=scratch), out=scratch).mean(),
            "fused_mission": lambda a, b: tril(xp.add(xp.add(a, 10, out=scratch), b.T, out=scratch), scratch).mean(),
        }[name]

    def time_case(self, name: str, n: int, tensors: list[torch.Tensor]) -> tuple[float, float]:
        """Returns the seconds with a fresh result and with an existing one."""
        inputs = [self.adopt(t) for t in tensors]
        return seconds(self.fresh(name, n), inputs), seconds(self.existing(name, n, inputs), inputs)


PYTORCH = Peer("PyTorch", torch, lambda t: t, lambda t: t.contiguous(), lambda a, **out: torch.softmax(a, -1, **out))
NUMPY = Peer("NumPy", np, torch.Tensor.numpy, lambda a: np.asarray(a, order="C"), numpy_softmax)
PEERS = [PYTORCH, NUMPY]


def cases_at(n: int) -> dict[str, Case]:
    return cases(torch, n, PYTORCH.softmax)


def seconds(call: Callable[..., Array], inputs: list[Array], calls: int = CALLS) -> float:
    start = time.perf_counter()
    call(*inputs)
    return median_seconds(call, inputs, 1 if time.perf_counter() - start > SLOW_SECONDS else calls, lambda _: None)


def check(name: str) -> None:
    """Fails unless all four ways to do a case give the same row-major result."""
    case = cases_at(CHECKED_N)[name]
    tensors = case.inputs("cpu", scale=1 if case.dtype.is_floating_point else 100)
    want = np.asarray(PYTORCH.fresh(name, CHECKED_N)(*tensors))
    for peer in PEERS:
        inputs = [peer.adopt(t) for t in tensors]
        for call in peer.fresh(name, CHECKED_N), peer.existing(name, CHECKED_N, inputs):
            got = np.asarray(call(*inputs))
            np.testing.assert_allclose(got, want, rtol=1e-3, strict=True, err_msg=f"{peer.name} on {name}")
            assert got.flags.c_contiguous, f"{peer.name} on {name}"
