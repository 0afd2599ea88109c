#!/usr/bin/env bash
# Generates kernels.ptx, .cubin and .fatbin, with the nvcc 12.2 that NVCC names.
set -euo pipefail
cd "$(dirname "$0")"
"$NVCC" -ptx -arch=compute_75 kernels.cu
"$NVCC" -cubin -arch=sm_90 kernels.cu
"$NVCC" -fatbin -arch=compute_75 -code=sm_75,compute_75 kernels.cu
