// The kernels of the tests of simt.Load and of package tensorcu. build.sh compiles them.
#include "../../layouttensor.cuh"

using layouttensor::Tensor;

// The odd order of the parameters needs padding.
extern "C" __global__ void affine(signed char shift, Tensor<float> out, float scale, Tensor<const float> a) {
  long long row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < a.dim(0) && col < a.dim(-1)) out(row, col) = a(row, col) * scale + shift;
}

extern "C" __global__ void saxpy(int n, float a, const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

// One block reverses a line through dynamic shared memory.
extern "C" __global__ void reverse(Tensor<int> line) {
  extern __shared__ int held[];
  int n = line.size();
  for (int i = threadIdx.x; i < n; i += blockDim.x) held[i] = line(i);
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += blockDim.x) line(i) = held[n - 1 - i];
}

// A float4 has a stricter alignment than any type of Go.
extern "C" __global__ void weigh(Tensor<float> scalar, bool negate, float4 v) {
  float sum = v.x + 10 * v.y + 100 * v.z + 1000 * v.w;
  scalar() = negate ? -sum : sum;
}

extern "C" __global__ void idle() {}
