// The two kernels that main.go reasons about, as a program for Nsight Compute:
//
//   nvcc -O3 -arch=native -o kernels kernels.cu && ncu --set full ./kernels

constexpr int size = 1024, threads = 128;

// Neighbouring threads read elements that are a row apart.
extern "C" __global__ void thread_per_row(const float* matrix, float* sums) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int col = 0; col < size; col++) sum += matrix[row * size + col];
  sums[row] = sum;
}

// Neighbouring threads read neighbouring elements.
extern "C" __global__ void thread_per_column(const float* matrix, float* sums) {
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int row = 0; row < size; row++) sum += matrix[row * size + col];
  sums[col] = sum;
}

int main() {
  float *matrix, *sums;
  cudaMalloc(&matrix, size * size * sizeof(float));
  cudaMalloc(&sums, size * sizeof(float));
  cudaMemset(matrix, 0, size * size * sizeof(float));
  thread_per_row<<<size / threads, threads>>>(matrix, sums);
  thread_per_column<<<size / threads, threads>>>(matrix, sums);
  return cudaDeviceSynchronize() != cudaSuccess;
}
