// The kernels that bench_test.go times, in CUDA C++ over row-major pointers.
//
//   reference KERNEL ROWS COLS GRID_X GRID_Y BLOCK_X BLOCK_Y < inputs
//
// It reads the float32 of each input in turn, times the kernel as the Go benchmarks do,
// checks the result, and prints the seconds of a call.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

constexpr int tile = 32, transpose_rows = 8, side = 16, held = 4, span = side * held;

using In = const float* __restrict__;
using Out = float* __restrict__;

__global__ void add_vectors(Out out, In a, In b, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) out[i] = a[i] + b[i];
}

template <bool swizzled>
__global__ void transpose(Out out, In a, int rows, int cols) {
  __shared__ float shared[tile][swizzled ? tile : tile + 1];
  int x = threadIdx.x, first_row = blockIdx.y * tile, first_col = blockIdx.x * tile;
#pragma unroll
  for (int turn = 0; turn < tile / transpose_rows; turn++) {
    int y = turn * transpose_rows + threadIdx.y;
    if (first_row + y < rows && first_col + x < cols) shared[y][swizzled ? x ^ y : x] = a[(first_row + y) * cols + first_col + x];
  }
  __syncthreads();
#pragma unroll
  for (int turn = 0; turn < tile / transpose_rows; turn++) {
    int y = turn * transpose_rows + threadIdx.y;
    if (first_col + y < cols && first_row + x < rows) out[(first_col + y) * rows + first_row + x] = shared[x][swizzled ? y ^ x : y];
  }
}

__global__ void mat_mul(Out out, In a, In b, int rows, int depth, int cols) {
  __shared__ float left[tile][tile], right[tile][tile];
  int y = threadIdx.y, x = threadIdx.x, row = blockIdx.y * tile + y, col = blockIdx.x * tile + x;
  float sum = 0;
  for (int start = 0; start < depth; start += tile) {
    left[y][x] = row < rows && start + x < depth ? a[row * depth + start + x] : 0;
    right[y][x] = start + y < depth && col < cols ? b[(start + y) * cols + col] : 0;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < tile; k++) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  if (row < rows && col < cols) out[row * cols + col] = sum;
}

__global__ void mat_mul_registers(Out out, In a, In b, int rows, int depth, int cols) {
  __shared__ float left[span][side], right[side][span];
  int y = threadIdx.y, x = threadIdx.x, row = blockIdx.y * span + y, col = blockIdx.x * span + x;
  float sums[held][held] = {};
  for (int start = 0; start < depth; start += side) {
#pragma unroll
    for (int i = 0; i < held; i++) {
      int r = row + i * side, c = col + i * side;
      left[y + i * side][x] = r < rows && start + x < depth ? a[r * depth + start + x] : 0;
      right[y][x + i * side] = start + y < depth && c < cols ? b[(start + y) * cols + c] : 0;
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < side; k++)
      for (int i = 0; i < held; i++)
        for (int j = 0; j < held; j++) sums[i][j] += left[y + i * side][k] * right[k][x + j * side];
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < held; i++)
    for (int j = 0; j < held; j++) {
      int r = row + i * side, c = col + j * side;
      if (r < rows && c < cols) out[r * cols + c] = sums[i][j];
    }
}

void require(bool holds, const char* complaint) {
  if (holds) return;
  fprintf(stderr, "%s\n", complaint);
  exit(1);
}

void check(cudaError_t err) { require(err == cudaSuccess, cudaGetErrorString(err)); }

struct Array {
  std::vector<float> host;
  float* device;

  explicit Array(size_t size) : host(size) { check(cudaMalloc(&device, size * sizeof(float))); }
  void read() {
    require(fread(host.data(), sizeof(float), host.size(), stdin) == host.size(), "the input is too short");
    check(cudaMemcpy(device, host.data(), host.size() * sizeof(float), cudaMemcpyHostToDevice));
  }
  void download() { check(cudaMemcpy(host.data(), device, host.size() * sizeof(float), cudaMemcpyDeviceToHost)); }
};

// Warms up for 100 ms, and returns the median of 5 rounds of 10 calls and one wait.
template <typename Launch>
double seconds_of_call(Launch launch) {
  using Clock = std::chrono::steady_clock;
  auto round = [&] {
    auto start = Clock::now();
    for (int call = 0; call < 10; call++) launch();
    check(cudaDeviceSynchronize());
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  round();  // loads the kernel
  check(cudaGetLastError());
  for (double spent = 0; spent < 0.1;) spent += round();
  double rounds[5];
  for (double& seconds : rounds) seconds = round();
  std::sort(rounds, rounds + 5);
  return rounds[2] / 10;
}

int main(int argc, char** argv) {
  require(argc == 8, "usage: reference KERNEL ROWS COLS GRID_X GRID_Y BLOCK_X BLOCK_Y < inputs");
  std::string name = argv[1];
  int rows = atoi(argv[2]), cols = atoi(argv[3]), size = rows * cols;
  dim3 grid(atoi(argv[4]), atoi(argv[5])), block(atoi(argv[6]), atoi(argv[7]));
  Array out(size), a(size);
  a.read();
  double seconds = 0;
  if (name == "addVectors") {
    Array b(size);
    b.read();
    seconds = seconds_of_call([&] { add_vectors<<<grid, block>>>(out.device, a.device, b.device, size); });
    out.download();
    for (int i = 0; i < size; i++) require(out.host[i] == a.host[i] + b.host[i], "a sum is wrong");
  } else if (name == "transposePadded" || name == "transposeSwizzled") {
    auto kernel = name == "transposePadded" ? transpose<false> : transpose<true>;
    seconds = seconds_of_call([&] { kernel<<<grid, block>>>(out.device, a.device, rows, cols); });
    out.download();
    for (int first = 0; first < cols; first += tile)  // in strips, for the cache
      for (int row = 0; row < rows; row++)
        for (int col = first; col < std::min(first + tile, cols); col++)
          require(out.host[col * rows + row] == a.host[row * cols + col], "an element is misplaced");
  } else {
    require((name == "matMul" || name == "matMulRegisters") && rows == cols, "no such kernel for that shape");
    Array b(size);
    b.read();
    auto kernel = name == "matMul" ? mat_mul : mat_mul_registers;
    seconds = seconds_of_call([&] { kernel<<<grid, block>>>(out.device, a.device, b.device, rows, cols, cols); });
    out.download();
    for (int i = size - 1; i >= 0; i -= 1021) {  // a prime, to reach every place in a tile
      double want = 0;
      for (int k = 0; k < cols; k++) want += double(a.host[i / cols * cols + k]) * b.host[k * cols + i % cols];
      require(std::abs(out.host[i] - want) <= 1e-4 * want, "a product is wrong");
    }
  }
  printf("%.9g\n", seconds);
}
