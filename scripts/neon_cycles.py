"""Prints llvm-mca's estimates of the cycles for each element of the main NEON loops.

    python3 scripts/neon_cycles.py

It needs no Arm processor, but llvm-mc and llvm-mca on the path, from LLVM 19 or later. The estimates
are of an innermost loop that runs for long, with its memory in the first cache.
"""

import os
import re
import subprocess
import tempfile
from pathlib import Path

CORES = {"neoverse-n1": "Neoverse N1", "neoverse-v2": "Neoverse V2", "apple-m1": "Apple M1"}
ITERATIONS = 500


def moved(direction, size):
    """Counts a loop's elements by the bytes that it loads or stores."""

    def count(loop):
        accesses = (re.match(rf"{direction}(u?r|p)\s+([sdq])", line) for line in loop)
        return sum({"s": 4, "d": 8, "q": 16}[a[2]] * (2 if a[1] == "p" else 1) for a in accesses if a) // size

    return count


def multiply_adds(loop):
    return 4 * sum(line.startswith("fmla") for line in loop)


LOOPS = [
    ("`Add`", "arith", "addFloat32", moved("st", 4)),
    ("`Exp`", "arith", "expFloat32", moved("st", 4)),
    ("`Tanh`", "arith", "tanhFloat32", moved("st", 4)),
    ("`Cast` to float16", "cast", "float32ToFloat16", moved("st", 2)),
    ("`Sum`, in float64", "fold", "sumFloat32Along", moved("ld", 4)),
    ("A transpose", "moves", "transpose4", moved("st", 4)),
    ("`MatMul`, for each multiply-add", "gemm", "tilesFloat32ToFloat32", multiply_adds),
]


def run(*command, text=None, **variables):
    root = Path(__file__).parent.parent
    return subprocess.run(command, input=text, cwd=root, env=os.environ | variables, stdout=subprocess.PIPE, text=True, check=True).stdout


def instructions(family, name):
    """Returns a function as Go's assembler made it, in Arm's syntax."""
    include, source = run("go", "env", "GOROOT").strip() + "/pkg/include", f"internal/cpu/simd/{family}_neon_arm64.s"
    with tempfile.TemporaryDirectory() as folder:
        run("go", "tool", "asm", "-p", "simd", "-I", include, "-o", f"{folder}/loops.o", source, GOARCH="arm64")
        listing = run("go", "tool", "objdump", "-s", rf"\.{name}NEON\b", f"{folder}/loops.o")
    words = [bytes.fromhex(word)[::-1] for word in re.findall(r"\t0x\w+\s+(\w{8})\s", listing) if int(word, 16)]
    text = run("llvm-mc", "-triple=aarch64", "--disassemble", text=" ".join(hex(byte) for word in words for byte in word))
    return [line.strip() for line in text.splitlines() if not line.strip().startswith(".")]


def innermost_loops(code):
    after = 0
    for end, line in enumerate(code):
        if jump := re.match(r"(b\.\w+|cbnz)\s.*#(-\d+)$", line):
            if (start := end + int(jump[2]) // 4) >= after:
                yield code[start : end + 1]
            after = end + 1


def cycles(loop, core):
    report = run("llvm-mca", "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}", text="\n".join(loop))
    return int(re.search(r"Total Cycles:\s+(\d+)", report)[1]) / ITERATIONS


def main():
    print("| float32, estimated cycles |", " | ".join(CORES.values()), "|")
    print("|---" * (1 + len(CORES)) + "|")
    for title, family, name, elements in LOOPS:
        loop = max(innermost_loops(instructions(family, name)), key=elements)
        print(f"| {title} |", " | ".join(f"{cycles(loop, core) / elements(loop):.2g}" for core in CORES), "|")


if __name__ == "__main__":
    main()
